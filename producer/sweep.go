package producer

import (
	"context"
	"errors"
	"time"

	"qfleet/internal/base/panics"
	"qfleet/internal/core/spec"
	"qfleet/internal/engine/lifecycle"
	"qfleet/messages"
)

// sweepPeriodically sweeps once per interval until ctx ends.
func (l *leader) sweepPeriodically(ctx context.Context) {
	ticks := time.Tick(l.SweepInterval)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			l.sweepAndLog(ctx, false)
		}
	}
}

func (l *leader) sweepAndLog(ctx context.Context, first bool) {
	queued, err := l.sweep(ctx, first)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		l.Log.Error("sweep failed", "error", err)
		panics.Log(l.Log, err)
	case queued > 0:
		l.Log.Info("sweep queued targets that are behind", "targets", queued)
	}
}

// sweep queues the targets that are behind and may have lost their item, and
// removes what nothing refers to.
//
// Its listings take longer as the fleet grows, so they run beside the accepting of
// bundles. Each is made first, and then judged by the specs as they are by then.
func (l *leader) sweep(ctx context.Context, first bool) (queued int, err error) {
	defer l.watchdog.Watch("sweeping", stuckAfter)()
	defer panics.Recover(&err)
	if err := l.repairSpecs(ctx); err != nil {
		return 0, err
	}
	if err := l.repairShards(ctx); err != nil {
		return 0, err
	}
	pauses, err := l.Queue.Pauses(ctx)
	if err != nil {
		return 0, err
	}
	states, unreadable, err := l.Queue.ScanStates(ctx)
	if err != nil {
		return 0, err
	}
	var items []messages.Item
	var newest uint64
	err = l.exclusively(ctx, func() error {
		l.noteUnreadableStates(unreadable)
		items = l.withoutUnreadable(l.lostItems(states, pauses, first))
		clear(l.justQueued)
		newest = l.bundle.Number
		return l.collectStates(ctx, states)
	})
	if err != nil {
		return 0, err
	}
	if queued, err = l.Queue.PublishAll(ctx, items, !first); err != nil {
		return queued, err
	}
	if err := l.dropStrayItems(ctx, items); err != nil {
		return queued, err
	}
	if err := l.collectGarbage(ctx); err != nil {
		return queued, err
	}
	if len(unreadable) == 0 { // An unreadable state may be charged to any ledger.
		err = l.forgetLedgers(ctx, states, newest)
	}
	return queued, errors.Join(err, l.Queue.ForgetWorkers(ctx), l.Queue.Compact(ctx))
}

// dropStrayItems removes the items that were queued for a cluster just as a bundle removed it.
// They have no consumer, and would stay for ever.
func (l *leader) dropStrayItems(ctx context.Context, items []messages.Item) error {
	return l.exclusively(ctx, func() error {
		gone := map[messages.Shard]bool{}
		for _, item := range items {
			shard := messages.ShardOf(item.Target)
			_, exists := l.shards[shard]
			if !exists && l.specs[item.Target] == nil {
				gone[shard] = true
			}
		}
		for shard := range gone {
			if err := l.Queue.DeleteShard(ctx, shard); err != nil {
				return err
			}
		}
		return nil
	})
}

// lostItems returns an item for each target that is behind.
func (l *leader) lostItems(states map[spec.Target]*messages.State, pauses messages.Pauses, first bool) []messages.Item {
	now := time.Now()
	lostBefore := now.Add(-lifecycle.TimerGrace)
	if first {
		lostBefore = now // A timer may have been lost while there was no leader.
	}
	var items []messages.Item
	for target, stored := range l.specs {
		if l.justQueued[target] {
			continue
		}
		if lane, behind := lifecycle.Behind(stored, states[target], pauses, now, lostBefore); behind {
			items = append(items, messages.Item{Target: target, Lane: lane, Spec: stored.Revision})
		}
	}
	return items
}
