package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"qfleet/internal/base/parallel"
	"qfleet/internal/core/reason"
	"qfleet/internal/core/spec"
	"qfleet/internal/engine/lifecycle"
	"qfleet/internal/engine/status"
	"qfleet/messages"
)

// Replay gives dead letters all their attempts again. They run the newest spec.
func (f *Fleet) Replay(ctx context.Context, o Order) (*Result, error) {
	// A discarded one is replayed only by its target's name.
	query := StepQuery{Phases: []messages.Phase{messages.Dead}, Cause: o.Cause, Discarded: o.Namespace != "" || o.Target != ""}
	replayable := func(v status.View, e status.Entry) bool {
		if record := v.UnreadableState(e.Target); record != nil && record.Newer() {
			return false
		}
		return query.match(e)
	}
	return f.act(ctx, "replay", o, replayable, func(picked selection, _ *Result) error {
		return eachTarget(ctx, picked, f.replay)
	})
}

func (f *Fleet) replay(ctx context.Context, target spec.Target, letters []lifecycle.DeadLetter) error {
	found, err := f.changeState(ctx, target, func(state *messages.State) { lifecycle.Replay(state, letters, time.Now()) })
	if record, ok := errors.AsType[*messages.Unreadable](err); ok {
		f.log.Warn("dropping a record that cannot be read", "target", target.String(), "error", err)
		found, err = true, f.queue.DropCorruptState(ctx, record)
	}
	if err != nil || !found {
		return err
	}
	// If we die before this, the sweep finds the step due.
	return f.queue.Publish(ctx, messages.Item{Target: target, Lane: messages.High})
}

// Discard silences dead letters until their specs change.
func (f *Fleet) Discard(ctx context.Context, o Order) (*Result, error) {
	query := StepQuery{Phases: []messages.Phase{messages.Dead}, Cause: o.Cause}
	discardable := func(_ status.View, e status.Entry) bool {
		return e.State.Code != reason.UnreadableRecord && query.match(e)
	}
	return f.act(ctx, "discard", o, discardable, func(picked selection, _ *Result) error {
		return eachTarget(ctx, picked, f.discard)
	})
}

func (f *Fleet) discard(ctx context.Context, target spec.Target, letters []lifecycle.DeadLetter) error {
	_, err := f.changeState(ctx, target, func(state *messages.State) { lifecycle.Discard(state, letters, time.Now()) })
	return err
}

func eachTarget(ctx context.Context, picked selection, do func(context.Context, spec.Target, []lifecycle.DeadLetter) error) error {
	return parallel.Each(ctx, slices.Collect(maps.Keys(picked)), func(ctx context.Context, target spec.Target) error {
		var letters []lifecycle.DeadLetter
		for _, step := range picked[target] {
			letters = append(letters, lifecycle.DeadLetter{Step: step.Name(), Commit: step.Commit})
		}
		return do(ctx, target, letters)
	})
}

// changeState stores what change makes of a target's state, if it has one. It may call it again.
func (f *Fleet) changeState(ctx context.Context, target spec.Target, change func(*messages.State)) (found bool, _ error) {
	for {
		state, err := f.queue.State(ctx, target)
		if err != nil || state.Revision == 0 {
			return false, err
		}
		change(state)
		if err := f.queue.PutState(ctx, state); !errors.Is(err, messages.ErrConflict) {
			return true, err
		}
	}
}
