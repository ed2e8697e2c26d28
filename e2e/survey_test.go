package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
)

// surveyed is the fewest namespaces that a cluster is surveyed with.
const surveyed = 20

func (w *world) nth(i int) string { return fmt.Sprintf("%s-%d", w.ns, i) }

// fill gives the namespaces from the first one on a ConfigMap "a" each.
func (w *world) fill(first int) {
	for i := first; i < surveyed; i++ {
		w.Resources("east", w.nth(i), "ConfigMap", configMap("a", 1))
	}
}

// converged starts a fleet of one worker, and waits until all is done.
func (w *world) converged(producerArgs ...string) *fleet {
	f := w.fleet(1, producerArgs...)
	f.producer.await("bundle accepted")
	f.producer.verdict(0, f.producer.status().Bundle.Commit)
	f.awaitIdle()
	return f
}

// resync sees one through, and counts its requests by method and path.
func (f *fleet) resync(args ...string) map[string]int {
	f.t.Helper()
	before := len(f.east.proxy.Requests())
	f.producer.ask(0, append([]string{"resync"}, args...)...)
	f.awaitIdle()
	requests := map[string]int{}
	for _, r := range f.east.proxy.Requests()[before:] {
		requests[r.Method+" "+r.Path]++
	}
	return requests
}

// woken sees a resync through, and returns the namespaces whose ConfigMaps it listed.
func (f *fleet) woken(args ...string) (numbers []int) {
	f.t.Helper()
	requests := f.resync(args...)
	for i := range surveyed {
		if requests["GET /api/v1/namespaces/"+f.nth(i)+"/configmaps"] > 0 {
			numbers = append(numbers, i)
		}
	}
	return numbers
}

func listsWidely(plural string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.URL.Path == "/api/v1/"+plural }
}

func TestAnIdleResyncCostsOneListOfEachKind(t *testing.T) {
	t.Parallel()
	w := &world{Site: testsite.New(t), t: t, ns: "t"}
	w.east = w.addCluster("east", testenv.Cluster(t)) // Other tests' objects would add pages.
	var manifests []string
	for i := range 15 {
		manifests = append(manifests, configMap(fmt.Sprint("c", i), i))
	}
	for i := range surveyed {
		w.Resources("east", w.nth(i), "ConfigMap, Secret", manifests...)
	}
	f := w.converged()

	idle := map[string]int{"GET /api/v1/namespaces": 1, "GET /api/v1/configmaps": 2, "GET /api/v1/secrets": 1}
	assert.Equal(t, idle, f.resync(), "300 ConfigMaps are two pages")
	assert.Equal(t, idle, f.resync("east"))

	t.Log("--full and a named namespace are run, and leave the next survey as cheap")
	assert.Len(t, f.woken("--full"), surveyed)
	assert.Equal(t, []int{3}, f.woken("east/"+w.nth(3)))
	assert.Equal(t, idle, f.resync())

	t.Log("the periodic resync is a survey too")
	f.producer.stop()
	before := len(w.east.proxy.Requests())
	f.addProducer("--resync-interval", "200ms")
	testenv.Eventually(t, "two more surveys", func() bool { return len(f.workers[0].records("surveyed", "woken", 0)) >= 5 })
	for _, r := range w.east.proxy.Requests()[before:] {
		assert.Contains(t, idle, r.Method+" "+r.Path)
	}
}

func TestAResyncBySurveyFindsEveryHandEdit(t *testing.T) {
	w := newWorld(t)
	w.fill(0)
	w.Namespace("east", w.nth(5), "managedResourceTypes: [ConfigMap]", "managedResourceNames: [{resource: ConfigMap, resourceNames: [a]}]",
		"openshiftResources: [{provider: resource, path: /east/"+w.nth(5)+"/0.yml}]")
	w.Namespace("east", w.nth(6), "labels: {team: a}")
	f := w.converged()
	in := func(i int) string { return "/api/v1/namespaces/" + w.nth(i) + "/configmaps" }

	w.east.Patch(t, in(0)+"/a", `{"data": {"value": "edited"}}`)
	w.east.Delete(t, in(1)+"/a")
	stamps := w.east.object(w.nth(2), "configmaps", "a")
	stray := "metadata:\n  name: stray\n  annotations:\n"
	for _, key := range []string{manifest.IntegrationKey, manifest.VersionKey, manifest.HashKey} {
		stray += fmt.Sprintf("    %s: %q\n", key, stamps.Annotation(key))
	}
	w.east.Create(t, in(2), stray)
	w.east.Create(t, in(3), "metadata: {name: foreign}")
	w.east.Delete(t, in(4)+"/a")
	w.east.Delete(t, "/api/v1/namespaces/"+w.nth(4))
	w.east.finalize(w.nth(4))
	require.Nil(t, w.east.namespace(w.nth(4)))
	w.east.Patch(t, in(5)+"/a", `{"data": {"value": "edited"}}`)
	w.east.Patch(t, "/api/v1/namespaces/"+w.nth(6), `{"metadata": {"labels": {"team": "edited"}}}`)

	assert.Equal(t, []int{0, 1, 2, 3}, f.woken(), "4 is new, and 5 reads by name, so neither lists")
	for i := range 6 {
		assert.Equal(t, "1", w.east.value(w.nth(i), "a"), i)
	}
	assert.Nil(t, w.east.object(w.nth(2), "configmaps", "stray"))
	assert.NotNil(t, w.east.object(w.nth(3), "configmaps", "foreign"))
	assert.Equal(t, "a", w.east.namespace(w.nth(6)).Label("team"))

	t.Log("the repairs leave nothing to look at")
	assert.Empty(t, f.woken())
}

