package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"qfleet/internal/core/budget"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
	"qfleet/messages"
)

const (
	// An approval wakes what it releases. This is in case that is lost.
	holdLook  = 10 * time.Minute
	mostNamed = 10
)

// account is one step's dealings with the deletion budget, in one run.
type account struct {
	queue  *messages.Queue
	target spec.Target
	part   *spec.Part
	// owed is the step's oldest unsettled bundle, or 0 if it has none.
	owed uint64
	// hold is nil if nothing is held.
	hold *messages.Hold
	// once says that nobody can approve.
	once bool
}

// reserve implements plan.Plan.Reserve.
func (a *account) reserve(ctx context.Context, deletions []plan.Action) (held []bool, _ error) {
	newest, err := a.queue.Bundle(ctx)
	if err != nil {
		return nil, err
	}
	// No commit asked for these. They stay with this bundle until the step is done.
	a.owed = cmp.Or(a.owed, newest.Number)
	if err := a.passApproved(ctx); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(deletions, func(d plan.Action) bool { return d.Charge.Critical }) {
		if err := a.findForeseen(ctx); err != nil {
			return nil, err
		}
	}
	limits := *cmp.Or(newest.Budget, &budget.Default)
	ledger, err := a.queue.ChangeLedger(ctx, a.owed, func(l *messages.Ledger) (changed bool) {
		held = make([]bool, len(deletions))
		for i, d := range deletions {
			places, id := &l.Objects, spec.Sum([]byte(a.target.String() + " " + d.Charge.ID))[:16]
			if d.Charge.Critical {
				places = &l.Critical
			}
			switch {
			case l.Approved || limits.Of(d.Charge.Critical) < 0 || slices.Contains(*places, id):
			case d.Charge.Critical && l.Foreseen || !limits.Allows(d.Charge.Critical, len(*places)+1):
				held[i] = true
			default:
				*places, changed = append(*places, id), true
			}
		}
		return changed
	})
	if err != nil {
		return nil, fmt.Errorf("the deletion budget: %w", err)
	}
	return held, a.note(ledger, deletions, held)
}

// passApproved moves the charge on if the step has changed since its bundle was
// approved, as nobody has seen what that change deletes.
func (a *account) passApproved(ctx context.Context) error {
	for a.owed < a.part.Since.Number {
		l, err := a.queue.Ledger(ctx, a.owed)
		covered := max(l.Covers, a.owed)
		if err != nil || !l.Approved || a.part.Since.Number <= covered {
			return err
		}
		a.owed = a.part.OldestAfter(covered)
	}
	return nil
}

// findForeseen moves the charge to a later bundle of the step that is held as a whole.
func (a *account) findForeseen(ctx context.Context) error {
	for _, number := range slices.Concat([]uint64{a.owed}, a.part.Earlier, []uint64{a.part.Since.Number}) {
		if number < a.owed {
			continue
		}
		if l, err := a.queue.Ledger(ctx, number); err != nil || l.Foreseen && !l.Approved {
			a.owed = number
			return err
		}
	}
	return nil
}

// note returns the wait for the deletions that are held, if any are.
func (a *account) note(l messages.Ledger, deletions []plan.Action, held []bool) error {
	hold := messages.Hold{Bundle: l.Bundle, Commit: l.Commit}
	for i, d := range deletions {
		if !held[i] {
			continue
		}
		if hold.Count, hold.Critical = hold.Count+1, hold.Critical || d.Charge.Critical; hold.Count <= mostNamed {
			hold.First = append(hold.First, d.Kind+"/"+d.Name)
		}
	}
	if hold.Count == 0 {
		return nil
	}
	a.hold = &hold
	what, remedy := hold.First[0], fmt.Sprintf("qfleet approve --commit %.12s", l.Commit)
	if hold.Count > 1 {
		what += fmt.Sprintf(" and %d more", hold.Count-1)
	}
	if a.once {
		remedy = "--allow-deletions"
	}
	return fault.BlockedUntilf(time.Now().Add(jitter(holdLook)), "deleting %s is held, as commit %.12s is over the deletion budget; '%s' releases it", what, l.Commit, remedy)
}
