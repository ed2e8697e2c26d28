package producer

import (
	"context"
	"errors"
	"slices"
	"time"

	"qfleet/internal/base/panics"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// A timer may be this late before the sweep steps in.
const timerGrace = 5 * time.Second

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
	if err := l.collectGarbage(ctx); err != nil {
		return queued, err
	}
	if len(unreadable) == 0 { // An unreadable state may be charged to any ledger.
		err = l.forgetLedgers(ctx, states, newest)
	}
	return queued, errors.Join(err, l.Queue.ForgetWorkers(ctx), l.Queue.Compact(ctx))
}

// lostItems returns an item for each target that is behind.
func (l *leader) lostItems(states map[spec.Target]*messages.State, pauses messages.Pauses, first bool) []messages.Item {
	now := time.Now()
	var items []messages.Item
	for target, stored := range l.specs {
		item, state := messages.Item{Target: target, Lane: messages.High, Spec: stored.Revision}, states[target]
		switch {
		case l.justQueued[target]:
		case state == nil, state.Spec < stored.Revision, state.Lease != nil && !state.Held(now), resumed(stored, state, pauses):
			items = append(items, item)
		case state.Lease == nil && !state.Due().IsZero() && (first || now.Sub(state.Due()) > timerGrace):
			item.Lane = state.Lane
			items = append(items, item)
		}
	}
	return items
}

// resumed reports whether a step still waits for the end of a pause that is over.
func resumed(stored *messages.StoredSpec, state *messages.State, pauses messages.Pauses) bool {
	return slices.ContainsFunc(stored.Parts, func(part spec.Part) bool {
		step := state.Of(&part)
		return step != nil && step.Paused && pauses.Covering(stored.Target, part.Integration) == nil
	})
}