func TestAResyncBySurveyRunsWhatReadsOutsideTheCluster(t *testing.T) {
	w := newWorld(t)
	v := w.withVault()
	site := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(site.Close)
	rotate := func(value string) {
		v.Put(t, "kv1/app/db", map[string]any{"k": value})
		v.Put(t, "kv2/app/db", map[string]any{"k": value})
	}
	rotate("old")
	expressions := []string{`vault("kv2/app/db", "k")`, `vault("kv1/app/db", "k", 1)`, `vault("kv2/app/db", "k", 1)`, `1 + 1`, `url("` + site.URL + `")`}
	for i, expression := range expressions {
		w.Write(fmt.Sprintf("resources/%d.j2", i), configMap("a", "{{ "+expression+" }}"))
		w.Namespace("east", w.nth(i), "managedResourceTypes: [ConfigMap]", fmt.Sprintf("openshiftResources: [{provider: resource-template, path: /%d.j2}]", i))
	}
	w.fill(5)
	f := w.converged()
	assert.Equal(t, []int{0, 1, 4}, f.woken())
	assert.NotContains(t, f.resync(), "GET /api/v1/namespaces/"+w.nth(0), "the target's other step is left alone")

	rotate("new")
	testenv.Eventually(t, "the rotated secrets, which the worker caches for seconds", func() bool {
		f.resync()
		return w.east.value(w.nth(0), "a") == "new" && w.east.value(w.nth(1), "a") == "new"
	})
	assert.Equal(t, "old", w.east.value(w.nth(2), "a"))
}

func TestAResyncRunsTheStepsThatASurveyCannotVouchFor(t *testing.T) {
	w := newWorld(t)
	w.fill(0)
	f := w.converged()
	require.Empty(t, f.woken())

	for i, spoil := range []func(*messages.Step){
		func(s *messages.Step) { s.Basis = nil },
		func(s *messages.Step) { s.Basis.Epoch = "another" },
		func(s *messages.Step) { s.Ran = time.Now().Add(-6 * time.Hour) },
		func(s *messages.Step) { s.Phase = messages.Dead },
	} {
		state, err := f.queue.State(t.Context(), spec.NamespaceTarget("east", w.nth(i)))
		require.NoError(t, err)
		spoil(state.Steps["openshift-resources"])
		require.NoError(t, f.queue.PutState(t.Context(), state))
	}
	lost, err := f.queue.State(t.Context(), spec.NamespaceTarget("east", w.nth(4)))
	require.NoError(t, err)
	require.NoError(t, f.queue.DeleteState(t.Context(), lost))
	assert.Equal(t, []int{0, 1, 2, 3, 4}, f.woken())
	assert.Empty(t, f.woken())

	t.Log("a token that may not list cluster-wide")
	w.east.refuse(http.StatusForbidden, listsWidely("configmaps"))
	w.east.Delete(t, "/api/v1/namespaces/"+w.nth(7)+"/configmaps/a")
	assert.Len(t, f.woken(), surveyed)
	assert.Equal(t, "1", w.east.value(w.nth(7), "a"))
	assert.Contains(t, f.workers[0].await("surveyed", "woken", surveyed)["unlisted"], "reading configmaps")
	w.east.proxy.Intercept(nil)

	t.Log("a paused cluster is not contacted, and is repaired once resumed")
	f.producer.ask(0, "pause", "east")
	w.east.Delete(t, "/api/v1/namespaces/"+w.nth(7)+"/configmaps/a")
	assert.Empty(t, f.resync())
	f.producer.ask(0, "resume", "east")
	w.east.awaitValue(w.nth(7), "a", "1")
}

func TestAResyncBySurveyNoticesAKindThatComesToBeServed(t *testing.T) {
	w := newWorld(t)
	group := w.ns + ".example.com"
	w.fill(1)
	w.Resources("east", w.nth(0), "ConfigMap, Latecomer."+group, configMap("a", 1))
	f := w.converged()
	require.Empty(t, f.woken())

	w.east.InstallCRD(t, group, "Latecomer", "latecomers", true)
	f.workers[0].stop() // It would believe its discovery for some seconds yet.
	f.addWorker()
	assert.Equal(t, []int{0}, f.woken())
	requests := f.resync()
	assert.Equal(t, 1, requests["GET /apis/"+group+"/v1/latecomers"])
	for request := range requests {
		assert.NotContains(t, request, w.nth(0))
	}
}

func TestAResyncSurvivesAWorkerKilledInMidSurvey(t *testing.T) {
	w := newWorld(t)
	w.fill(0)
	f := w.converged("--lease", "3s")
	w.east.Delete(t, "/api/v1/namespaces/"+w.nth(0)+"/configmaps/a")
	arrived, release := w.east.hold(listsWidely("configmaps"))
	f.producer.ask(0, "resync")
	<-arrived
	assert.Equal(t, 1, f.producer.status().Backlog[messages.Low])
	f.workers[0].Kill()
	release()
	f.addWorker()
	w.east.awaitValue(w.nth(0), "a", "1")
}
