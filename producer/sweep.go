package producer

import (
	"context"
	"errors"
	"slices"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// A timer may be this late before the sweep steps in.
const timerGrace = 5 * time.Second

func (l *leader) sweepAndLog(ctx context.Context, first bool) {
	queued, err := l.sweep(ctx, first)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		l.Log.Error("sweep failed", "error", err)
	case queued > 0:
		l.Log.Info("sweep queued targets that are behind", "targets", queued)
	}
}

// sweep queues the targets that are behind and may have lost their item, and
// removes what nothing refers to.
func (l *leader) sweep(ctx context.Context, first bool) (queued int, err error) {
	defer l.watchdog.Watch("sweeping", stuckAfter)()
	if err := l.load(ctx); err != nil {
		return 0, err
	}
	pauses, err := l.Queue.Pauses(ctx)
	if err != nil {
		return 0, err
	}
	states, err := l.Queue.States(ctx)
	if err != nil {
		return 0, err
	}
	now := time.Now()
	for target, state := range states {
		if l.specs[target] == nil {
			if err := l.dropState(ctx, state); err != nil {
				return 0, err
			}
		}
	}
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
	clear(l.justQueued)
	if queued, err = l.Queue.PublishAll(ctx, items, !first); err != nil {
		return queued, err
	}
	if err := l.collectBlobs(ctx); err != nil {
		l.loaded = false
		return queued, err
	}
	if err := l.queries.forget(ctx, l.specs); err != nil {
		return queued, err
	}
	return queued, errors.Join(l.forgetLedgers(ctx, states), l.Queue.ForgetWorkers(ctx), l.Queue.Compact(ctx))
}

// resumed reports whether a step still waits for the end of a pause that is over.
func resumed(stored *messages.StoredSpec, state *messages.State, pauses messages.Pauses) bool {
	return slices.ContainsFunc(stored.Parts, func(part spec.Part) bool {
		step := state.Of(&part)
		return step != nil && step.Paused && pauses.Covering(stored.Target, part.Integration) == nil
	})
}
