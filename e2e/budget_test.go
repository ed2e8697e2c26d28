package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/engine/status"
	"qfleet/internal/kube/manifest"
	view "qfleet/internal/operator/fleet"
	"qfleet/internal/testing/testenv"
)

// spread gives each of so many namespaces the manifests.
func (w *world) spread(namespaces int, manifests ...string) {
	for i := range namespaces {
		w.Resources("east", w.nth(i), "ConfigMap", manifests...)
	}
}

// uids has, by namespace, that of each ConfigMap with the name.
func (c *cluster) uids(name string) map[string]string {
	uids := map[string]string{}
	items, _ := c.get("/api/v1/configmaps?fieldSelector=metadata.name=" + name)["items"].([]any)
	for _, item := range items {
		object := manifest.Live(item.(map[string]any))
		uids[object.String("metadata", "namespace")] = object.String("metadata", "uid")
	}
	return uids
}

// blocked waits until only held deletions keep a commit from being applied.
func (p *process) blocked(commit string, held int) view.Verdict {
	p.t.Helper()
	v := p.verdict(3, commit)
	require.Equal(p.t, status.Blocked, v.Outcome)
	require.Len(p.t, v.Holds, 1)
	assert.Equal(p.t, held, v.Holds[0].Deletions)
	return v
}

func TestACommitThatEmptiesAnEstateIsHeld(t *testing.T) {
	w := newWorld(t)
	both := []string{configMap("stays", 1), configMap(w.ns, 1)}
	w.spread(200, both...)
	f := w.fleet(3)
	f.producer.verdict(0, f.producer.status().Bundle.Commit)
	before := w.east.uids(w.ns)
	require.Len(t, before, 200)

	w.spread(200, configMap("stays", 2))
	dropped := w.pushed(f.producer)
	f.producer.blocked(dropped, 150)
	held := w.east.uids(w.ns)
	assert.Len(t, held, 150)
	assert.Len(t, w.east.deletions(), 50)
	for namespace := range held {
		require.Equal(t, "2", w.east.value(namespace, "stays"), "updates go on")
	}
	for _, worker := range f.workers {
		assert.NotEmpty(t, worker.records("action", "verb", "update"), "every worker had a share")
	}
	assert.Regexp(t, `150 deletions.*`+dropped[:7], f.producer.ask(0, "status").stdout)
	assert.Contains(t, f.producer.metrics(), `qfleet_held_deletions{cluster="east"} 150`)

	t.Log("a revert leaves the held ones as they were")
	w.spread(200, both...)
	f.producer.verdict(0, w.pushed(f.producer))
	assert.Empty(t, f.producer.status().Holds)
	restored := w.east.uids(w.ns)
	require.Len(t, restored, 200)
	for namespace := range held {
		assert.Equal(t, before[namespace], restored[namespace])
	}

	t.Log("an approval releases the rest")
	w.spread(200, both[0])
	again := w.pushed(f.producer)
	f.producer.blocked(again, 150)
	assert.Contains(t, f.producer.ask(0, "approve", "--commit", again[:7]).stdout, "150")
	f.producer.verdict(0, again)
	assert.Empty(t, w.east.uids(w.ns))
}

func TestOnlyItsOwnApprovalReleasesAHold(t *testing.T) {
	w := newWorld(t)
	w.spread(6, configMap("stays", 1), configMap(w.ns, 1))
	args := []string{"--deletion-budget", "1", "--data-dir", t.TempDir()}
	up := w.up(args...)
	up.verdict(0, up.status().Bundle.Commit)
	w.spread(3, configMap("stays", 1))
	first := w.pushed(up)
	up.blocked(first, 2)

	t.Log("not a later bundle, even one that changes the same targets")
	w.spread(3, configMap("stays", 2))
	up.blocked(w.pushed(up), 2)
	w.Namespace("east", w.ns+"unrelated")
	up.verdict(0, w.pushed(up))

	t.Log("not a restart or a resync")
	up.stop()
	up = w.up(args...)
	runs := len(up.records("reconciled"))
	up.ask(0, "resync", "--cluster", "east")
	testenv.Eventually(t, "the resync", func() bool { return len(up.records("reconciled")) >= runs+6 })
	up.blocked(first, 2)
	assert.Len(t, w.east.deletions(), 1)

	t.Log("not the approval of another commit")
	w.spread(6, configMap("stays", 2))
	second := w.pushed(up)
	up.blocked(second, 2)
	up.ask(2, "approve", "--commit", "fffffff")
	up.ask(0, "approve", "--commit", second)
	up.verdict(0, second)
	assert.Len(t, w.east.uids(w.ns), 2)
	up.ask(0, "approve", "--commit", first)
	up.verdict(0, first)
	assert.Empty(t, w.east.uids(w.ns))
}

