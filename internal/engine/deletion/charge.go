package deletion

import (
	"cmp"
	"slices"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Ledgers returns the ledger of a bundle.
type Ledgers func(bundle uint64) (messages.Ledger, error)

// ChargedBundle returns the bundle whose budget a step's deletions count against.
//
// That is the one that the step is charged to already, so that a later commit cannot reset
// the count. A step that is up to date has none (zero): no commit asked for its deletions,
// and they count against the newest bundle.
func ChargedBundle(part *spec.Part, charged, newest uint64, requests []Request, ledgers Ledgers) (uint64, error) {
	charged, err := skipApproved(part, cmp.Or(charged, newest), ledgers)
	if err != nil {
		return charged, err
	}
	if !slices.ContainsFunc(requests, func(r Request) bool { return r.Critical }) {
		return charged, nil
	}
	return firstHeldAsAWhole(part, charged, ledgers)
}

// skipApproved keeps an approval to what the operator could see. If bundle 7 was approved
// and bundle 9 then changed this step, its deletions are charged to 9, which may hold them again.
func skipApproved(part *spec.Part, charged uint64, ledgers Ledgers) (uint64, error) {
	for charged < part.Since.Number {
		ledger, err := ledgers(charged)
		if err != nil {
			return charged, err
		}
		covered := max(ledger.Covers, charged)
		if !ledger.Approved || part.Since.Number <= covered {
			break
		}
		charged = part.OldestAfter(covered)
	}
	return charged, nil
}

// firstHeldAsAWhole keeps a step that lags from slipping a later bundle's critical deletions
// through an earlier bundle's budget, when the forecast has held all of the later one's.
func firstHeldAsAWhole(part *spec.Part, charged uint64, ledgers Ledgers) (uint64, error) {
	for _, number := range slices.Concat([]uint64{charged}, part.Earlier, []uint64{part.Since.Number}) {
		if number < charged {
			continue
		}
		ledger, err := ledgers(number)
		if err != nil {
			return charged, err
		}
		if isHeldAsAWhole(ledger) {
			return number, nil
		}
	}
	return charged, nil
}

func isHeldAsAWhole(ledger messages.Ledger) bool { return ledger.Foreseen && !ledger.Approved }

// Needed returns a test of whether a bundle's ledger must be kept: the bundle is still
// remembered, or a step is charged to it.
func Needed(newest uint64, states map[spec.Target]*messages.State) func(bundle uint64) bool {
	charged := map[uint64]bool{}
	for _, state := range states {
		for _, step := range state.Steps {
			charged[step.Owed] = true
		}
	}
	return func(bundle uint64) bool { return charged[bundle] || bundle+messages.PastKept >= newest }
}
