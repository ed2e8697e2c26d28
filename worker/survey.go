package worker

import (
	"context"
	"hash/fnv"
	"log/slog"
	"strings"
	"time"

	"qfleet/internal/core/observed"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// A step is run after a time between these, whatever its basis says, for what
// no basis shows: a changed admission webhook, or a destroyed secret.
const (
	shortestTrust = 4 * time.Hour
	longestTrust  = 6 * time.Hour
)

// claim is a step that need not run, if the cluster still agrees with its basis.
type claim struct {
	target spec.Target
	step   string
	basis  *observed.State
}

// survey queues a forced item for the steps of a cluster that may have work. It
// stores nothing and takes no lease, so after a crash it simply starts again.
func (w *Worker) survey(ctx context.Context, d *messages.Delivery) error {
	defer w.watchdog.Watch("the survey of "+d.Target.String(), 2*w.cfg.StepTimeout+5*time.Minute)()
	defer keepDelivered(d)()
	start, q := time.Now(), w.cfg.Queue
	pauses, err := q.Pauses(ctx)
	if err != nil {
		return err
	}

	var claims []claim
	// A target without step names is woken whole.
	wakes, targets := map[spec.Target][]string{}, 0
	err = q.EachTarget(ctx, messages.ShardOf(d.Target), func(target spec.Target, state *messages.State) {
		if targets++; state == nil {
			wakes[target] = nil
			return
		}
		for name, step := range state.Steps {
			integration, _, _ := strings.Cut(name, "/")
			paused := pauses.Covering(target, integration) != nil
			switch {
			case paused && step.Paused: // It runs when the pause ends.
			// Nothing is read for a paused step. Its item only marks it as held back.
			case paused || !w.trusts(target, step, start):
				wakes[target] = append(wakes[target], name)
			default:
				claims = append(claims, claim{target: target, step: name, basis: step.Basis})
			}
		}
	})
	if err != nil {
		return err
	}

	found := w.takeCensus(ctx, claims)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for _, c := range claims {
		if !found.confirms(c.basis) {
			wakes[c.target] = append(wakes[c.target], c.step)
		}
	}
	if err := w.wakeSteps(ctx, messages.ShardOf(d.Target), wakes); err != nil {
		return err
	}

	level, attrs := slog.LevelDebug, []any{"cluster", d.Target.Cluster, "targets", targets, "woken", len(wakes), "took", time.Since(start).Round(time.Millisecond).String()}
	if found.trouble != "" {
		level, attrs = slog.LevelInfo, append(attrs, "unlisted", found.trouble)
	}
	w.cfg.Log.Log(ctx, level, "surveyed", attrs...)
	return nil
}

func (w *Worker) wakeSteps(ctx context.Context, shard messages.Shard, wakes map[spec.Target][]string) error {
	if len(wakes) == 0 {
		return nil
	}
	// An item for a cluster that has left the bundle meanwhile would stay for ever.
	shards, err := w.cfg.Queue.Shards(ctx)
	if _, known := shards[shard]; !known || err != nil {
		return err
	}
	items := make([]messages.Item, 0, len(wakes))
	for target, steps := range wakes {
		items = append(items, messages.Item{Target: target, Lane: messages.Low, Force: true, Steps: steps})
	}
	// These cannot pile up, as the next survey queues behind them.
	_, err = w.cfg.Queue.PublishAll(ctx, items, false)
	return err
}

// trusts reports whether a step's basis may stand in for a run.
func (w *Worker) trusts(target spec.Target, step *messages.Step, now time.Time) bool {
	// Targets that ran together must not all expire together.
	hash := fnv.New64a()
	hash.Write([]byte(target.String()))
	trust := shortestTrust + time.Duration(hash.Sum64()%uint64(longestTrust-shortestTrust))
	return step.Phase == messages.Done && step.Basis != nil && step.Basis.Epoch == w.epoch && now.Sub(step.Ran) < trust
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
