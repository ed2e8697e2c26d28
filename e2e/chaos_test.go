//go:build chaos

package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/spec"
	"qfleet/internal/engine/status"
	view "qfleet/internal/operator/fleet"
	"qfleet/internal/testing/testenv"
	"qfleet/messages"
)

var (
	chaosSeeds  = flag.String("seeds", "1,2,3,4", "a storm for each of these; with -short, for the first")
	chaosFaults = flag.Int("faults", 54, "how many a storm has; with -short, 12")
)

const chaosLease = 6 * time.Second

// storm is a fleet on a NATS cluster, and the handles by which faults reach it.
type storm struct {
	*fleet
	estate    *estate
	nodes     natsCluster
	producers []*process
	// hooks has the URLs of the producers.
	hooks  atomic.Pointer[[]string]
	killed sync.Map

	disorder atomic.Bool
	broken   sync.Map
	requests atomic.Int64
	trap     atomic.Pointer[func(spec.Target)]
}

func newStorm(t *testing.T, seed uint64) *storm {
	w := newWorld(t)
	s := &storm{estate: newEstate(w, seed), nodes: startNATSCluster(t)}
	s.fleet = &fleet{world: w, queue: s.nodes.connect(t), nats: s.nodes.urls(func(n *natsNode) string { return n.wire.Address })}
	for _, tenant := range s.estate.tenants {
		s.intercept(tenant.cluster, tenant.on)
	}
	s.staff()
	s.awaitCalm()
	return s
}

// staff brings the fleet up to two producers and three workers.
func (s *storm) staff() {
	s.nodes.awaitHealth()
	for len(s.living(s.producers)) < 2 {
		s.producers = append(s.producers, s.addProducer("--lease", chaosLease.String(), "--poll-interval", "10s"))
	}
	for len(s.living(s.workers)) < 3 {
		s.addWorker()
	}
	producers := s.living(s.producers)
	s.producer = producers[0]
	s.hooks.Store(&[]string{producers[0].url, producers[1].url})
}

func (s *storm) living(all []*process) []*process {
	return slices.DeleteFunc(slices.Clone(all), func(p *process) bool { _, dead := s.killed.Load(p); return dead })
}

func (s *storm) strike(p *process, signal syscall.Signal) *process {
	if signal == syscall.SIGKILL {
		s.killed.Store(p, true)
	}
	assert.NoError(s.t, p.cmd.Process.Signal(signal))
	return p
}

// named finds a process by its name in the queue, which has its pid.
func named(all []*process, id string) *process {
	for _, p := range all {
		if strings.Contains(id, fmt.Sprintf("-%d-", p.cmd.Process.Pid)) {
			return p
		}
	}
	return nil
}

func (s *storm) leader() *process {
	leader, _ := s.queue.Leader(s.t.Context()) // Without an answer, either will do.
	if p := named(s.living(s.producers), leader.ID); p != nil {
		return p
	}
	return s.producer
}

// stream publishes bundles until stop is called.
func (s *storm) stream() (stop func()) {
	done, client := make(chan struct{}), http.Client{Timeout: brief}
	var running sync.WaitGroup
	hook := func() {
		url := pick(s.estate.random, *s.hooks.Load())
		running.Go(func() {
			if response, err := client.Post(url+"/v1/bundles", "", nil); err == nil { // Its producer may be dead.
				response.Body.Close()
			}
		})
	}
	running.Go(func() {
		for ticks := time.Tick(200 * time.Millisecond); ; {
			select {
			case <-done:
				s.Publish(s.estate.bundles[len(s.estate.bundles)-1])
				hook()
				return
			case <-ticks:
			}
			if s.disorder.Load() && s.estate.random.IntN(2) == 0 {
				s.Publish(pick(s.estate.random, s.estate.bundles))
				hook()
				hook()
			} else {
				s.estate.change(2)
			}
			hook()
		}
	})
	stop = sync.OnceFunc(func() { close(done); running.Wait() })
	s.t.Cleanup(stop)
	return stop
}

