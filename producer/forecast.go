package producer

import (
	"context"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// forecast holds all of a bundle's critical deletions if its specs show too many. It
// must come before any of them is stored.
func (l *leader) forecast(ctx context.Context, changed []*spec.Spec, previous map[spec.Target]*spec.Spec, before messages.Bundle) error {
	count := 0
	for _, s := range changed {
		count += s.Drops(previous[s.Target])
	}
	if count == 0 {
		return nil
	}
	tooMany := !l.bundle.Budget.Allows(true, count)
	if !tooMany && !before.Stored {
		// These may be the rest of what a producer that died had begun to store.
		unfinished, err := l.Queue.Ledger(ctx, before.Number)
		if err != nil {
			return err
		}
		tooMany = unfinished.Foreseen && !unfinished.Approved
	}
	if !tooMany {
		return nil
	}
	ledger, err := l.Queue.ChangeLedger(ctx, l.bundle.Number, func(ledger *messages.Ledger) bool {
		ledger.Foreseen = true
		return true
	})
	if err == nil && !ledger.Approved && !l.quiet {
		l.Log.Warn("too many critical deletions; all are held", "commit", l.bundle.Commit, "deletions", count, "budget", l.bundle.Budget.Critical)
	}
	return err
}

// forgetLedgers keeps the ledgers of remembered bundles, and any that a step is still charged to.
func (l *leader) forgetLedgers(ctx context.Context, states map[spec.Target]*messages.State, newest uint64) error {
	if newest <= messages.PastKept {
		return nil
	}
	charged := map[uint64]bool{}
	for _, state := range states {
		for _, step := range state.Steps {
			charged[step.Owed] = true
		}
	}
	return l.Queue.ForgetLedgers(ctx, func(bundle uint64) bool { return charged[bundle] || bundle+messages.PastKept >= newest })
}
