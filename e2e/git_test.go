package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/engine/status"
	"qfleet/internal/testing/gitserver"
)

func TestAFleetFollowsGitWithoutTheProgram(t *testing.T) {
	w := newWorld(t)
	const token = "s3cr3t-t0ken"
	repo := gitserver.Init(t, filepath.Dir(w.Checkout))
	server := repo.ServeHTTPS(token)
	commit := func(value string) string {
		w.Resources("east", w.ns, "ConfigMap", configMap("a", value))
		return repo.Commit("Set " + value)
	}
	w.env = []string{"PATH=" + t.TempDir(), "QFLEET_GIT_TOKEN=" + token, "QFLEET_GIT_CA=" + server.CAFile}
	location := "git+" + server.URL + "#main:app-interface"
	repo.Clock = "4000000000"
	first := commit("one")
	up := w.up("--bundle", location)
	up.verdict(0, first)
	assert.Contains(t, up.ask(0, "status").stdout, "Set one ("+gitserver.Author+")")

	t.Log("two commits in one push, from a clock that is behind")
	repo.Clock = "1000000000"
	skipped := commit("two")
	pushed := commit("three")
	up.hook()
	assert.Equal(t, pushed, up.verdict(0, skipped[:8]).Via)
	assert.Equal(t, "Set three", up.verdict(0, pushed).Subject)
	assert.Equal(t, "three", w.east.value(w.ns, "a"))
	up.verdict(0, first)

	t.Log("a force-push waits for an operator")
	repo.Git("reset", "--hard", first)
	forced := commit("four")
	assert.Equal(t, status.Unseen, up.verdict(3, forced, "--timeout", "100ms", "--commit-time", "1").Outcome)
	up.hook()
	assert.Contains(t, up.verdict(1, forced).SourceError, "--accept-older")
	assert.Equal(t, "three", w.east.value(w.ns, "a"))
	for _, bundle := range []string{location, w.Checkout} {
		plan := qfleet(t, w.command([]string{"plan", "--bundle", bundle, "--base", "HEAD~1", "--config", w.Config})...).exits(t, 0)
		assert.Contains(t, plan.stdout, "four")
	}
	up.ask(0, "resync", "--accept-older")
	up.verdict(0, forced)
	assert.Equal(t, "four", w.east.value(w.ns, "a"))
	assert.Equal(t, forced, up.verdict(1, pushed).RolledBackTo)
	up.verdict(0, first)
	assert.NotContains(t, up.output(), token)
}

func TestThePageShowsASubjectAsText(t *testing.T) {
	w := newWorld(t)
	b := newBrowser(t)
	const markup = `<img src=x onerror="document.title='ran'">`
	commit := gitserver.Init(t, w.Checkout).Commit(markup)
	up := w.up("--bundle", w.Checkout)
	for _, page := range []string{"/", "/#/commits", "/#/commits/" + commit} {
		b.open("about:blank", "")
		b.open(up.url+page, markup+" by "+gitserver.Author)
		assert.Zero(t, evaluate[int](b, `document.querySelectorAll("main img").length`))
	}
}