func TestAnApprovalDoesNotCoverACommitThatComesAfterIt(t *testing.T) {
	w := newWorld(t)
	w.spread(1, configMap("stays", 1), configMap("first", 1), configMap("second", 1))
	up := w.up("--deletion-budget", "0")
	up.verdict(0, up.status().Bundle.Commit)
	w.spread(1, configMap("stays", 1), configMap("second", 1))
	first := w.pushed(up)
	up.blocked(first, 1)

	// The pause keeps the step charged to the approved commit.
	up.ask(0, "pause", "east", "--reason", "test")
	up.ask(0, "approve", "--commit", first)
	w.spread(1, configMap("stays", 1))
	second := w.pushed(up)
	up.verdict(3, second)
	up.ask(0, "resume", "east")
	assert.Equal(t, second, up.blocked(second, 2).Holds[0].Commit)
	assert.Empty(t, w.east.deletions())

	up.ask(0, "approve", "--commit", second)
	up.verdict(0, second)
	assert.Len(t, w.east.deletions(), 2)
}

func TestTooManyNamespacesAreAllHeld(t *testing.T) {
	w := newWorld(t)
	declare := func(lines ...string) {
		for i := range 4 {
			w.Namespace("east", w.nth(i), lines...)
		}
	}
	declare()
	up := w.up()
	up.verdict(0, up.status().Bundle.Commit)
	base := w.base()
	declare("delete: true")
	assert.Contains(t, fmt.Sprint(w.plan(0, base).Warnings), "over the deletion budget: 4 of namespaces")
	assert.Empty(t, w.plan(0, base, "--critical-deletion-budget", "4").Warnings)
	assert.Equal(t, 4, up.blocked(w.pushed(up), 4).Holds[0].Critical)
	assert.Empty(t, w.east.deletions())
	up.stop()

	t.Log("an empty store has nothing to compare with, and counts them as they come")
	summary := w.once(0)
	assert.Len(t, summary.Actions, 3)
	require.Len(t, summary.Waiting, 1)
	assert.Contains(t, summary.Waiting[0].Text, "--allow-deletions")
	assert.Empty(t, w.once(0, "--critical-deletion-budget", "0").Actions)
	assert.Len(t, w.once(0, "--critical-deletion-budget", "0", "--allow-deletions").Actions, 1)
}

func TestABudgetOfMinusOneIsNoLimit(t *testing.T) {
	w := newWorld(t)
	many := []string{configMap("stays", 1)}
	for i := range 51 {
		many = append(many, configMap(fmt.Sprint("goes-", i), 1))
	}
	w.Resources("east", w.ns, "ConfigMap", many...)
	for i := range 4 {
		w.Namespace("east", w.nth(i))
	}
	noLimit := []string{"--deletion-budget", "-1", "--critical-deletion-budget=-1"}
	assert.Contains(t, qfleet(t, "plan", "--deletion-budget", "-50").exits(t, 2).stderr, "--deletion-budget cannot be negative")
	up := w.up(noLimit...)
	up.verdict(0, up.status().Bundle.Commit)
	base := w.base()

	w.Resources("east", w.ns, "ConfigMap", many[0])
	for i := range 4 {
		w.Namespace("east", w.nth(i), "delete: true")
	}
	assert.Len(t, w.plan(0, base).Warnings, 2)
	assert.Empty(t, w.plan(0, append(noLimit, base)...).Warnings)
	up.verdict(0, w.pushed(up))
	assert.Len(t, w.east.deletions(), 55)
}

func TestWhatIsNoDeletionIsNeverHeld(t *testing.T) {
	w := newWorld(t)
	declare := func(selector, expires string) {
		w.Resources("east", w.ns, "Deployment", deployment("app", selector, "{containers: [{name: a, image: b}]}"))
		w.append(w.ns, "managedRoles: true")
		w.role("oncall", []string{"ann"}, "expirationDate: '"+expires+"'", "access: [{clusterRole: edit, namespace: "+w.ref(w.ns)+"}]")
	}
	w.Cluster("east", w.east.proxy.URL, "auth: [{service: oidc, name: sso}]")
	declare("old", "2999-01-01")
	w.once(0)
	declare("new", "2001-01-01")
	summary := w.once(0, "--deletion-budget", "0")
	require.Len(t, summary.Waiting, 1)
	assert.Contains(t, summary.Waiting[0].Text, "Deployment/app is being deleted, and will be created")
	assert.Nil(t, w.binding("edit-ann"))
	assert.Len(t, w.east.deletions(), 2)
}
