package worker

import (
	"context"
	"slices"
	"sync"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// parked remembers the targets that this worker parked, so that they catch up as
// soon as their cluster is back. If the worker dies, their timers do it later.
type parked struct {
	mu      sync.Mutex
	targets map[spec.Target]bool
}

func (p *parked) note(report Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.ContainsFunc(report.Steps, func(step StepReport) bool { return step.Phase == messages.Parked }) {
		delete(p.targets, report.Target)
		return
	}
	if p.targets == nil {
		p.targets = map[spec.Target]bool{}
	}
	p.targets[report.Target] = true
}

func (p *parked) take(clusters []string) (items []messages.Item) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for target := range p.targets {
		if target.Cluster == "" || slices.Contains(clusters, target.Cluster) {
			items = append(items, messages.Item{Target: target, Lane: messages.High, Unpark: true})
			delete(p.targets, target)
		}
	}
	return items
}

func (w *Worker) unpark(ctx context.Context) {
	for w.cfg.Env.Clusters != nil && ctx.Err() == nil {
		clusters := w.cfg.Env.Clusters.AwaitRecovery(ctx)
		// An item for a cluster that has left the bundle would stay for ever.
		shards, err := w.cfg.Queue.Shards(ctx)
		if err == nil {
			items := slices.DeleteFunc(w.parked.take(clusters), func(item messages.Item) bool {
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
