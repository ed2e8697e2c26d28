package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/spec"
	"qfleet/internal/testing/bundleserver"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
)

var configMap = testsite.ConfigMap

func TestThreeWorkersConvergeTwoClustersFromAWebhook(t *testing.T) {
	w := newWorld(t)
	clusters := map[string]*cluster{"east": w.east, "west": w.addCluster("west", testenv.SharedCluster(t, 1))}
	f := w.fleet(3)
	for name := range clusters {
		for i := range 6 {
			w.Resources(name, fmt.Sprint(w.ns, i), "ConfigMap", configMap("a", name), configMap("b", i))
		}
	}
	assert.EqualValues(t, 12, w.push(f.producer)["changed"])
	for name, c := range clusters {
		for i := range 6 {
			c.awaitValue(fmt.Sprint(w.ns, i), "a", name)
			c.awaitValue(fmt.Sprint(w.ns, i), "b", fmt.Sprint(i))
		}
	}
	f.awaitIdle()
	testenv.Eventually(t, "a run of each target", func() bool { return len(f.runs()) == 12 })
	writes := func() int { return len(w.east.proxy.Writes()) + len(clusters["west"].proxy.Writes()) }
	require.Equal(t, 12*3, writes())

	t.Log("a one-file change costs one reconcile")
	w.Write("resources/west/"+w.ns+"3/1.yml", configMap("b", "changed"))
	assert.EqualValues(t, 1, w.push(f.producer)["changed"])
	clusters["west"].awaitValue(w.ns+"3", "b", "changed")
	f.awaitIdle()
	testenv.Eventually(t, "the run's log line", func() bool { return len(f.runs("steps", 1)) == 1 })
	assert.Len(t, f.runs(), 13)
	assert.Equal(t, 12*3+1, writes())

	t.Log("a comment changes nothing")
	w.Edit("data"+testsite.NamespaceFile("east", w.ns+"0"), "name:", "# A comment.\nname:")
	assert.EqualValues(t, 0, w.push(f.producer)["changed"])

	t.Log("a second pass writes nothing")
	f.producer.stop()
	f.addProducer("--resync-interval", "500ms")
	testenv.Eventually(t, "a resync of each target", func() bool {
		targets := map[any]bool{}
		for _, r := range f.runs("actions", 0, "steps", 2) {
			targets[r["target"]] = true
		}
		return len(targets) == 12
	})
	assert.Equal(t, 12*3+1, writes())

	t.Log("and repairs drift")
	w.east.Patch(t, "/api/v1/namespaces/"+w.ns+"2/configmaps/a", `{"data": {"value": "edited"}}`)
	w.east.awaitValue(w.ns+"2", "a", "east")
}

func TestAWorkerKilledInMidStepLosesNothing(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1), configMap("b", 1), configMap("c", 1))
	var creates atomic.Int32
	arrived, _ := w.east.hold(func(r *http.Request) bool { return request("POST", "/configmaps")(r) && creates.Add(1) == 2 })
	f := w.fleet(1, "--lease", "3s")
	<-arrived
	f.workers[0].Kill()
	require.Equal(t, "1", w.east.value(w.ns, "a"))
	require.Empty(t, w.east.value(w.ns, "c"))

	f.addWorker().await("taking over from a worker that went silent")
	w.east.awaitValue(w.ns, "b", "1")
	w.east.awaitValue(w.ns, "c", "1")
}

func TestAHundredQuickChangesCostFewReconciles(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 0))
	f := w.fleet(3)
	w.east.awaitValue(w.ns, "a", "0")
	testenv.Eventually(t, "the first run", func() bool { return len(f.runs()) == 1 })

	// The changes are quicker than a reconcile, and each is seen by the producer.
	_, release := w.east.hold(request("PATCH", "/configmaps"))
	for i := 1; i <= 100; i++ {
		w.Write("resources/east/"+w.ns+"/0.yml", configMap("a", i))
		require.EqualValues(t, 1, w.push(f.producer)["changed"])
	}
	release()
	w.east.awaitValue(w.ns, "a", "100")
	f.awaitIdle()
	for _, worker := range f.workers {
		worker.stop()
	}
	assert.LessOrEqual(t, len(f.runs())-1, 3)
	assert.Equal(t, "100", w.east.value(w.ns, "a"))
}

