package worker

import (
	"context"
	"errors"
	"time"

	"qfleet/integrations"
	"qfleet/internal/plan"
	"qfleet/messages"
)

// errLater asks for the item to be offered again in a moment.
var errLater = errors.New("not now")

// handle sees one item through. It acknowledges last, so that a crash at any
// point has the item delivered again.
func (w *Worker) handle(ctx context.Context, d *messages.Delivery) {
	err := w.visit(ctx, d)
	interrupted := ctx.Err() != nil
	ctx = context.WithoutCancel(ctx)
	if errors.Is(err, errLater) || errors.Is(err, messages.ErrConflict) {
		err = w.cfg.Queue.Defer(ctx, d.Item)
	}
	switch {
	case err == nil:
		d.Ack()
	case errors.Is(err, errLeaseLost):
		// A late write of ours may have undone the next holder's work. And a
		// late acknowledgement would take the item from that holder.
		w.cfg.Log.Warn("lost the lease; the target will run again", "target", d.Target.String())
		redo := messages.Item{Target: d.Target, Lane: messages.High, Force: true}
		if err := insist(ctx, d.Lease, func() error { return w.cfg.Queue.Publish(ctx, redo) }); err != nil {
			w.cfg.Log.Error("cannot ask for the target to run again; the next resync will", "target", d.Target.String(), "error", err)
		}
	case interrupted:
		d.Return()
	default:
		w.cfg.Log.Error("cannot work on the item; it will come again", "target", d.Target.String(), "error", err)
	}
}

func (w *Worker) visit(ctx context.Context, d *messages.Delivery) error {
	q := w.cfg.Queue
	if once := w.cfg.Once; once != nil && (!d.Force || !once.Match(d.Target)) {
		return nil
	}
	if d.Survey {
		return w.survey(ctx, d)
	}
	// The state is read first, so that taking the lease fails if another
	// worker has acted on a newer spec than the one read next.
	state, err := w.stateAfterResync(ctx, d)
	if err != nil {
		return err
	}
	if state.Held(time.Now()) && (!w.cfg.Sole || state.Lease.Worker == w.id) {
		return errLater
	}
	stored, err := q.Spec(ctx, d.Target)
	switch {
	case errors.Is(err, messages.ErrNoBlob):
		return errLater
	case err != nil:
		return err
	case stored == nil && state.Revision != 0:
		return q.DeleteState(ctx, state)
	case stored == nil:
		return nil
	case stored.Revision < max(d.Spec, state.Spec):
		return errLater
	}

	var pauses messages.Pauses
	if w.cfg.Once == nil {
		if pauses, err = q.Pauses(ctx); err != nil {
			return err
		}
	}
	parts, changed := w.decide(state, stored, d.Item, pauses, time.Now())
	if len(parts) == 0 {
		// This also renews a timer that fired early by our clock.
		if err := q.SetTimer(ctx, state); err != nil || !changed {
			return err
		}
		return q.PutState(ctx, state)
	}

	defer w.watchdog.Watch("the run of "+d.Target.String(), time.Duration(len(parts))*(w.cfg.StepTimeout+abandonAfter)+3*d.Lease+time.Minute)()
	memos, owed := integrations.Memos{}, map[string]uint64{}
	for name, step := range state.Steps {
		memos[name] = integrations.Memo{Text: step.Memo, Replayed: step.Replayed, Forced: d.Force, Rewrite: step.Rewrite, Findings: step.Findings}
		owed[name] = step.Owed
	}
	lease, err := takeLease(ctx, q, state, w.id, d)
	if err != nil {
		return err
	}
	report := w.run(lease.hold(ctx), stored.Spec, parts, memos, owed, d.Lane)
	lease.stopRenewing()

	ctx = context.WithoutCancel(ctx)
	if err := w.wake(ctx, d.Lease, report.wakes); err != nil {
		return err
	}
	if err := lease.release(ctx, func(s *messages.State) { w.settle(s, &report, time.Now()) }); err != nil {
		return err
	}
	if err := w.wake(ctx, d.Lease, report.followers); err != nil {
		w.cfg.Log.Warn("cannot wake the steps that follow this one; they will look by themselves", "target", d.Target.String(), "error", err)
	}
	w.publish(report)
	w.parked.note(report)
	return nil
}

// A resync of one target mostly ends well within this, and a deferral takes longer.
const resyncPatience = 250 * time.Millisecond

// stateAfterResync reads the state. For a change, it gives a resync that holds
// the target a moment to end.
func (w *Worker) stateAfterResync(ctx context.Context, d *messages.Delivery) (*messages.State, error) {
	for start := time.Now(); ; {
		state, err := w.cfg.Queue.State(ctx, d.Target)
		if err != nil || d.Lane != messages.High || state.Lane != messages.Low || !state.Held(time.Now()) || time.Since(start) > resyncPatience {
			return state, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (w *Worker) wake(ctx context.Context, patience time.Duration, wakes []plan.Wake) error {
	for _, wake := range wakes {
		// Without a spec there may be no consumer, and the item would stay for ever.
		err := insist(ctx, patience/3, func() error {
			if stored, err := w.cfg.Queue.Spec(ctx, wake.Target); stored == nil || err != nil {
				return err
			}
			item := messages.Item{Target: wake.Target, Lane: messages.High, Force: true, Integration: wake.Integration}
			if wake.Step != "" {
				item.Steps = []string{wake.Step}
			}
			return w.cfg.Queue.Publish(ctx, item)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
