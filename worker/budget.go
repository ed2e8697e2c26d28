package worker

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"qfleet/internal/core/budget"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/engine/deletion"
	"qfleet/internal/plan"
	"qfleet/messages"
)

// An approval enqueues the steps that it releases. They look this often in case that is lost.
const approvalLook = 10 * time.Minute

// account puts one step's deletions to the ledgers, in one run. Package deletion has the rules.
type account struct {
	queue  *messages.Queue
	target spec.Target
	part   *spec.Part
	// charged is the step's charged bundle, or 0 if it has none.
	charged uint64
	// hold is nil if nothing is held.
	hold *messages.Hold
	// once says that nobody can approve.
	once bool
}

// reserve implements plan.Plan.Reserve.
func (a *account) reserve(ctx context.Context, deletions []plan.Action) (held []bool, _ error) {
	requests := make([]deletion.Request, len(deletions))
	for i, d := range deletions {
		requests[i] = deletion.Request{Charge: *d.Charge, Name: d.Kind + "/" + d.Name}
	}
	newest, err := a.queue.Bundle(ctx)
	if err != nil {
		return nil, err
	}
	ledgers := func(bundle uint64) (messages.Ledger, error) { return a.queue.Ledger(ctx, bundle) }
	a.charged, err = deletion.ChargedBundle(a.part, a.charged, newest.Number, requests, ledgers)
	if err != nil {
		return nil, err
	}
	limits := *cmp.Or(newest.Budget, &budget.Default)
	ledger, err := a.queue.ChangeLedger(ctx, a.charged, func(l *messages.Ledger) (changed bool) {
		held, changed = deletion.Admit(l, limits, a.target, requests)
		return changed
	})
	if err != nil {
		return nil, fmt.Errorf("the deletion budget: %w", err)
	}
	a.hold = deletion.HoldOf(ledger, requests, held)
	if a.hold == nil {
		return held, nil
	}
	return held, a.awaitApproval()
}

func (a *account) awaitApproval() error {
	what := a.hold.First[0]
	if a.hold.Count > 1 {
		what += fmt.Sprintf(" and %d more", a.hold.Count-1)
	}
	remedy := fmt.Sprintf("qfleet approve --commit %.12s", a.hold.Commit)
	if a.once {
		remedy = "--allow-deletions"
	}
	return fault.AwaitApprovalf(time.Now().Add(jitter(approvalLook)),
		"deleting %s is held, as commit %.12s is over the deletion budget; '%s' releases it", what, a.hold.Commit, remedy)
}

// approvedMeanwhile returns the steps whose hold was approved while they ran. It must be
// called after the state is stored: an approval writes the ledger and then reads the
// states, so one of the two sees the other.
func (w *Worker) approvedMeanwhile(ctx context.Context, report Report) ([]plan.Wake, error) {
	var approved []plan.Wake
	for _, step := range report.Steps {
		if step.result.Hold == nil {
			continue
		}
		ledger, err := w.cfg.Queue.Ledger(ctx, step.result.Hold.Bundle)
		if err != nil {
			return nil, err
		}
		if ledger.Approved {
			approved = append(approved, plan.Wake{Target: report.Target, Integration: step.Integration, Step: step.Step})
		}
	}
	return approved, nil
}
