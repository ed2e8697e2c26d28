package worker

import (
	"context"
	"slices"
	"sync"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// unreachable remembers the targets whose cluster this worker could not reach, so that they
// catch up as soon as it is back. If the worker dies, their timers do it later.
type unreachable struct {
	mu      sync.Mutex
	targets map[spec.Target]bool
}

func (u *unreachable) note(report Report) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !slices.ContainsFunc(report.Steps, func(step StepReport) bool { return step.Phase == messages.Parked }) {
		delete(u.targets, report.Target)
		return
	}
	if u.targets == nil {
		u.targets = map[spec.Target]bool{}
	}
	u.targets[report.Target] = true
}

func (u *unreachable) take(clusters []string) (items []messages.Item) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for target := range u.targets {
		if target.Cluster == "" || slices.Contains(clusters, target.Cluster) {
			items = append(items, messages.Item{Target: target, Lane: messages.High, Unpark: true})
			delete(u.targets, target)
		}
	}
	return items
}

func (w *Worker) enqueueRecovered(ctx context.Context) {
	for w.cfg.Env.Clusters != nil && ctx.Err() == nil {
		clusters := w.cfg.Env.Clusters.AwaitRecovery(ctx)
		// An item for a cluster that has left the bundle would stay for ever.
		shards, err := w.cfg.Queue.Shards(ctx)
		if err == nil {
			items := slices.DeleteFunc(w.unreachable.take(clusters), func(item messages.Item) bool {
				_, known := shards[messages.ShardOf(item.Target)]
				return !known
			})
			_, err = w.cfg.Queue.PublishAll(ctx, items, false)
		}
		if err != nil && ctx.Err() == nil {
			w.cfg.Log.Warn("cannot queue the parked targets; their timers will", "error", err)
		}
	}
}
