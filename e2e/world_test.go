package e2e

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/operator/once"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
)

// cluster is a shared API server, which qfleet reaches through this test's own proxy.
type cluster struct {
	*testenv.Kube
	proxy *testenv.KubeProxy
	t     testing.TB
}

// world is a site whose cluster "east" is real.
type world struct {
	*testsite.Site
	t    testing.TB
	east *cluster
	// ns is a namespace name, and a prefix for more, that no other test uses.
	ns string
	// env has NAME=value pairs for the commands that reconcile.
	env []string
}

// command puts the world's environment before the arguments.
func (w *world) command(args []string, more ...string) []string {
	return slices.Concat(w.env, args, more)
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{Site: testsite.New(t), t: t, ns: "t" + strings.ToLower(rand.Text()[:8])}
	w.east = w.addCluster("east", testenv.SharedCluster(t, 0))
	return w
}

func (w *world) addCluster(name string, k *testenv.Kube, lines ...string) *cluster {
	c := &cluster{Kube: k, proxy: testenv.Proxy(w.t, k), t: w.t}
	w.Cluster(name, c.proxy.URL, lines...)
	return c
}

// once runs the checkout once, and requires the exit code.
func (w *world) once(code int, args ...string) once.Summary {
	w.t.Helper()
	return decoded[once.Summary](w.t, qfleet(w.t, w.command([]string{"up", "--once", "-o", "json", "--bundle", w.Checkout, "--config", w.Config}, args...)...).exits(w.t, code))
}

// settled requires that another pass succeeds and writes nothing.
func (w *world) settled() {
	w.t.Helper()
	before := len(w.east.proxy.Writes())
	require.Empty(w.t, w.once(0).Actions)
	require.Empty(w.t, w.east.proxy.Writes()[before:])
}

func actions(s once.Summary) (list []string) {
	for _, action := range s.Actions {
		list = append(list, action.String())
	}
	return list
}

func failures(s once.Summary) string { return strings.Join(s.Failures(), "\n") }

func (w *world) serving(args ...string) []string {
	return append([]string{"--bundle", w.Bundle, "--config", w.Config, "--listen", "127.0.0.1:0", "--poll-interval", "0", "--resync-interval", "0"}, args...)
}

// up commits, and starts a qfleet that has everything in one process.
func (w *world) up(args ...string) *process {
	w.Commit()
	return start(w.t, w.command([]string{"up"}, w.serving(args...)...)...)
}

// push commits, calls the webhook, and returns the producer's line about it.
func (w *world) push(p *process) record {
	w.t.Helper()
	commit := w.Commit()
	p.hook()
	return p.await("bundle accepted", "commit", commit)
}

// fleet is separate processes around a NATS server.
type fleet struct {
	*world
	nats     string
	queue    *messages.Queue
	producer *process
	workers  []*process
}

func (w *world) fleet(workers int, producerArgs ...string) *fleet {
	f := &fleet{world: w}
	f.queue, f.nats = testsite.Queue(w.t)
	w.Commit()
	f.producer = f.addProducer(producerArgs...)
	for range workers {
		f.addWorker()
	}
	return f
}

func (f *fleet) addProducer(args ...string) *process {
	return start(f.t, append([]string{"producer", "--nats", f.nats}, f.serving(args...)...)...)
}

func (f *fleet) addWorker(args ...string) *process {
	p := start(f.t, f.command([]string{"worker", "--nats", f.nats, "--config", f.Config}, args...)...)
	f.workers = append(f.workers, p)
	return p
}

// runs gathers the workers' lines about runs.
func (f *fleet) runs(pairs ...any) (all []record) {
	for _, worker := range f.workers {
		all = append(all, worker.records("reconciled", pairs...)...)
	}
	return all
}

func (f *fleet) awaitIdle() {
	f.t.Helper()
	testenv.Eventually(f.t, "an idle queue", func() bool {
		idle, err := f.queue.Idle(f.t.Context())
		return err == nil && idle
	})
}

func (c *cluster) get(path string) manifest.Live { return c.Get(c.t, path) }

func (c *cluster) object(namespace, plural, name string) manifest.Live {
	return c.get("/api/v1/namespaces/" + namespace + "/" + plural + "/" + name)
}

func (c *cluster) namespace(name string) manifest.Live { return c.get("/api/v1/namespaces/" + name) }

func (c *cluster) createNamespace(name string) {
	c.Create(c.t, "/api/v1/namespaces", "metadata: {name: "+name+"}")
}

// finalize lets a namespace that is being deleted go.
func (c *cluster) finalize(name string) {
	c.Put(c.t, "/api/v1/namespaces/"+name+"/finalize", `{"metadata": {"name": "`+name+`"}, "spec": {"finalizers": []}}`)
}

// value is what a testsite.ConfigMap holds, or "" if there is none.
func (c *cluster) value(namespace, name string) string {
	return c.object(namespace, "configmaps", name).String("data", "value")
}

func (c *cluster) awaitValue(namespace, name, value string) {
	c.t.Helper()
	testenv.Eventually(c.t, namespace+"/"+name+" = "+value, func() bool { return c.value(namespace, name) == value })
}

// hold keeps back the requests that match until release is called. It sends on
// arrived when the first has come.
func (c *cluster) hold(match func(*http.Request) bool) (arrived <-chan struct{}, release func()) {
	came, released := make(chan struct{}), make(chan struct{})
	first := sync.OnceFunc(func() { close(came) })
	c.proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if !match(r) {
			return false
		}
		first()
		select {
		case <-released:
			return false
		case <-r.Context().Done():
			return true
		}
	})
	return came, sync.OnceFunc(func() { close(released) })
}

// refuse answers the requests that match as the API server would.
func (c *cluster) refuse(code int, match func(*http.Request) bool) {
	c.proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !match(r) {
			return false
		}
		http.Error(w, "refused by the test", code)
		return true
	})
}

func request(method, pathPart string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.Method == method && strings.Contains(r.URL.Path, pathPart) }
}
