package lifecycle

import (
	"time"

	"qfleet/messages"
)

// TimerGrace is how late a timer may be before a sweep takes it for lost.
const TimerGrace = 5 * time.Second

// Behind reports whether a target has work for which its item may have been lost, and in
// which lane. The state may be nil. A timer counts as lost if it was due before lostBefore.
func Behind(stored *messages.StoredSpec, state *messages.State, pauses messages.Pauses, now, lostBefore time.Time) (_ messages.Lane, behind bool) {
	if state == nil || state.Spec < stored.Revision {
		return messages.High, true
	}
	orphaned := state.Lease != nil && !state.Held(now)
	if orphaned || wasResumed(stored, state, pauses) {
		return messages.High, true
	}
	if state.Lease != nil {
		return "", false // Its worker sets the next timer.
	}
	due := state.Due()
	return state.Lane, !due.IsZero() && due.Before(lostBefore)
}

// wasResumed reports whether a step still waits for the end of a pause that is over.
func wasResumed(stored *messages.StoredSpec, state *messages.State, pauses messages.Pauses) bool {
	for i := range stored.Parts {
		part := &stored.Parts[i]
		step := state.Of(part)
		if step != nil && step.Paused && pauses.Covering(stored.Target, part.Integration) == nil {
			return true
		}
	}
	return false
}
