package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/engine/status"
	view "qfleet/internal/operator/fleet"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
)

// ask runs an operator's command against the process, and requires the exit code.
func (p *process) ask(code int, args ...string) result {
	p.t.Helper()
	return qfleet(p.t, append(args, "--server", p.url)...).exits(p.t, code)
}

func (p *process) letters(args ...string) []view.Step {
	return decoded[[]view.Step](p.t, p.ask(0, append([]string{"dlq", "list", "-o", "json"}, args...)...))
}

func (p *process) status() view.Status {
	return decoded[view.Status](p.t, p.ask(0, "status", "-o", "json"))
}

func (p *process) verdict(code int, commit string, args ...string) view.Verdict {
	p.t.Helper()
	return decoded[view.Verdict](p.t, p.ask(code, append([]string{"status", "-o", "json", "--wait", "--commit", commit}, args...)...))
}

// pushed commits and calls the webhook, without waiting.
func (w *world) pushed(p *process) string {
	commit := w.Commit()
	p.hook()
	return commit
}

// forbid has the API server refuse new ConfigMaps in a namespace, until allow is called.
func (c *cluster) forbid(namespace string) (allow func()) {
	c.createNamespace(namespace)
	quotas := "/api/v1/namespaces/" + namespace + "/resourcequotas"
	c.Create(c.t, quotas, "{metadata: {name: none}, spec: {hard: {configmaps: '0'}}}")
	c.Patch(c.t, quotas+"/none/status", `{"status": {"hard": {"configmaps": "0"}, "used": {"configmaps": "0"}}}`)
	return func() { c.Delete(c.t, quotas+"/none") }
}

func TestARefusedWriteIsOneDeadLetterUntilItIsReplayed(t *testing.T) {
	w := newWorld(t)
	up := w.up("--max-attempts", "2")
	assert.Equal(t, "[]\n", up.ask(0, "dlq", "list", "-o", "json").stdout)
	bad := w.ns + "bad"
	allow := w.east.forbid(bad)
	for _, name := range []string{bad, w.ns + "good"} {
		w.Resources("east", name, "ConfigMap", configMap("a", 1))
	}
	commit := w.pushed(up)
	verdict := up.verdict(1, commit)
	assert.Equal(t, []int{2, 1, 1}, []int{verdict.Targets, verdict.Done, len(verdict.Behind)})
	assert.Contains(t, up.ask(1, "status", "--commit", commit[:7]).stdout, "exceeded quota")
	assert.Equal(t, "1", w.east.value(w.ns+"good", "a"))

	letters := up.letters()
	require.Len(t, letters, 1)
	assert.Equal(t, []string{"east", bad, "openshift-resources"}, []string{letters[0].Cluster, letters[0].Namespace, letters[0].Integration})
	shown := up.ask(0, "dlq", "show", "east/"+bad).stdout
	for _, want := range []string{"exceeded quota", "Attempts     2", commit, "resources/east/" + bad + "/0.yml", "data" + testsite.NamespaceFile("east", bad)} {
		assert.Contains(t, shown, want)
	}

	up.ask(2, "dlq", "replay")
	up.ask(2, "dlq", "replay", "east/nope")
	assert.Contains(t, up.ask(0, "dlq", "replay", "--all", "--dry-run").stdout, "Would replay 1 dead letter")
	assert.Empty(t, up.records("operator action"))
	assert.Contains(t, up.ask(1, "dlq", "replay", "--all", "--wait").stdout, "0 of 1")

	allow()
	testenv.Eventually(t, "a replay that succeeds", func() bool {
		return qfleet(t, "USER=oncall", "dlq", "replay", "east/"+bad, "--wait", "--server", up.url).code == 0
	})
	assert.Empty(t, up.letters())
	up.verdict(0, commit)
	assert.Contains(t, up.await("operator action", "action", "replay", "on", "east/"+bad)["by"], "oncall")
	assert.Regexp(t, `openshift-resources +create ConfigMap/a`, up.ask(0, "status", "east/"+bad).stdout)
}

func TestAReplayRunsTheNewestSpec(t *testing.T) {
	w := newWorld(t)
	w.east.refuse(http.StatusForbidden, request("POST", "/configmaps"))
	w.Resources("east", w.ns, "ConfigMap", configMap("a", "old"))
	up := w.up("--max-attempts", "1")
	up.await("dead letter")
	w.Resources("east", w.ns, "ConfigMap", configMap("a", "new"))
	newer := w.pushed(up)
	up.verdict(1, newer)
	assert.Equal(t, newer, up.letters()[0].Commit)

	w.east.proxy.Intercept(nil)
	up.ask(0, "dlq", "replay", "--integration", "openshift-resources", "--wait")
	assert.Equal(t, "new", w.east.value(w.ns, "a"))
	assert.Len(t, up.records("action", "kind", "ConfigMap"), 1)
}

