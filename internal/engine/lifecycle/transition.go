package lifecycle

import (
	"time"

	"qfleet/internal/core/fault"
	"qfleet/messages"
)

// Transition names what the end of a run does to a step.
type Transition string

// The transitions. Only Retry and GiveUp use up an attempt.
const (
	// Succeed makes the step done, and its bundle applied.
	Succeed Transition = "succeed"
	// Wait has it look again.
	Wait Transition = "wait"
	// Park has it wait for its cluster.
	Park Transition = "park"
	// Retry has it run again after a backoff.
	Retry Transition = "retry"
	// GiveUp makes it a dead letter.
	GiveUp Transition = "give up"
	// StayDead leaves a dead letter as it is: its cluster was down, so the run showed nothing.
	StayDead Transition = "stay dead"
	// Interrupt has it run again at once: the worker stopped or lost its lease.
	Interrupt Transition = "interrupt"
)

func (p Policy) transitionOf(step *messages.Step, r *Result) Transition {
	if r.Interrupted {
		return Interrupt
	}
	switch r.Advice.Class {
	case fault.None:
		return Succeed
	case fault.Waiting:
		return Wait
	case fault.Unreachable:
		if step.Phase == messages.Dead {
			return StayDead
		}
		return Park
	case fault.Retryable, fault.DependencyNotReady:
		if p.hasAttemptsLeft(step) {
			return Retry
		}
	case fault.Permanent:
	}
	return GiveUp
}

// hasAttemptsLeft is false of a dead letter: a resync gives it one try, and only a replay more.
func (p Policy) hasAttemptsLeft(step *messages.Step) bool {
	return step.Phase != messages.Dead && step.Tries < p.MaxAttempts
}

func (p Policy) apply(t Transition, step *messages.Step, r *Result, now time.Time) {
	switch t {
	case Succeed:
		succeed(step, r, now)
	case Wait:
		p.postpone(step, messages.Waiting, r, now)
	case Park:
		p.postpone(step, messages.Parked, r, now)
	case Retry:
		p.retry(step, r.why(), now)
		step.Due = fault.Earliest(step.Due, r.timer())
	case GiveUp:
		p.deadLetter(step, r, now)
	case StayDead:
		refundAttempt(step)
	case Interrupt:
		refundAttempt(step)
		step.Due = now
	}
}

func succeed(step *messages.Step, r *Result, now time.Time) {
	enter(step, messages.Done, why{}, now)
	step.Tries = 0
	step.Due = r.timer()
	step.Owed = 0
	if step.Applied < step.Bundle.Number {
		landing := messages.Landing{Bundle: step.Bundle.Number, At: now.UnixMilli()}
		step.Landings = last(append(step.Landings, landing), messages.LandingsKept)
	}
	step.Applied = step.Bundle.Number
}

// postpone looks again at the time that the error names, and else ever less often.
func (p Policy) postpone(step *messages.Step, phase messages.Phase, r *Result, now time.Time) {
	enter(step, phase, r.why(), now)
	refundAttempt(step)
	step.Due = r.timer()
	if r.Advice.At.IsZero() {
		step.Due = fault.Earliest(step.Due, p.nextLook(step, now))
	}
}

func (p Policy) retry(step *messages.Step, why why, now time.Time) {
	enter(step, messages.Retrying, why, now)
	step.Due = now.Add(p.backoff(step.Tries))
}

func giveUp(step *messages.Step, why why, now time.Time) {
	enter(step, messages.Dead, why, now)
	step.Due = time.Time{}
}

// deadLetter gives up, but keeps the timers that the step still needs.
func (p Policy) deadLetter(step *messages.Step, r *Result, now time.Time) {
	wasDead := step.Phase == messages.Dead
	giveUp(step, r.why(), now)
	// If one of its errors is a wait, the step still has sound objects to apply.
	if r.Advice.Waits {
		step.Due = p.nextLook(step, now)
		if wasDead {
			refundAttempt(step)
		}
	}
	// A role must expire on time, whatever else has failed.
	step.Due = fault.Earliest(step.Due, r.timer())
}

func last[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }
