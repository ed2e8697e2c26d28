package worker

import (
	"context"
	"errors"
	"time"

	"qfleet/internal/engine/lifecycle"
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
	case isOwnRecordUnreadable(err, d):
		w.skip(d, err)
	case errors.Is(err, errLeaseLost):
		w.runAgain(ctx, d)
	case interrupted:
		d.Return()
	default:
		w.cfg.Log.Error("cannot work on the item; it will come again", "target", d.Target.String(), "error", err)
	}
}

func isOwnRecordUnreadable(err error, d *messages.Delivery) bool {
	record, ok := errors.AsType[*messages.Unreadable](err)
	return ok && record.Of(d.Target)
}

// skip drops an item that would fail at each delivery, and take one of the cluster's few
// places for ever. The sweep enqueues the target once its records can be read.
func (w *Worker) skip(d *messages.Delivery, err error) {
	w.cfg.Log.Error("skipping a target whose record cannot be read", "target", d.Target.String(), "error", err)
	if w.cfg.Observe != nil {
		w.cfg.Observe(Report{Target: d.Target, Skipped: err.Error()})
	}
	d.Ack()
}

// runAgain follows a lost lease: a late write of ours may have undone the next worker's
// work. The item is not acknowledged, as that would take it from that worker.
func (w *Worker) runAgain(ctx context.Context, d *messages.Delivery) {
	w.cfg.Log.Warn("lost the lease; the target will run again", "target", d.Target.String())
	item := messages.Item{Target: d.Target, Lane: messages.High, Force: true}
	err := retry(ctx, d.Lease, func() error { return w.cfg.Queue.Publish(ctx, item) })
	if err != nil {
		w.cfg.Log.Error("cannot ask for the target to run again; the next resync will", "target", d.Target.String(), "error", err)
	}
}

// visit reads a target's records, has the lifecycle decide, and runs what it picks.
func (w *Worker) visit(ctx context.Context, d *messages.Delivery) error {
	q := w.cfg.Queue
	if !w.accepts(d.Item) {
		return nil
	}
	if d.Survey {
		return w.checkDrift(ctx, d)
	}
	// The state is read first, so that taking the lease fails if another
	// worker has acted on a newer spec than the one read next.
	state, err := w.stateAfterResync(ctx, d)
	if err != nil {
		return err
	}
	if w.mustWaitForLease(state) {
		return errLater
	}
	stored, err := w.specFor(ctx, d, state)
	if err != nil {
		return err
	}
	if stored == nil {
		return w.forget(ctx, state)
	}
	visit := lifecycle.Visit{Item: d.Item, Spec: stored}
	if !w.policy.Once {
		if visit.Pauses, err = q.Pauses(ctx); err != nil {
			return err
		}
	}

	if state.Lease != nil {
		w.cfg.Log.Warn("taking over from a worker that went silent", "target", state.Target.String(), "worker", state.Lease.Worker)
	}
	decision := w.policy.Start(state, visit, time.Now())
	if len(decision.Run) > 0 {
		return w.reconcile(ctx, d, state, newJob(stored.Spec, decision.Run, state, d.Item))
	}
	// This also renews a timer that fired early by our clock.
	if err := q.SetTimer(ctx, state); err != nil {
		return err
	}
	if !decision.Changed {
		return nil
	}
	return q.PutState(ctx, state)
}

func (w *Worker) accepts(item messages.Item) bool {
	if w.cfg.Once == nil {
		return true
	}
	return item.Force && w.cfg.Once.Match(item.Target)
}

func (w *Worker) mustWaitForLease(state *messages.State) bool {
	if !state.Held(time.Now()) {
		return false
	}
	// A sole worker knows that any other is dead.
	return !w.cfg.Sole || state.Lease.Worker == w.id
}

