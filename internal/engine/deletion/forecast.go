package deletion

import (
	"qfleet/internal/core/budget"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Forecast counts the critical deletions that a bundle's changed specs show.
func Forecast(changed []*spec.Spec, previous map[spec.Target]*spec.Spec) int {
	count := 0
	for _, s := range changed {
		count += s.Drops(previous[s.Target])
	}
	return count
}

// HoldsAll reports whether all of a bundle's critical deletions are to be held, given its
// forecast and the bundle before it.
func HoldsAll(forecast int, limits budget.Limits, before messages.Bundle, ledgers Ledgers) (bool, error) {
	if forecast == 0 {
		return false, nil
	}
	if !limits.Allows(true, forecast) {
		return true, nil
	}
	if before.Stored {
		return false, nil
	}
	// These few may be the rest of many, which a producer that died had begun to store.
	unfinished, err := ledgers(before.Number)
	return isHeldAsAWhole(unfinished), err
}
