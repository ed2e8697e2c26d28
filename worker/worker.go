// Package worker takes work items off the queue, and reconciles their targets.
package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"os"
	"sync"
	"time"

	"qfleet/integrations"
	"qfleet/internal/base/watchdog"
	"qfleet/internal/core/slot"
	"qfleet/internal/core/spec"
	"qfleet/internal/engine/lifecycle"
	"qfleet/messages"
)

// Defaults of Config.
const (
	DefaultSlots        = 16
	DefaultMaxAttempts  = 10
	defaultRetryBase    = time.Second
	DefaultStepTimeout  = 5 * time.Minute
	DefaultDrainTimeout = 25 * time.Second
)

// Config configures a worker. Zero numbers mean their defaults.
type Config struct {
	Queue *messages.Queue
	Env   *integrations.Env
	Log   *slog.Logger

	// Version and Scope describe the worker to operators.
	Version, Scope string
	// Serves picks the shards to work for. Nil picks all.
	Serves func(messages.ShardConfig) bool
	// Slots is how many targets it works on at once. Resyncs may take half.
	Slots int
	// MaxAttempts is how often a step may fail before it is a dead letter.
	MaxAttempts int
	// RetryBase is the wait after a first failure. It doubles with each
	// further one, up to five minutes, and varies by half either way.
	RetryBase time.Duration
	// StepTimeout is the deadline of one step.
	StepTimeout time.Duration
	// DrainTimeout is how long running steps get to finish at shutdown. Those
	// that are then cut short lose no attempt.
	DrainTimeout time.Duration

	// Sole says that no other worker can be alive, so there is no lease to wait out.
	Sole bool
	// DryRun plans, and performs nothing.
	DryRun bool
	// AllowDeletions ignores the deletion budget.
	AllowDeletions bool
	// Once, if set, limits the worker to forced items for the targets that it
	// picks. Nothing is retried, and what is skipped is left to the next sweep.
	Once *spec.Filter
	// Observe, if set, is called after each run, from any goroutine.
	Observe func(Report)
}

// Worker reconciles targets.
type Worker struct {
	cfg    Config
	id     string
	policy lifecycle.Policy
	// configHash differs between workers that may make different things of one spec.
	configHash  string
	slots       *slots
	handling    sync.WaitGroup
	unreachable unreachable
	watchdog    watchdog.Watchdog
}

// New returns a worker that has not started.
func New(cfg Config) *Worker {
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	cfg.Slots = cmp.Or(cfg.Slots, DefaultSlots)
	cfg.MaxAttempts = cmp.Or(cfg.MaxAttempts, DefaultMaxAttempts)
	cfg.RetryBase = cmp.Or(cfg.RetryBase, defaultRetryBase)
	cfg.StepTimeout = cmp.Or(cfg.StepTimeout, DefaultStepTimeout)
	cfg.DrainTimeout = cmp.Or(cfg.DrainTimeout, DefaultDrainTimeout)
	host, _ := os.Hostname() // The rest is unique without it.
	return &Worker{
		cfg: cfg,
		id:  fmt.Sprintf("%s-%d-%s", host, os.Getpid(), rand.Text()[:4]),
		policy: lifecycle.Policy{
			MaxAttempts: cfg.MaxAttempts,
			RetryBase:   cfg.RetryBase,
			Once:        cfg.Once != nil,
			DryRun:      cfg.DryRun,
			Jitter:      jitter,
		},
		configHash: spec.Sum([]byte(cfg.Version + "\n" + cfg.Env.Setup))[:12],
		slots:      newSlots(cfg.Slots),
	}
}

// jitter varies a wait by half either way.
func jitter(d time.Duration) time.Duration { return d/2 + mathrand.N(d) }

var errShutdown = errors.New("the worker is shutting down")

