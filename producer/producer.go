// Package producer turns bundles into specs, and queues the targets whose specs
// have changed.
package producer

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"qfleet/internal/base/panics"
	"qfleet/internal/base/watchdog"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/budget"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Defaults of Config.
const (
	DefaultLease              = 30 * time.Second
	DefaultClusterConcurrency = 4
	defaultSweepInterval      = time.Minute
)

// Config configures a producer.
type Config struct {
	Queue        *messages.Queue
	Source       *source.Source
	Integrations []compile.Integration
	Log          *slog.Logger

	// Budget is how much one bundle may delete. Nil means the default.
	Budget *budget.Limits
	// PollInterval is how often the source is fetched without a trigger. Zero is never.
	PollInterval time.Duration
	// ResyncInterval is how often each target is checked for drift. Zero is never.
	ResyncInterval time.Duration
	// SweepInterval is how often lost items are looked for. Zero means the default.
	SweepInterval time.Duration
	// Lease is how long a silent worker keeps its target. A silent leader is
	// replaced after a third of it. Zero means the default.
	Lease time.Duration
	// ClusterConcurrency is how many changes run at once on one cluster, over all
	// workers. Resyncs get half as many again. Zero means the default.
	ClusterConcurrency int
	// Sole says that no other producer can be alive, so there is no leader to wait out.
	Sole bool
}

// Producer keeps the spec bucket in line with a source of bundles. Several may
// run on one queue; one of them leads, and only that one writes.
type Producer struct {
	cfg      Config
	id       string
	triggers chan struct{}

	ready     chan struct{}
	markReady func()
	leading   atomic.Bool
	watchdog  watchdog.Watchdog
	// knewStore is set once a leader's record has been seen.
	knewStore bool
	// wiped is when that record was first found gone; zero while it is there.
	wiped time.Time
	// targets is the leader's current list, for its resyncs.
	targets atomic.Pointer[[]spec.Target]
}

// New returns a producer that has not started.
func New(cfg Config) *Producer {
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	cfg.SweepInterval = cmp.Or(cfg.SweepInterval, defaultSweepInterval)
	cfg.Lease = cmp.Or(cfg.Lease, DefaultLease)
	cfg.ClusterConcurrency = cmp.Or(cfg.ClusterConcurrency, DefaultClusterConcurrency)
	host, _ := os.Hostname() // The rest is unique without it.
	p := &Producer{
		cfg:      cfg,
		id:       fmt.Sprintf("%s-%d-%s", host, os.Getpid(), rand.Text()[:4]),
		triggers: make(chan struct{}, 1),
		ready:    make(chan struct{}),
	}
	p.markReady = sync.OnceFunc(func() { close(p.ready) })
	return p
}

// Hint triggers a fetch from the source by the leader. It never blocks, and
// triggers that come while the leader is busy count as one.
func (p *Producer) Hint() {
	p.triggered("")
	if err := p.cfg.Queue.SendHint(p.id); err != nil {
		p.cfg.Log.Warn("cannot pass the hint on to other producers", "error", err)
	}
}

func (p *Producer) triggered(from string) {
	if from == p.id {
		return
	}
	select {
	case p.triggers <- struct{}{}:
	default:
	}
}

// Ready is closed once the producer has fetched from the source, or has found
// that another one leads.
func (p *Producer) Ready() <-chan struct{} { return p.ready }

// Leading reports whether this producer leads.
func (p *Producer) Leading() bool { return p.leading.Load() }

// Healthy fails if the producer is stuck. A source that is down is no reason.
func (p *Producer) Healthy() error { return p.watchdog.Check() }

// Run leads, or stands by, until ctx ends. It fails at the start if the source
// cannot be read and the queue has no earlier bundle to go on with. Later it fails
// only for a panic that no bundle, query or sweep accounts for.
func (p *Producer) Run(ctx context.Context) error {
	stop, err := p.cfg.Queue.OnHint(p.triggered)
	if err != nil {
		return err
	}
	defer stop()
	for ctx.Err() == nil {
		err := p.asLeader(ctx, p.lead)
		if isInputError(err) || panics.Is(err) {
			return err
		}
		if ctx.Err() == nil {
			p.cfg.Log.Warn("no longer leading", "reason", err)
		}
	}
	return nil
}

// Once stores the source's bundle, queues nothing, and calls then with the
// bundle and its specs while it still leads.
func (p *Producer) Once(ctx context.Context, then func(context.Context, messages.Bundle, map[spec.Target]*spec.Spec) error) error {
	if err := p.tryToLead(ctx, p.cfg.Lease/3); err != nil {
		return err
	}
	return p.asLeader(ctx, func(ctx context.Context) error {
		l, stop, err := p.newLeader(ctx)
		if err != nil {
			return err
		}
		defer stop()
		l.quiet = true
		if _, err := l.fetch(ctx, false); err != nil {
			return err
		}
		return then(ctx, l.bundle, l.bareSpecs())
	})
}
