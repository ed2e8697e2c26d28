package worker

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"qfleet/internal/core/observed"
	"qfleet/internal/core/spec"
	"qfleet/internal/engine/lifecycle"
	"qfleet/messages"
)

// candidate is a step that need not run, if the cluster still matches its observed state.
type candidate struct {
	target   spec.Target
	step     string
	observed *observed.State
}

// triage sorts the steps of a cluster by what a drift check must do about them.
type triage struct {
	targets int
	// enqueue names steps by target. A target without names is enqueued whole.
	enqueue    map[spec.Target][]string
	candidates []candidate
}

// checkDrift queues a forced item for the steps of a cluster that may have work. It
// stores nothing and takes no lease, so after a crash it simply starts again.
func (w *Worker) checkDrift(ctx context.Context, d *messages.Delivery) error {
	defer w.watchdog.Watch("the drift check of "+d.Target.String(), 2*w.cfg.StepTimeout+5*time.Minute)()
	defer keepDelivered(d)()
	start := time.Now()
	shard := messages.ShardOf(d.Target)
	steps, err := w.triage(ctx, shard, start)
	if err != nil {
		return err
	}
	found := w.list(ctx, steps.candidates)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for _, c := range steps.candidates {
		if !found.confirms(c.observed) {
			steps.enqueue[c.target] = append(steps.enqueue[c.target], c.step)
		}
	}
	if err := w.enqueueDrifted(ctx, shard, steps.enqueue); err != nil {
		return err
	}

	level := slog.LevelDebug
	attrs := []any{"cluster", d.Target.Cluster, "targets", steps.targets, "woken", len(steps.enqueue), "took", time.Since(start).Round(time.Millisecond).String()}
	if found.trouble != "" {
		level = slog.LevelInfo
		attrs = append(attrs, "unlisted", found.trouble)
	}
	w.cfg.Log.Log(ctx, level, "surveyed", attrs...)
	return nil
}

func (w *Worker) triage(ctx context.Context, shard messages.Shard, now time.Time) (*triage, error) {
	pauses, err := w.cfg.Queue.Pauses(ctx)
	if err != nil {
		return nil, err
	}
	t := &triage{enqueue: map[spec.Target][]string{}}
	err = w.cfg.Queue.EachTarget(ctx, shard, func(target spec.Target, state *messages.State) {
		t.targets++
		if state == nil {
			t.enqueue[target] = nil
			return
		}
		for name, step := range state.Steps {
			integration, _, _ := strings.Cut(name, "/")
			paused := pauses.Covering(target, integration) != nil
			switch lifecycle.DriftCheck(target, step, paused, w.configHash, now) {
			case lifecycle.Enqueue:
				t.enqueue[target] = append(t.enqueue[target], name)
			case lifecycle.Compare:
				t.candidates = append(t.candidates, candidate{target: target, step: name, observed: step.Basis})
			case lifecycle.Leave:
			}
		}
	})
	return t, err
}

func (w *Worker) enqueueDrifted(ctx context.Context, shard messages.Shard, drifted map[spec.Target][]string) error {
	if len(drifted) == 0 {
		return nil
	}
	shards, err := w.cfg.Queue.Shards(ctx)
	if err != nil {
		return err
	}
	if _, known := shards[shard]; !known {
		return nil // The cluster has left the bundle meanwhile, and its items would stay for ever.
	}
	items := make([]messages.Item, 0, len(drifted))
	for target, steps := range drifted {
		items = append(items, messages.Item{Target: target, Lane: messages.Low, Force: true, Steps: steps})
	}
	// These cannot pile up, as the next drift check queues behind them.
	_, err = w.cfg.Queue.PublishAll(ctx, items, false)
	return err
}

// keepDelivered keeps an item from going to another worker, until stop is called.
func keepDelivered(d *messages.Delivery) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for ticks := time.Tick(d.Lease / 6); ; {
			select {
			case <-ticks:
				d.Touch()
			case <-stopped:
				return
			}
		}
	}()
	return func() { close(stopped) }
}