func TestSIGTERMLetsARunningStepFinish(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1), configMap("b", 1))
	arrived, release := w.east.hold(request("POST", "/configmaps"))
	f := w.fleet(1)
	<-arrived
	f.workers[0].signal(syscall.SIGTERM)
	f.workers[0].await("stopping")
	release()
	f.workers[0].awaitCleanExit()
	assert.Equal(t, "1", w.east.value(w.ns, "b"))
	f.awaitIdle()
	state, err := f.queue.State(t.Context(), spec.NamespaceTarget("east", w.ns))
	require.NoError(t, err)
	assert.Nil(t, state.Lease)
	assert.Equal(t, messages.Done, state.Steps["openshift-resources"].Phase)
}

func TestAFrozenWorkerCannotUndoItsSuccessor(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1), configMap("b", 1))
	f := w.fleet(1, "--lease", "3s")
	w.east.awaitValue(w.ns, "b", "1")

	var patches atomic.Int32
	arrived, release := w.east.hold(func(r *http.Request) bool { return r.Method == http.MethodPatch && patches.Add(1) == 1 })
	w.Resources("east", w.ns, "ConfigMap", configMap("a", "old"), configMap("b", "old"))
	w.push(f.producer)
	<-arrived
	frozen := f.workers[0]
	frozen.signal(syscall.SIGSTOP)
	f.addWorker()
	w.Resources("east", w.ns, "ConfigMap", configMap("a", "new"), configMap("b", "new"))
	w.push(f.producer)
	w.east.awaitValue(w.ns, "b", "new")
	versions := func() []string {
		return []string{w.east.object(w.ns, "configmaps", "a").ResourceVersion(), w.east.object(w.ns, "configmaps", "b").ResourceVersion()}
	}
	before := versions()

	release()
	frozen.signal(syscall.SIGCONT)
	frozen.await("lost the lease; the target will run again")
	f.awaitIdle()
	assert.Equal(t, before, versions())
}

func TestWorkersServeOnlyTheirClusters(t *testing.T) {
	w := newWorld(t)
	w.addCluster("private", w.east.Kube, "internal: true")
	w.addCluster("other", w.east.Kube)
	for _, name := range []string{"east", "private", "other"} {
		w.Namespace(name, w.ns+name)
	}
	f := w.fleet(0)
	for _, c := range []struct{ flag, serves string }{{"--clusters=other", "other"}, {"--internal", "private"}, {"--external", "east"}} {
		worker := f.addWorker(c.flag)
		worker.await("reconciled")
		worker.stop()
		require.Len(t, worker.records("reconciled"), 1)
		assert.Equal(t, c.serves+"/"+w.ns+c.serves, worker.records("reconciled")[0]["target"])
	}
}

func TestATargetThatLeavesIsForgottenAndItsObjectsStay(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1), "kind: [broken")
	f := w.fleet(1)
	f.workers[0].await("dead letter")

	w.Remove("data" + testsite.NamespaceFile("east", w.ns))
	w.Remove("data/clusters/east.yml")
	assert.EqualValues(t, 1, w.push(f.producer)["forgotten"])
	states, err := f.queue.States(t.Context())
	require.NoError(t, err)
	assert.Empty(t, states)
	shards, err := f.queue.Shards(t.Context())
	require.NoError(t, err)
	assert.Empty(t, shards)
	assert.Equal(t, "1", w.east.value(w.ns, "a"))

	w.Cluster("east", w.east.proxy.URL)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", "back"))
	w.push(f.producer)
	w.east.awaitValue(w.ns, "a", "back")
}

