package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/engine/status"
	"qfleet/internal/testing/testenv"
	"qfleet/messages"
)

func everything(*http.Request) bool { return true }

func (p *process) get(path string) (int, string) {
	response, err := http.Get(p.url + path)
	require.NoError(p.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	return response.StatusCode, string(body)
}

func (p *process) metrics() string {
	_, text := p.get("/metrics")
	return text
}

func TestAHangingClusterDelaysOnlyItself(t *testing.T) {
	w := newWorld(t)
	sick := w.addCluster("sick", testenv.SharedCluster(t, 1))
	healthy := []string{"east", "c2", "c3", "c4"}
	for _, name := range healthy[1:] {
		w.addCluster(name, w.east.Kube)
	}
	arrived, release := sick.hold(everything)
	for i := range 500 {
		w.Namespace("sick", fmt.Sprint(w.ns, "-", i))
	}
	// With these few slots, the sick cluster alone could take them all.
	up := w.up("--slots", "4", "--max-attempts", "1", "--log-level", "info")
	stuck := up.status().Bundle.Commit
	<-arrived

	for _, name := range healthy {
		w.Resources(name, w.ns+name, "ConfigMap", configMap("a", 1))
	}
	assert.Equal(t, 4, up.verdict(0, w.pushed(up)).Done)
	during := up.status()
	assert.Equal(t, 500, during.Backlog[messages.High], "the change must not wait for the quarantine")
	assert.Equal(t, 4, during.Clusters[4].WantedSlots)

	verdict := up.verdict(3, stuck)
	assert.Equal(t, status.Blocked, verdict.Outcome)
	assert.Equal(t, 500, verdict.BehindTotal)
	assert.Contains(t, up.ask(0, "status").stdout, "quarantined: it does not answer")
	assert.Contains(t, up.metrics(), `qfleet_cluster_quarantined{cluster="sick"} 1`)
	for _, probe := range []string{"/healthz", "/readyz"} {
		code, _ := up.get(probe)
		assert.Equal(t, http.StatusOK, code)
	}

	release()
	testenv.Eventually(t, "the cluster to catch up", func() bool { return up.status().Steps[messages.Done] == 500+4*2 })
	up.verdict(0, stuck)
	assert.NotNil(t, sick.namespace(w.ns+"-499"))
	assert.Len(t, up.records("cluster quarantined"), 1)
	assert.Empty(t, up.records("dead letter"))
	assert.Contains(t, up.metrics(), `qfleet_cluster_quarantined{cluster="sick"} 0`)
}

func TestARejectedTokenSpendsNoAttempts(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1))
	w.east.refuse(http.StatusUnauthorized, everything)
	up := w.up("--max-attempts", "1")
	assert.Contains(t, up.verdict(3, up.status().Bundle.Commit).Behind[0].Error, "rejects our token")
	w.east.proxy.Intercept(nil)
	w.east.awaitValue(w.ns, "a", "1")
	assert.Empty(t, up.records("dead letter"))
}

// onFirstItem calls seen as soon as a work item is published.
func (f *fleet) onFirstItem(seen func()) (stop func()) {
	conn, err := nats.Connect(f.nats)
	require.NoError(f.t, err)
	once := sync.OnceFunc(seen)
	_, err = conn.Subscribe("qfleet.work.>", func(*nats.Msg) { once() })
	require.NoError(f.t, errors.Join(err, conn.Flush()))
	return conn.Close
}

func TestTheOtherProducerFinishesABundleThatTheLeaderDiedIn(t *testing.T) {
	const targets = 3000
	w := newWorld(t)
	f := w.fleet(0, "--lease", "6s")
	leader, standby := f.producer, f.addProducer("--lease", "6s")
	for i := range targets {
		w.Namespace("east", fmt.Sprint(w.ns, "-", i), "managedByExternal: true")
	}
	w.Resources("east", w.ns+"z", "ConfigMap", configMap("a", 1))

	// The first item that is queued shows that the leader is storing specs.
	var frozen atomic.Bool
	stop := f.onFirstItem(func() { leader.signal(syscall.SIGSTOP); frozen.Store(true) })
	commit := w.pushed(leader)
	testenv.Eventually(t, "the first item", frozen.Load)
	stop()
	leader.Kill()
	specs, err := f.queue.Specs(t.Context())
	require.NoError(t, err)
	require.Less(t, len(specs), targets, "the leader was too quick for the test")

	f.addWorker("--log-level", "info")
	assert.Equal(t, targets+1, standby.verdict(0, commit).Done)
	assert.Equal(t, "1", w.east.value(w.ns+"z", "a"))
	assert.EqualValues(t, 2, standby.await("bundle accepted")["number"])
}

func TestMetrics(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1), configMap("b", 1), "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {'a b': c}}")
	f := w.fleet(0)
	assert.Contains(t, f.producer.metrics(), `qfleet_backlog_items{cluster="east",lane="hi"} 1`)
	assert.Regexp(t, `qfleet_oldest_item_age_seconds\{lane="hi"\} (0\.|[1-9])`, f.producer.metrics())
	worker := f.addWorker("--listen", "127.0.0.1:0", "--max-attempts", "1")
	worker.await("reconciled")
	testenv.Eventually(t, "the worker's record", func() bool { return len(f.producer.status().Workers) == 1 })
	testenv.Eventually(t, "the run's metrics", func() bool { return strings.Contains(worker.metrics(), `outcome="dead"} 1`) })

	text := f.producer.metrics() + worker.metrics()
	for _, want := range []string{
		`qfleet_dead_letters{cluster="east",integration="openshift-resources"} 1`,
		`qfleet_dead_letters{cluster="east",integration="openshift-namespaces"} 0`,
		`qfleet_objects{cluster="east",integration="openshift-resources",kind="ConfigMap",state="wanted"} 3`,
		`qfleet_objects{cluster="east",integration="openshift-resources",kind="ConfigMap",state="present"} 2`,
		`qfleet_steps_total{cluster="east",integration="openshift-namespaces",outcome="done"} 1`,
		`qfleet_steps_total{cluster="east",integration="openshift-namespaces",outcome="failed"} 0`,
		`qfleet_actions_total{cluster="east",integration="openshift-resources",verb="create"} 2`,
		`qfleet_commit_to_applied_seconds_count{integration="openshift-namespaces"} 1`,
		`qfleet_commit_to_applied_seconds_count{integration="openshift-resources"} 0`,
		"qfleet_workers 1", "qfleet_producer_leading 1",
	} {
		assert.Contains(t, text, want)
	}
	assert.NotContains(t, text, w.ns)
	worker.stop()
	assert.Empty(t, f.producer.status().Workers)
}