// Run works until ctx ends, then drains, and returns when all has stopped.
func (w *Worker) Run(ctx context.Context) {
	work, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	defer interrupt(nil)

	var pulling sync.WaitGroup
	if !w.policy.Once {
		pulling.Go(func() { w.announce(ctx) })
		pulling.Go(func() { w.enqueueRecovered(ctx) })
	}
	served := map[messages.ShardConfig]context.CancelFunc{}
	follow := func(shards []messages.ShardConfig) {
		wanted := map[messages.ShardConfig]bool{}
		for _, shard := range shards {
			wanted[shard] = w.cfg.Serves == nil || w.cfg.Serves(shard)
			if !wanted[shard] || served[shard] != nil {
				continue
			}
			ctx, stop := context.WithCancel(ctx)
			served[shard] = stop
			w.cfg.Log.Debug("serving", "shard", shard.String())
			for _, lane := range []messages.Lane{messages.High, messages.Low} {
				pulling.Go(func() { w.pull(ctx, work, shard, lane) })
			}
		}
		for shard, stop := range served {
			if !wanted[shard] {
				stop()
				delete(served, shard)
			}
		}
	}
	w.runForever(ctx, "watching the list of clusters", func() error {
		// A watch does not notice that its bucket was made anew.
		watch, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		if err := w.cfg.Queue.WatchShards(watch, follow); watch.Err() == nil {
			return cmp.Or(err, errors.New("the watch ended"))
		}
		return nil
	})

	deadline := time.AfterFunc(w.cfg.DrainTimeout, func() { interrupt(errShutdown) })
	defer deadline.Stop()
	pulling.Wait()
	w.handling.Wait()
}

// Slots returns how many slots are in use, and how many there are.
func (w *Worker) Slots() (busy, all int) { return len(w.slots.all), w.cfg.Slots }

// Healthy fails if the worker is stuck. A cluster that hangs is no reason.
func (w *Worker) Healthy() error { return w.watchdog.Check() }

// announce tells the fleet's status of this worker, until ctx ends.
func (w *Worker) announce(ctx context.Context) {
	me := messages.Worker{ID: w.id, Version: w.cfg.Version, Scope: w.cfg.Scope, Slots: w.cfg.Slots, Started: time.Now()}
	for ticks := time.Tick(messages.Heartbeat); ctx.Err() == nil; {
		me.Busy, _ = w.Slots()
		_ = w.cfg.Queue.PutWorker(ctx, me) // Then it is missing from the status, which is the truth.
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
	farewell, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = w.cfg.Queue.DeleteWorker(farewell, w.id) // Failing that, its record goes stale.
}

// runForever repeats an activity until ctx ends. A failure is logged if it lasts:
// a short one is an election in NATS, or a cluster that is being removed.
func (w *Worker) runForever(ctx context.Context, what string, activity func() error) {
	for failures := 0; ctx.Err() == nil; {
		start := time.Now()
		err := activity()
		if err == nil || time.Since(start) > 10*time.Second {
			failures = 0
		}
		if err == nil {
			continue
		}
		failures++
		if failures == 5 && ctx.Err() == nil {
			w.cfg.Log.Warn(what+" keeps failing", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(time.Duration(failures)*200*time.Millisecond, 2*time.Second)):
		}
	}
}

// pull serves one lane until ctx ends. The items it took live on under work.
func (w *Worker) pull(ctx, work context.Context, shard messages.ShardConfig, lane messages.Lane) {
	w.runForever(ctx, "taking work for "+shard.String(), func() error {
		return w.cfg.Queue.Pull(ctx, shard, lane, func(d *messages.Delivery) {
			// Keeping an item that cannot start would take up one of the
			// cluster's few places, which another worker could use.
			patience, cancel := context.WithTimeout(ctx, min(2*time.Second, d.Lease/4))
			ticket := w.slots.newTicket(lane)
			taken := ticket.take(patience)
			cancel()
			if !taken {
				d.Return()
				ticket.take(ctx)
				ticket.free()
				return
			}
			w.handling.Go(func() {
				defer ticket.close()
				// However many clusters hang, they then take no slot.
				w.handle(slot.YieldWhenSlow(work, ticket.free, ticket.take), d)
			})
		})
	})
}