func TestUpTakesMoreWorkersAndKeepsItsQueue(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1))
	dir := t.TempDir()
	up := w.up("--data-dir", dir, "--nats-listen", "127.0.0.1:0", "--nats-token", "sesame")
	up.await("reconciled")
	url := fmt.Sprint(up.await("ready")["nats"])
	assert.Contains(t, qfleet(t, "worker", "--nats", url).exits(t, 2).stderr, "Authorization Violation")
	start(t, "worker", "--nats", strings.Replace(url, "://", "://sesame@", 1), "--config", w.Config).await("serving", "shard", "east")
	assert.Contains(t, qfleet(t, append([]string{"up"}, w.serving("--data-dir", dir)...)...).exits(t, 2).stderr, "in use by another qfleet")
	up.stop()

	older, err := os.ReadFile(w.Bundle)
	require.NoError(t, err)
	again := w.up("--data-dir", dir)
	assert.EqualValues(t, 0, again.await("bundle accepted")["changed"])
	w.Publish(older)
	again.hook()
	again.await("ignoring an older bundle")
}

func TestAQontractServerWithALaggingReplica(t *testing.T) {
	w := newWorld(t)
	current, lagging := bundleserver.New(), bundleserver.New()
	load := func(value int, servers ...*bundleserver.Server) {
		w.Resources("east", w.ns, "ConfigMap", configMap("a", value))
		for _, server := range servers {
			_, err := server.Load(w.CommitAt(fmt.Sprint(value), time.Unix(int64(1000+value), 0)))
			require.NoError(t, err)
		}
	}
	load(1, current, lagging)
	var requests atomic.Int32
	front := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Basic c2VjcmV0":
			rw.WriteHeader(http.StatusUnauthorized)
		case requests.Add(1)%3 == 0:
			lagging.ServeHTTP(rw, r)
		default:
			current.ServeHTTP(rw, r)
		}
	}))
	defer front.Close()
	w.Configure("[graphql]\nserver = %q\ntoken = 'Basic c2VjcmV0'", front.URL+"/graphql")
	up := start(t, "up", "--config", w.Config, "--listen", "127.0.0.1:0", "--poll-interval", "20ms")
	w.east.awaitValue(w.ns, "a", "1")

	load(2, current)
	w.east.awaitValue(w.ns, "a", "2")
	up.await("ignoring an older bundle", "commit", 1)
	up.stop()
	assert.Len(t, up.records("bundle accepted"), 2)
	assert.Equal(t, "2", w.east.value(w.ns, "a"))
}

func TestRevertingADeletionBringsEverythingBack(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1))
	up := w.up()
	w.east.awaitValue(w.ns, "a", "1")
	w.append(w.ns, "delete: true")
	w.push(up)
	up.await("action", "verb", "delete")
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1))
	w.push(up)
	up.await("step waits")

	// The test is the namespace controller.
	w.east.Delete(t, "/api/v1/namespaces/"+w.ns+"/configmaps/a")
	w.east.finalize(w.ns)
	w.east.awaitValue(w.ns, "a", "1")
}

func TestUpResumesAtOnceAfterBeingKilled(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1))
	arrived, release := w.east.hold(request("POST", "/configmaps"))
	args := []string{"--data-dir", t.TempDir(), "--lease", "1h"}
	up := w.up(args...)
	<-arrived
	up.Kill()
	w.east.proxy.Intercept(nil)
	defer release()
	w.up(args...)
	w.east.awaitValue(w.ns, "a", "1")
}

func TestSoundObjectsOfADeadStepStillAwaitTheirNamespace(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1), "broken: [")
	w.append(w.ns, "managedByExternal: true")
	w.up().await("dead letter")
	w.east.createNamespace(w.ns)
	w.east.awaitValue(w.ns, "a", "1")
}
