package producer_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle/source"
	"qfleet/internal/testing/gitserver"
	"qfleet/messages"
	"qfleet/producer"
)

func TestEachNewLeaderOrdersGitByAncestry(t *testing.T) {
	r := newRig(t)
	repo := gitserver.Init(t, r.Checkout)
	ssh := repo.ServeSSH()
	inGit := "git+" + ssh.URL
	open := func(location string) *source.Source {
		from, err := source.Open(location, source.Options{Git: source.GitOptions{SSHKey: ssh.Key, KnownHosts: ssh.KnownHosts}})
		require.NoError(t, err)
		return from
	}
	// lead starts a producer with an empty mirror, and returns what it leaves.
	lead := func(location string) (_ messages.Bundle, refused string) {
		_, stop := r.start(producer.Config{Source: open(location), Sole: true})
		defer stop()
		var status messages.Source
		require.NoError(t, r.queue.NewMirror().Read(t.Context(), func(records *messages.Records) { status = records.Source }))
		bundle, err := r.queue.Bundle(t.Context())
		require.NoError(t, err)
		return bundle, status.Error
	}
	accepts := func(location, commit string) messages.Bundle {
		t.Helper()
		bundle, refused := lead(location)
		require.Empty(t, refused)
		require.Equal(t, commit, bundle.Commit)
		return bundle
	}

	accepts(r.Bundle, r.Commit())
	repo.Clock = "1000000000"
	first := repo.Commit("Older than the bundle.json")
	accepts(inGit, first)

	repo.Clock = "4000000000"
	second := repo.Commit("From the future")
	third := repo.Commit("From the future too")
	bundle := accepts(inGit, third)
	assert.Equal(t, []string{second}, bundle.Contains)
	assert.False(t, bundle.Rewritten)
	assert.Equal(t, bundle.Number, accepts(inGit, third).Number)

	repo.Git("reset", "--hard", second)
	for range 2 {
		bundle, refused := lead(inGit)
		assert.Equal(t, third, bundle.Commit)
		assert.Contains(t, refused, "does not come from the accepted "+third)
		repo.Clock = "4100000000"
		repo.Commit("Forced")
	}
	repo.Git("reset", "--hard", second)
	_, refused := lead("git+file://" + repo.Dir)
	assert.Contains(t, refused, "is older than the accepted "+third)
	once := producer.New(producer.Config{Queue: r.queue, Source: open(inGit), Sole: true, Log: slog.New(slog.DiscardHandler)})
	assert.ErrorContains(t, once.Once(t.Context(), nil), "--accept-older")

	accepts(r.Bundle, r.Commit())
	accepts(inGit, second)
}