func TestAFixPushedDuringABackoffLandsWithoutWaitingForIt(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {'a b': c}}")
	up := w.up("--max-attempts", "20")
	up.await("step failed")
	broken := up.status().Bundle.Commit
	// Each resync uses an attempt, until the backoff is minutes long.
	for attempt := 2; attempt <= 10; attempt++ {
		up.ask(0, "resync", "east/"+w.ns)
		up.await("step failed", "attempt", attempt)
	}
	assert.Equal(t, status.Applying, up.verdict(3, broken, "--timeout", "100ms").Outcome)

	w.Resources("east", w.ns, "ConfigMap", configMap("a", "fixed"))
	up.verdict(0, w.pushed(up), "--timeout", "2m")
	assert.Equal(t, "fixed", w.east.value(w.ns, "a"))
	up.verdict(0, broken)
}

func TestManyLettersOfOneCauseAreOneLine(t *testing.T) {
	w := newWorld(t)
	w.Write("resources/shared.j2", "{{ missing }}")
	for i := range 30 {
		w.Resources("east", fmt.Sprint(w.ns, "-", i), "ConfigMap", "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+fmt.Sprint("app-", i)+"}, data: {'a b': c}}")
	}
	for _, name := range []string{w.ns + "x", w.ns + "y"} {
		w.Namespace("east", name, "managedResourceTypes: [ConfigMap]", "openshiftResources: [{provider: resource-template, path: /shared.j2}]")
	}
	up := w.up("--max-attempts", "1")
	commit := up.status().Bundle.Commit
	up.verdict(1, commit)
	lines := strings.Split(up.ask(0, "dlq", "list").stdout, "\n")
	assert.Regexp(t, `^\w{6} +30 .* and 28 more +ConfigMap "NAME" is invalid`, lines[1])
	assert.Regexp(t, `^\w{6} +2 .*resources/shared.j2:1: `, lines[2])
	assert.Empty(t, lines[3])

	t.Log("a discard outlasts a resync, and ends with a change of the spec")
	up.ask(0, "dlq", "discard", "--cause", lines[2][:6])
	assert.Len(t, up.letters(), 30)
	up.ask(0, "resync", "--namespace", w.ns+"x")
	testenv.Eventually(t, "the resync", func() bool { return len(up.records("reconciled", "target", "east/"+w.ns+"x")) == 2 })
	assert.Empty(t, up.letters("east/"+w.ns+"x"))
	assert.Len(t, up.letters("--discarded"), 32)
	w.Write("resources/shared.j2", "{{ still_missing }}")
	up.verdict(1, w.pushed(up))
	assert.Len(t, up.letters(), 32)
}

func TestPausesCarryAReasonAndSurviveRestarts(t *testing.T) {
	w := newWorld(t)
	write := func(value int) {
		for _, name := range []string{"a", "b"} {
			w.Resources("east", w.ns+name, "ConfigMap", configMap("x", value))
		}
	}
	write(1)
	dir := t.TempDir()
	up := w.up("--data-dir", dir)
	up.verdict(0, up.status().Bundle.Commit)
	up.ask(2, "pause")
	up.ask(2, "pause", "typo")

	for i, scope := range [][]string{{"east/" + w.ns + "a"}, {"east"}, {"--integration", "openshift-resources"}, {"--all"}} {
		up.ask(0, append([]string{"pause", "--reason", "a <good> reason"}, scope...)...)
		up.stop()
		write(i + 2)
		up = w.up("--data-dir", dir)
		commit := up.status().Bundle.Commit
		verdict := up.verdict(3, commit)
		assert.Equal(t, status.Blocked, verdict.Outcome)
		assert.Equal(t, i == 0, verdict.Done == 1, "only the first pause leaves b alone")
		assert.Contains(t, verdict.Behind[0].Error, "a <good> reason")
		assert.Contains(t, up.ask(0, "status").stdout, "a <good> reason")
		up.ask(0, "resync")
		testenv.Eventually(t, "an empty backlog", func() bool { s := up.status(); return s.Backlog[messages.High]+s.Backlog[messages.Low] == 0 })
		assert.Equal(t, fmt.Sprint(i+1), w.east.value(w.ns+"a", "x"))
		if i == 1 {
			assert.Contains(t, up.ask(2, "resume", "east/"+w.ns+"a").stderr, "resume cluster east")
		}

		up.ask(0, append([]string{"resume"}, scope...)...)
		up.verdict(0, commit)
		assert.Equal(t, fmt.Sprint(i+2), w.east.value(w.ns+"a", "x"))
	}
}

func TestAShadowFleetShowsWhatItWouldWrite(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1))
	f := w.fleet(0, "--dry-run")
	f.addWorker("--dry-run")
	f.producer.verdict(0, f.producer.status().Bundle.Commit)
	status := f.producer.ask(0, "status").stdout
	assert.Contains(t, status, "2 writes would have been")
	assert.Contains(t, status, "create ConfigMap/a")
	assert.Contains(t, f.producer.ask(0, "status", "east/"+w.ns).stdout, "would create Namespace/"+w.ns)
	assert.Empty(t, w.east.proxy.Writes())

	t.Log("a real fleet on the same NATS skips nothing")
	f.addProducer()
	f.addWorker()
	w.east.awaitValue(w.ns, "a", "1")
}
