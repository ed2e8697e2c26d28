// Package producer turns bundles into specs, and queues the targets whose specs
// have changed.
package producer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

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
	// PollInterval is how often the source is looked at unasked. Zero is never.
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
	cfg   Config
	id    string
	hints chan struct{}

	ready     chan struct{}
	markReady func()
	leading   atomic.Bool
	watchdog  watchdog.Watchdog
	// knewStore is set once a leader's record has been seen, and wiped is when it was first found gone.
	knewStore bool
	wiped     time.Time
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
	p := &Producer{cfg: cfg, id: fmt.Sprintf("%s-%d-%s", host, os.Getpid(), rand.Text()[:4]), hints: make(chan struct{}, 1), ready: make(chan struct{})}
	p.markReady = sync.OnceFunc(func() { close(p.ready) })
	return p
}

// Hint asks the leader to look at the source. It never blocks, and hints that
// come while the leader is busy count as one.
func (p *Producer) Hint() {
	p.hear("")
	if err := p.cfg.Queue.SendHint(p.id); err != nil {
		p.cfg.Log.Warn("cannot pass the hint on to other producers", "error", err)
	}
}

func (p *Producer) hear(from string) {
	if from == p.id {
		return
	}
	select {
	case p.hints <- struct{}{}:
	default:
	}
}

// Ready is closed once the producer has looked at the source, or has found that
// another one leads.
func (p *Producer) Ready() <-chan struct{} { return p.ready }

// Leading reports whether this producer leads.
func (p *Producer) Leading() bool { return p.leading.Load() }

// Healthy fails if the producer is stuck. A source that is down is no reason.
func (p *Producer) Healthy() error { return p.watchdog.Check() }

// inputError is a source or a bundle that cannot be read.
type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// Run leads, or stands by, until ctx ends. It fails only at the start: when the
// source cannot be read, and the queue has no earlier bundle to go on with.
func (p *Producer) Run(ctx context.Context) error {
	stop, err := p.cfg.Queue.OnHint(p.hear)
	if err != nil {
		return err
	}
	defer stop()
	for ctx.Err() == nil {
		err := p.asLeader(ctx, p.lead)
		var input inputError
		if errors.As(err, &input) {
			return err
		}
		if ctx.Err() == nil {
			p.cfg.Log.Warn("no longer leading", "reason", err)
		}
	}
	return nil
}

// lead is the leader's loop. Everything that writes specs happens in it, one
// thing at a time.
func (p *Producer) lead(ctx context.Context) error {
	var resyncs sync.WaitGroup
	defer resyncs.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	l, stop, err := p.newLeader(ctx)
	if err != nil {
		return err
	}
	defer stop()
	looks := lookout{log: p.cfg.Log, lagging: p.cfg.Source.Replicated()}
	_, err = l.look(ctx, false)
	var input inputError
	if starting := !isClosed(p.ready); starting && errors.As(err, &input) && l.bundle.Revision == 0 {
		return err
	}
	retry := looks.after(ctx, true, err)
	l.sweepAndLog(ctx, true)
	resyncs.Go(func() { p.resyncPeriodically(ctx) })

	p.leading.Store(true)
	defer p.leading.Store(false)
	forced := make(chan chan error)
	stopForcing, err := p.cfg.Queue.OnAcceptOlder(func() error {
		result := make(chan error, 1)
		select {
		case forced <- result:
			return <-result
		case <-ctx.Done():
			return errOtherLeader
		}
	})
	if err != nil {
		return err
	}
	defer stopForcing()
	p.markReady()

	polls, sweeps := time.Tick(p.cfg.PollInterval), time.Tick(p.cfg.SweepInterval)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-sweeps:
			l.sweepAndLog(ctx, false)
			continue
		case result := <-forced:
			_, err := l.look(ctx, true)
			result <- err
			continue
		case <-p.hints:
			looks.hinted()
		case <-polls:
		case <-retry:
		}
		found, err := l.look(ctx, false)
		retry = looks.after(ctx, found, err)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Once stores the source's bundle, queues nothing, and calls then with the
// bundle and its specs while it still leads.
func (p *Producer) Once(ctx context.Context, then func(context.Context, messages.Bundle, map[spec.Target]*spec.Spec) error) error {
	if err := p.claim(ctx, p.cfg.Lease/3); err != nil {
		return err
	}
	return p.asLeader(ctx, func(ctx context.Context) error {
		l, stop, err := p.newLeader(ctx)
		if err != nil {
			return err
		}
		defer stop()
		l.quiet = true
		if _, err := l.look(ctx, false); err != nil {
			return err
		}
		specs := make(map[spec.Target]*spec.Spec, len(l.specs))
		for target, stored := range l.specs {
			specs[target] = stored.Spec
		}
		return then(ctx, l.bundle, specs)
	})
}