// round has faults in three parts of the system at once, and then waits for a sign of life.
func (s *storm) round(random *rand.Rand, counts map[string]int) {
	var raging sync.WaitGroup
	var names []string
	for _, part := range random.Perm(len(faults))[:3] {
		f, own := pick(random, faults[part]), rand.New(rand.NewPCG(random.Uint64(), 0))
		counts[f.name]++
		names = append(names, f.name)
		raging.Go(func() {
			time.Sleep(time.Duration(own.Int64N(int64(time.Second / 2))))
			defer f.inject(s, own)()
			time.Sleep(f.lasts)
		})
	}
	s.t.Log(time.Now().Format(time.TimeOnly), strings.Join(names, "; "))
	raging.Wait()
	s.staff()
	healed := time.Now()
	testenv.Eventually(s.t, "a bundle to be accepted again", func() bool {
		b, err := s.queue.Bundle(s.t.Context())
		return err == nil && b.Stored && b.Accepted.After(healed)
	})
}

// awaitCalm requires that every step gets done, with no resync and no replay.
func (s *storm) awaitCalm() {
	s.producer.verdict(0, s.estate.newest(), "--timeout", "2m")
	unsettled := slices.DeleteFunc(slices.Clone(status.Phases), func(p messages.Phase) bool { return p == messages.Done })
	var behind []view.Step
	defer func() { assert.Empty(s.t, behind, "these are stuck") }()
	testenv.Eventually(s.t, "every step to be done, and an empty queue", func() bool {
		page, err := view.New(s.queue, nil).Steps(s.t.Context(), view.StepQuery{Phases: unsettled}, "", 5)
		idle, _ := s.queue.Idle(s.t.Context())
		behind = page.Items
		return err == nil && len(behind) == 0 && idle
	})
}

func (s *storm) check() {
	s.awaitCalm()
	s.estate.checkClusters()
	s.estate.checkHistory()
	for _, p := range s.living(slices.Concat(s.producers, s.workers)) {
		assert.NoError(s.t, p.Err())
	}
	takeovers, texts := 0, []string{}
	for _, p := range slices.Concat(s.producers, s.workers) {
		texts, takeovers = append(texts, p.output()), takeovers+len(p.records("taking over from a worker that went silent"))
	}
	s.t.Logf("%d targets were taken over", takeovers)
	var stored strings.Builder
	for _, n := range s.nodes {
		n.Kill()
		texts = append(texts, n.output())
		require.NoError(s.t, filepath.WalkDir(n.store(), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			stored.Write(content)
			return err
		}))
	}
	require.True(s.t, strings.Contains(stored.String(), "kv2/app/db"), "the store's files can be read as text")
	for _, text := range append(texts, stored.String()) {
		assertHidden(s.t.(*testing.T), text, vaultValue)
		assert.False(s.t, strings.Contains(text, testenv.TracedToken), "a cluster's token shows")
	}
}

func TestChaosStorms(t *testing.T) {
	t.Parallel()
	seeds, wanted := strings.Split(*chaosSeeds, ","), *chaosFaults
	if testing.Short() {
		seeds, wanted = seeds[:1], 12
	}
	for _, text := range seeds {
		seed, err := strconv.ParseUint(text, 10, 64)
		require.NoError(t, err)
		t.Run(text, func(t *testing.T) {
			s, random, counts := newStorm(t, seed), rand.New(rand.NewPCG(seed, 1)), map[string]int{}
			stop := s.stream()
			for range (wanted + 2) / 3 {
				s.round(random, counts)
			}
			stop()
			t.Log("faults:", tally(counts))
			s.check()
		})
	}
}

func TestChaosAStoreWipedInMidRolloutIsRebuilt(t *testing.T) {
	s := newStorm(t, 1)
	stop := s.stream()
	frozen := s.ambush(rand.New(rand.NewPCG(1, 1)), syscall.SIGSTOP)
	for _, n := range s.nodes {
		n.Kill()
	}
	for _, n := range s.nodes {
		require.NoError(t, os.RemoveAll(n.store()))
		n.start()
	}
	s.nodes.awaitHealth()
	thaw(frozen)()
	testenv.Eventually(t, "bundles in the new store", func() bool { b, err := s.queue.Bundle(t.Context()); return err == nil && b.Number > 5 })
	stop()
	s.check()
}
