// Package lifecycle is the state machine of a step. It alone changes a step's state:
// the worker calls Start and Finish around a run, an operator's commands call Replay
// and Discard, and the sweep asks Behind. It reads no clock and does no I/O.
//
// docs/architecture.md has the picture of the phases.
package lifecycle

import (
	"time"

	"qfleet/internal/core/reason"
	"qfleet/messages"
)

// Policy is what differs between workers.
type Policy struct {
	// MaxAttempts is how often a step may fail before it is a dead letter.
	MaxAttempts int
	// RetryBase is the wait after a first failure. It doubles with each further one.
	RetryBase time.Duration
	// Once runs forced steps only, all together, and at once even after a worker's death.
	Once bool
	// DryRun records actions as planned, and not as performed.
	DryRun bool
	// Jitter varies each wait, so that steps that failed together do not return together.
	Jitter func(time.Duration) time.Duration
}

const (
	longestBackoff = 5 * time.Minute
	shortestLook   = time.Second
	longestLook    = time.Minute
)

// backoff is the wait after so many failed attempts.
func (p Policy) backoff(tries int) time.Duration {
	wait := p.RetryBase
	for ; tries > 1 && wait < longestBackoff; tries-- {
		wait *= 2
	}
	return p.Jitter(min(wait, longestBackoff))
}

// nextLook has a step look again after half as long as it has been in its phase.
func (p Policy) nextLook(step *messages.Step, now time.Time) time.Time {
	wait := now.Sub(step.Entered) / 2
	wait = min(max(wait, shortestLook), longestLook)
	return now.Add(p.Jitter(wait))
}

// why is a step's message with its code.
type why struct {
	message   string
	code      reason.Code
	blockedOn []reason.Blocker
}

// enter puts a step into a phase. It may be there already.
func enter(step *messages.Step, phase messages.Phase, why why, now time.Time) {
	if step.Phase != phase {
		step.Entered = now
		step.Discarded = false
	}
	step.Phase = phase
	step.Reason = why.message
	step.Code = why.code
	step.BlockedOn = why.blockedOn
	step.Prospect = messages.ProspectOf(why.code)
}

// refundAttempt takes back the attempt that Start counted.
func refundAttempt(step *messages.Step) { step.Tries = max(0, step.Tries-1) }

func isDue(step *messages.Step, now time.Time) bool {
	return !step.Due.IsZero() && !step.Due.After(now)
}
