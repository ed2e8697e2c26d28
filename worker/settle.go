package worker

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"qfleet/internal/core/fault"
	"qfleet/messages"
)

const (
	longestBackoff = 5 * time.Minute
	longestLook    = time.Minute
	recentActions  = 20
	mostPlanned    = 200
)

// settle writes the outcome of each step into the state, and the phase that
// follows from it into the report. No other place turns one into the other.
func (w *Worker) settle(state *messages.State, report *Report, now time.Time) {
	report.followers = nil
	for i := range report.Steps {
		result := &report.Steps[i]
		step := state.Steps[result.Step]
		step.Running, step.Suspect, step.Basis = false, false, result.basis
		// A discarded letter stays silent through a try that takes several runs.
		silent := step.Discarded && (result.prospect == fault.Progressing || step.Prospect == fault.Progressing) && result.Class != fault.None
		before := *step
		// A run that fails early has not learnt whether its deletions are still held.
		if step.Owed = cmp.Or(result.owed, step.Owed); result.hold != nil || result.Class <= fault.Waiting && !result.Interrupted {
			step.Hold = result.hold
		}
		if result.afresh && !result.Interrupted {
			step.Phase, step.Entered, step.Tries, step.Discarded, silent = messages.Pending, now, 1, false, false
		}
		result.changed = step.Reason != result.Reason || !slices.Equal(step.Notes, result.Notes)
		switch {
		case result.Interrupted:
			step.Tries, step.Due = max(0, step.Tries-1), now
		case result.Class == fault.None:
			// The later steps may have found their work done in what this one
			// waited to see the end of, such as a namespace being deleted.
			if step.Phase == messages.Waiting && len(result.Actions) > 0 && !w.cfg.DryRun {
				for _, name := range result.later {
					state.Steps[name].Due = now
				}
			}
			enter(step, messages.Done, "", now)
			step.Tries, step.Due = 0, result.again
			result.Applied, step.Applied, step.Owed = step.Applied < step.Bundle.Number, step.Bundle.Number, 0
			if result.Applied {
				step.Landings = append(step.Landings[max(0, len(step.Landings)-messages.LandingsKept+1):], messages.Landing{Bundle: step.Applied, At: now.UnixMilli()})
			}
		case result.Class == fault.Unreachable && step.Phase == messages.Dead:
			step.Tries-- // The try that a dead letter was given has shown nothing.
		case result.Class == fault.Unreachable:
			postpone(step, messages.Parked, result, now)
		case result.Class == fault.Waiting:
			postpone(step, messages.Waiting, result, now)
		default:
			w.fail(step, result.Reason, result.Class == fault.Permanent, now)
			if result.waits && step.Phase == messages.Dead {
				if before.Phase == messages.Dead && !result.afresh {
					step.Tries-- // A look is no attempt.
				}
				step.Due = nextLook(step, now) // Its sound objects are still to be applied.
			}
			// A timer such as a role's expiry holds whatever else has failed.
			if !result.again.IsZero() && (step.Due.IsZero() || result.again.Before(step.Due)) {
				step.Due = result.again
			}
		}
		if !result.Interrupted {
			step.Notes, step.Ran = result.Notes, now
			step.Rewrite = step.Rewrite && step.Phase != messages.Done && step.Phase != messages.Dead
			step.Prospect, step.Discarded, step.Replayed = "", step.Discarded || silent, step.Replayed && !result.replayed
			if step.Phase == messages.Waiting {
				step.Prospect = result.prospect
			}
		}
		step.Findings = result.findings
		if result.memo != nil {
			step.Memo = result.memo
		}
		if step.Phase != before.Phase || !bytes.Equal(step.Memo, before.Memo) {
			report.followers = append(report.followers, result.followers...)
		}
		if result.counts != nil || result.Class == fault.None {
			step.Counts = result.counts
		}
		result.Phase, result.Tries, result.Due, result.discarded = step.Phase, step.Tries, step.Due, step.Discarded
		if w.cfg.DryRun {
			step.Planned = result.Actions[:min(len(result.Actions), mostPlanned)]
			continue
		}
		for _, action := range result.Actions {
			state.Recent = append(state.Recent, messages.Performed{Summary: action, Step: result.Step, Commit: step.Bundle.Commit, At: now})
		}
	}
	state.Recent = state.Recent[max(0, len(state.Recent)-recentActions):]
}

func enter(step *messages.Step, phase messages.Phase, reason string, now time.Time) {
	if step.Phase != phase {
		step.Entered, step.Discarded = now, false
	}
	step.Phase, step.Reason = phase, reason
}

// postpone looks again at no cost: unless the step named a time, after half as
// long as it has waited so far.
func postpone(step *messages.Step, phase messages.Phase, result *StepReport, now time.Time) {
	enter(step, phase, result.Reason, now)
	step.Tries, step.Due = max(0, step.Tries-1), result.again
	if look := nextLook(step, now); !result.timed && (step.Due.IsZero() || look.Before(step.Due)) {
		step.Due = look
	}
}

func nextLook(step *messages.Step, now time.Time) time.Time {
	return now.Add(jitter(min(max(now.Sub(step.Entered)/2, time.Second), longestLook)))
}

func (w *Worker) fail(step *messages.Step, reason string, hopeless bool, now time.Time) {
	if hopeless || step.Phase == messages.Dead || step.Tries >= w.cfg.MaxAttempts {
		enter(step, messages.Dead, reason, now)
		step.Due = time.Time{}
		return
	}
	enter(step, messages.Retrying, reason, now)
	step.Due = now.Add(w.backoff(step.Tries))
}

func (w *Worker) backoff(tries int) time.Duration {
	wait := w.cfg.RetryBase
	for ; tries > 1 && wait < longestBackoff; tries-- {
		wait *= 2
	}
	return jitter(min(wait, longestBackoff))
}

func jitter(d time.Duration) time.Duration { return d/2 + rand.N(d) }
