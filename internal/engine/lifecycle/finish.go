package lifecycle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"qfleet/internal/core/action"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/finding"
	"qfleet/internal/core/observed"
	"qfleet/internal/core/reason"
	"qfleet/messages"
)

const (
	recentActions = 20
	mostPlanned   = 200
)

// Result is what one run of one step came to. It is stored, so its texts must be redacted.
type Result struct {
	Step string
	// Advice and Message are those of the step's error. Both are zero after a success.
	Advice  fault.Advice
	Message string
	// Interrupted says that the run ended under the step, through no fault of its own.
	Interrupted bool
	// ResetAttempts says that the step found new work, to which its failures so far do not count.
	ResetAttempts bool
	// SawReplay says that the step was marked as replayed when the run began.
	SawReplay bool
	// Again is when the plan wants to run again though nothing changed. Zero means never.
	Again time.Time
	// Skipped names the steps that come after this one, and are not in the run.
	Skipped []string

	Actions  []action.Summary
	Notes    []string
	Findings finding.Records
	// Observed is nil unless a drift check may skip the step.
	Observed *observed.State
	// Counts and Checkpoint are nil to keep the last ones.
	Counts     map[string]action.Count
	Checkpoint json.RawMessage
	// ChargedBundle is zero to keep the last one.
	ChargedBundle uint64
	Hold          *messages.Hold
}

func (r *Result) why() why {
	return why{message: r.Message, code: r.Advice.Code, blockedOn: r.Advice.BlockedOn}
}

// timer is the earliest time that the plan or its error names. Zero if neither does.
func (r *Result) timer() time.Time { return fault.Earliest(r.Again, r.Advice.At) }

// Change says what Finish did to a step.
type Change struct {
	Transition Transition
	// Applied is set the first time that the step is done for its bundle.
	Applied bool
	// News is set if its message or notes differ from the last run's.
	News bool
	// Moved is set if its phase or checkpoint has changed, which other steps may wait for.
	Moved bool
}

// Finish records the result of a step that Start has marked as running.
func (p Policy) Finish(state *messages.State, r *Result, now time.Time) Change {
	step := state.Steps[r.Step]
	before := *step
	step.Running = false
	step.Suspect = false
	keepOutputs(step, r)
	if r.ResetAttempts && !r.Interrupted {
		resetAttempts(step, now)
	}

	transition := p.transitionOf(step, r)
	// Skipped steps may have found their work done in what this one waited to see the
	// end of, such as a namespace that was being deleted.
	if transition == Succeed && step.Phase == messages.Waiting && p.wrote(r) {
		for _, name := range r.Skipped {
			state.Steps[name].Due = now
		}
	}
	silent := staysDiscarded(step, r)
	p.apply(transition, step, r, now)
	if transition != Interrupt {
		step.Discarded = step.Discarded || silent
		closeRun(step, r, now)
	}
	p.recordActions(state, step, r, now)

	return Change{
		Transition: transition,
		Applied:    step.Applied > before.Applied,
		News:       before.Reason != r.Message || !slices.Equal(before.Notes, r.Notes),
		Moved:      step.Phase != before.Phase || !bytes.Equal(step.Memo, before.Memo),
	}
}

func (p Policy) wrote(r *Result) bool { return len(r.Actions) > 0 && !p.DryRun }

// keepOutputs stores what a run has learnt, however it ended.
func keepOutputs(step *messages.Step, r *Result) {
	step.Basis = r.Observed
	step.Findings = r.Findings
	step.Owed = cmp.Or(r.ChargedBundle, step.Owed)
	if r.Checkpoint != nil {
		step.Memo = r.Checkpoint
	}
	if r.Counts != nil || r.Advice.Class == fault.None {
		step.Counts = r.Counts
	}
	// A run that fails early has not learnt whether its deletions are still held.
	ranToItsEnd := r.Advice.Class <= fault.Waiting && !r.Interrupted
	if r.Hold != nil || ranToItsEnd {
		step.Hold = r.Hold
	}
}

// resetAttempts makes the run that has just ended the step's first.
func resetAttempts(step *messages.Step, now time.Time) {
	step.Phase = messages.Pending
	step.Entered = now
	step.Tries = 1
	step.Discarded = false
}

// staysDiscarded covers a resync's try of a discarded dead letter. If that try starts a
// Job, the step passes through Waiting, which clears Discarded. The flag is put back,
// or the alert would fire again when the Job fails.
func staysDiscarded(step *messages.Step, r *Result) bool {
	if !step.Discarded || r.Advice.Class == fault.None {
		return false
	}
	return r.Advice.Code == reason.InProgress || step.Code == reason.InProgress
}

// closeRun ends what lasts only until a run has come to its end.
func closeRun(step *messages.Step, r *Result, now time.Time) {
	step.Ran = now
	step.Notes = r.Notes
	if r.SawReplay {
		step.Replayed = false
	}
	if step.Phase == messages.Done || step.Phase == messages.Dead {
		step.Rewrite = false
	}
}

func (p Policy) recordActions(state *messages.State, step *messages.Step, r *Result, now time.Time) {
	if p.DryRun {
		step.Planned = r.Actions[:min(len(r.Actions), mostPlanned)]
		return
	}
	for _, summary := range last(r.Actions, recentActions) {
		performed := messages.Performed{Summary: summary, Step: r.Step, Commit: step.Bundle.Commit, At: now}
		state.Recent = append(state.Recent, performed)
	}
	state.Recent = last(state.Recent, recentActions)
}
