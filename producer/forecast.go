package producer

import (
	"context"

	"qfleet/internal/core/spec"
	"qfleet/internal/engine/deletion"
	"qfleet/messages"
)

// forecast holds all of a bundle's critical deletions if its specs show too many. It
// must come before any of them is stored.
func (l *leader) forecast(ctx context.Context, changed []*spec.Spec, previous map[spec.Target]*spec.Spec, before messages.Bundle) error {
	count := deletion.Forecast(changed, previous)
	ledgers := func(bundle uint64) (messages.Ledger, error) { return l.Queue.Ledger(ctx, bundle) }
	holdAll, err := deletion.HoldsAll(count, *l.bundle.Budget, before, ledgers)
	if err != nil || !holdAll {
		return err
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
	return l.Queue.ForgetLedgers(ctx, deletion.Needed(newest, states))
}
