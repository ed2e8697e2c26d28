package worker

import (
	"time"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/engine/lifecycle"
	"qfleet/internal/plan"
	"qfleet/messages"
)

// Report tells of one run of a target. It has no secret in it.
type Report struct {
	Target spec.Target
	Steps  []StepReport
	// Skipped is why no step could run: the target's spec or state cannot be read. Empty if steps ran.
	Skipped string

	lane messages.Lane
	// beforeCommit is enqueued before the state is stored, so that no crash can lose it.
	beforeCommit []plan.Wake
}

// StepReport tells of one step of a run.
type StepReport struct {
	Step, Integration string
	// Bundle is the bundle that last changed what the step wants.
	Bundle  spec.Origin
	Started time.Time
	Took    time.Duration
	Actions []plan.Summary
	Notes   []string
	// Class and Reason are those of the step's error.
	Class  fault.Class
	Reason string
	// Phase, Tries and Due are the step's state after the run.
	Phase messages.Phase
	Tries int
	Due   time.Time

	// Applied is set the first time that the step is done for this Bundle.
	Applied bool
	// Provisional is set if the server has dropped fields that another target may yet add to a CRD.
	Provisional bool
	// Interrupted is set if the run ended under the step, through no fault of its own.
	Interrupted bool

	result    *lifecycle.Result
	change    lifecycle.Change
	discarded bool
	// afterCommit is enqueued once the state is stored, if the step has moved.
	afterCommit []plan.Wake
}

func newStepReport(part *spec.Part, start time.Time, o outcome, result *lifecycle.Result) StepReport {
	return StepReport{
		Step:        part.Step(),
		Integration: part.Integration,
		Bundle:      part.Since,
		Started:     start,
		Took:        time.Since(start),
		Actions:     result.Actions,
		Notes:       result.Notes,
		Class:       result.Advice.Class,
		Reason:      result.Message,
		Provisional: o.findings != nil && !o.findings.Provisional.IsZero(),
		Interrupted: result.Interrupted,
		result:      result,
		afterCommit: o.plan.Followers,
	}
}

// record writes each step's result into the state, and what follows from it into the
// report. After a conflict it is called again, with the state as it is then.
func (r *Report) record(policy lifecycle.Policy, state *messages.State, now time.Time) {
	for i := range r.Steps {
		step := &r.Steps[i]
		step.change = policy.Finish(state, step.result, now)
		step.Applied = step.change.Applied

		stored := state.Steps[step.Step]
		step.Phase = stored.Phase
		step.Tries = stored.Tries
		step.Due = stored.Due
		step.discarded = stored.Discarded
	}
}

func (r *Report) afterCommit() []plan.Wake {
	var steps []plan.Wake
	for _, step := range r.Steps {
		if step.change.Moved {
			steps = append(steps, step.afterCommit...)
		}
	}
	return steps
}
