package lifecycle

import (
	"time"

	"qfleet/messages"
)

// DeadLetter names a dead letter as an operator saw it.
type DeadLetter struct {
	Step string
	// Commit keeps a command off a step that a later commit has changed meanwhile.
	Commit string
}

// Replay gives all their attempts again to the dead letters that are still so.
func Replay(state *messages.State, letters []DeadLetter, now time.Time) {
	for _, step := range stillDead(state, letters) {
		step.Phase = messages.Pending
		step.Entered = now
		step.Due = now
		step.Discarded = false
		step.Replayed = true
		step.Tries = 0
		if step.Running {
			step.Tries = 1
		}
	}
	commanded(state, now)
}

// Discard silences the dead letters that are still so.
func Discard(state *messages.State, letters []DeadLetter, now time.Time) {
	for _, step := range stillDead(state, letters) {
		step.Discarded = true
	}
	commanded(state, now)
}

func stillDead(state *messages.State, letters []DeadLetter) []*messages.Step {
	var dead []*messages.Step
	for _, letter := range letters {
		step := state.Steps[letter.Step]
		if step != nil && step.Phase == messages.Dead && step.Bundle.Commit == letter.Commit {
			dead = append(dead, step)
		}
	}
	return dead
}

// commanded readies a state to be stored by one who does not have its lease.
func commanded(state *messages.State, now time.Time) {
	state.Lane = messages.High
	if state.Lease != nil {
		state.Lease.Spent += max(0, now.Sub(state.Written))
	}
}
