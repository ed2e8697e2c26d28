//go:build chaos

package e2e

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"time"

	"qfleet/internal/core/spec"
)

// A fault lasts until heal is called. What it has killed is started again after that.
type fault struct {
	name   string
	lasts  time.Duration
	inject func(s *storm, random *rand.Rand) (heal func())
}

const (
	brief     = 2 * time.Second
	pastLease = chaosLease + time.Second
)

func nothingToHeal() {}

// faults has a list for each part of the system. A part has one at a time.
var faults = [][]fault{
	{
		{"worker killed", brief, func(s *storm, r *rand.Rand) func() { s.ambush(r, syscall.SIGKILL); return nothingToHeal }},
		{"worker frozen", pastLease, func(s *storm, r *rand.Rand) func() { return thaw(s.ambush(r, syscall.SIGSTOP)) }},
	},
	{
		{"leader killed", brief, func(s *storm, _ *rand.Rand) func() { s.strike(s.leader(), syscall.SIGKILL); return nothingToHeal }},
		{"leader frozen", pastLease / 2, func(s *storm, _ *rand.Rand) func() { return thaw(s.strike(s.leader(), syscall.SIGSTOP)) }},
	},
	{
		{"NATS node killed", brief, func(s *storm, r *rand.Rand) func() { n := pick(r, s.nodes); n.Kill(); return n.start }},
		{"NATS node frozen", pastLease, func(s *storm, r *rand.Rand) func() { return thaw(s.strike(pick(r, s.nodes).process, syscall.SIGSTOP)) }},
		{"NATS connections cut", brief, func(s *storm, _ *rand.Rand) func() { s.cutWires(); return s.cutWires }},
		{"NATS connections slow", 2 * brief, func(s *storm, r *rand.Rand) func() {
			node := pick(r, s.nodes)
			node.delay.Store(r.Int64N(int64(time.Second)))
			return func() { node.delay.Store(0) }
		}},
	},
	{
		apiFault("API server 429", answer(http.StatusTooManyRequests)), apiFault("API server 500", answer(http.StatusInternalServerError)), apiFault("API server silent", silence),
		{"API server's answers lost", brief, func(s *storm, r *rand.Rand) func() {
			c := pick(r, s.estate.tenants).on
			return s.breakAPI(c, func(_ http.ResponseWriter, r *http.Request) {
				c.proxy.Forward(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			})
		}},
	},
	{vaultFault("Vault 429", answer(http.StatusTooManyRequests)), vaultFault("Vault 500", answer(http.StatusInternalServerError)), vaultFault("Vault silent", silence)},
	{{"old bundles and repeated webhooks", brief, func(s *storm, _ *rand.Rand) func() {
		s.disorder.Store(true)
		return func() { s.disorder.Store(false) }
	}}},
}

func pick[T any](random *rand.Rand, list []T) T { return list[random.IntN(len(list))] }

func thaw(p *process) func() { return func() { p.signal(syscall.SIGCONT) } }

// A failure answers a request; healed is closed when its fault ends.
type failure func(healed <-chan struct{}) http.HandlerFunc

// answer quotes the request, as an admission webhook may, so that a secret has its chance to leak.
func answer(code int) failure {
	return func(<-chan struct{}) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			w.Header().Set("Retry-After", "1")
			http.Error(w, "cannot take "+string(body), code)
		}
	}
}

func silence(healed <-chan struct{}) http.HandlerFunc {
	return func(http.ResponseWriter, *http.Request) {
		<-healed
		panic(http.ErrAbortHandler)
	}
}

func apiFault(name string, fail failure) fault {
	return fault{name, 2 * brief, func(s *storm, r *rand.Rand) func() {
		healed := make(chan struct{})
		mend := s.breakAPI(pick(r, s.estate.tenants).on, fail(healed))
		return func() { mend(); close(healed) }
	}}
}

func vaultFault(name string, fail failure) fault {
	return fault{name, 2 * brief, func(s *storm, _ *rand.Rand) func() {
		healed := make(chan struct{})
		handler := fail(healed)
		s.estate.vault.outage.Store(&handler)
		return func() { s.estate.vault.outage.Store(nil); close(healed) }
	}}
}

// breakAPI fails half of a cluster's requests, so that steps fail at every point.
func (s *storm) breakAPI(c *cluster, fail http.HandlerFunc) (heal func()) {
	s.broken.Store(c, fail)
	return func() { s.broken.Delete(c) }
}

func (s *storm) intercept(name string, c *cluster) {
	c.proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if _, below, found := strings.Cut(r.URL.Path, "/namespaces/"); found && r.Method != http.MethodGet {
			namespace, _, _ := strings.Cut(below, "/")
			if trap := s.trap.Load(); trap != nil {
				(*trap)(spec.NamespaceTarget(name, namespace))
			}
		}
		fail, broken := s.broken.Load(c)
		if broken = broken && s.requests.Add(1)%2 == 0; broken {
			fail.(http.HandlerFunc)(w, r)
		}
		return broken
	})
}

// ambush signals a worker while its write is on the way, or any if none writes.
func (s *storm) ambush(random *rand.Rand, signal syscall.Signal) (victim *process) {
	workers, sprung := s.living(s.workers), make(chan struct{})
	var once sync.Once
	spring := func(p *process) { once.Do(func() { victim = s.strike(p, signal); close(sprung) }) }
	trap := func(target spec.Target) {
		if state, err := s.queue.State(s.t.Context(), target); err == nil && state.Lease != nil {
			if holder := named(workers, state.Lease.Worker); holder != nil {
				spring(holder)
			}
		}
	}
	s.trap.Store(&trap)
	defer s.trap.Store(nil)
	select {
	case <-sprung:
	case <-time.After(brief):
		spring(pick(random, workers))
	}
	return victim
}

func (s *storm) cutWires() {
	for _, n := range s.nodes {
		n.wire.Cut()
	}
}