// specFor reads the target's spec, which is nil if it has left the bundle. One that
// is older than the item or the state says is a stale read.
func (w *Worker) specFor(ctx context.Context, d *messages.Delivery, state *messages.State) (*messages.StoredSpec, error) {
	stored, err := w.cfg.Queue.Spec(ctx, d.Target)
	if errors.Is(err, messages.ErrNoBlob) && !isOwnRecordUnreadable(err, d) {
		return nil, errLater
	}
	if err != nil {
		return nil, err
	}
	if stored != nil && stored.Revision < max(d.Spec, state.Spec) {
		return nil, errLater
	}
	return stored, nil
}

func (w *Worker) forget(ctx context.Context, state *messages.State) error {
	if state.Revision == 0 {
		return nil
	}
	return w.cfg.Queue.DeleteState(ctx, state)
}

// reconcile runs a job under the target's lease, and records its results.
func (w *Worker) reconcile(ctx context.Context, d *messages.Delivery, state *messages.State, j *job) error {
	longest := time.Duration(len(j.parts))*(w.cfg.StepTimeout+abandonAfter) + 3*d.Lease + time.Minute
	defer w.watchdog.Watch("the run of "+d.Target.String(), longest)()

	lease, err := takeLease(ctx, w.cfg.Queue, state, w.id, d)
	if err != nil {
		return err
	}
	report := w.run(lease.keep(ctx), j)
	lease.stopRenewing()

	ctx = context.WithoutCancel(ctx)
	if err := w.enqueue(ctx, d.Lease, report.beforeCommit); err != nil {
		return err
	}
	err = lease.release(ctx, func(state *messages.State) { report.record(w.policy, state, time.Now()) })
	if err != nil {
		return err
	}
	if err := w.enqueueAfterCommit(ctx, d.Lease, report); err != nil {
		w.cfg.Log.Warn("cannot wake the steps that follow this one; they will look by themselves", "target", d.Target.String(), "error", err)
	}
	w.publish(report)
	w.unreachable.note(report)
	return nil
}

// A resync of one target mostly ends well within this, and a deferral takes longer.
const resyncPatience = 250 * time.Millisecond

// stateAfterResync reads the state. For a change, it gives a resync that has
// the target's lease a moment to end.
func (w *Worker) stateAfterResync(ctx context.Context, d *messages.Delivery) (*messages.State, error) {
	deadline := time.Now().Add(resyncPatience)
	for {
		state, err := w.cfg.Queue.State(ctx, d.Target)
		if err != nil {
			return nil, err
		}
		resyncing := state.Lane == messages.Low && state.Held(time.Now())
		if d.Lane != messages.High || !resyncing || time.Now().After(deadline) {
			return state, nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// enqueueAfterCommit enqueues the steps that must first be able to read this run's state.
func (w *Worker) enqueueAfterCommit(ctx context.Context, patience time.Duration, report Report) error {
	approved, err := w.approvedMeanwhile(ctx, report)
	steps := append(report.afterCommit(), approved...)
	return errors.Join(err, w.enqueue(ctx, patience, steps))
}

func (w *Worker) enqueue(ctx context.Context, patience time.Duration, steps []plan.Wake) error {
	for _, step := range steps {
		err := retry(ctx, patience/3, func() error { return w.enqueueOne(ctx, step) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Worker) enqueueOne(ctx context.Context, step plan.Wake) error {
	stored, err := w.cfg.Queue.Spec(ctx, step.Target)
	if _, unreadable := errors.AsType[*messages.Unreadable](err); unreadable {
		return nil // It runs when its spec is written anew, and must not fail this target.
	}
	if err != nil {
		return err
	}
	if stored == nil {
		return nil // There may be no consumer, and the item would stay for ever.
	}
	item := messages.Item{Target: step.Target, Lane: messages.High, Force: true, Integration: step.Integration}
	if step.Step != "" {
		item.Steps = []string{step.Step}
	}
	return w.cfg.Queue.Publish(ctx, item)
}
