package lifecycle

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"qfleet/internal/core/reason"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Visit is a work item, with what the worker has read beside the target's state.
type Visit struct {
	Item   messages.Item
	Spec   *messages.StoredSpec
	Pauses messages.Pauses
}

// Decision is what a visit comes to.
type Decision struct {
	// Run has the parts whose steps are now marked as running, in order.
	Run []*spec.Part
	// Changed says that the state must be stored even if nothing runs.
	Changed bool
}

// Start brings a state in line with the spec and the item, and picks the steps to run.
// No live worker may have the lease: one that is still in the state is a dead worker's.
func (p Policy) Start(state *messages.State, v Visit, now time.Time) Decision {
	newSpec := v.Spec.Revision > state.Spec
	orphaned := state.Lease != nil
	orphans := p.recoverOrphans(state, now)
	state.Spec = v.Spec.Revision
	maps.DeleteFunc(state.Steps, func(name string, _ *messages.Step) bool { return v.Spec.Part(name) == nil })

	decision := Decision{Changed: newSpec || orphaned}
	var due []*spec.Part
	for i := range v.Spec.Parts {
		part := &v.Spec.Parts[i]
		step := state.Of(part)
		if step == nil {
			step = begin(state, part, now)
		}
		forced := forces(v.Item, part)
		// This item may be what killed the last worker, so an orphan keeps its backoff.
		keepsBackoff := !p.Once && slices.Contains(orphans, step)
		switch {
		case forced && !keepsBackoff:
			step.Due = now
		case newSpec && awaitsChange(step):
			step.Due = now
		case v.Item.Unpark && step.Phase == messages.Parked:
			step.Due = now
		}
		if forced && v.Item.Rewrite {
			step.Rewrite = true
			decision.Changed = true
		}
		paused := v.Pauses.Covering(v.Spec.Target, part.Integration) != nil
		if markPaused(step, paused, now) {
			decision.Changed = true
		}
		mayRun := forced || !p.Once
		if mayRun && !paused && isDue(step, now) {
			due = append(due, part)
		}
	}
	if newSpec {
		state.Lane = messages.High
	} else if len(due) > 0 && !hasRetry(state) {
		state.Lane = v.Item.Lane
	}

	switch {
	case p.Once:
		decision.Run = due
	case orphaned && !newSpec:
		// The item is acknowledged without a run. The steps come back by timer, each at its own moment.
	default:
		decision.Run = batch(state, v.Spec.Spec, due)
	}
	for _, part := range decision.Run {
		run(state.Of(part))
	}
	return decision
}

// begin gives a step the state that it has when its part is new or has changed.
func begin(state *messages.State, part *spec.Part, now time.Time) *messages.Step {
	old := cmp.Or(state.Steps[part.Step()], &messages.Step{})
	step := &messages.Step{
		Phase:       messages.Pending,
		Entered:     now,
		Due:         now,
		Fingerprint: part.Fingerprint,
		Bundle:      part.Since,

		Applied:  old.Applied,
		Landings: old.Landings,
		Owed:     cmp.Or(old.Owed, part.OldestAfter(old.Applied)),
		Counts:   old.Counts,
		Memo:     old.Memo,
		Findings: old.Findings,
		Rewrite:  old.Rewrite,
	}
	state.Steps[part.Step()] = step
	return step
}

// run counts the attempt before it is made, which is what catches a step that kills its worker.
func run(step *messages.Step) {
	step.Running = true
	step.Due = time.Time{}
	step.Tries++
}

func forces(item messages.Item, part *spec.Part) bool {
	if !item.Force {
		return false
	}
	if item.Integration != "" && item.Integration != part.Integration {
		return false
	}
	return len(item.Steps) == 0 || slices.Contains(item.Steps, part.Step())
}

// awaitsChange reports whether a step waits for something that a new spec may bring.
func awaitsChange(step *messages.Step) bool {
	if step.Phase == messages.Dead {
		return !step.Due.IsZero()
	}
	return step.Phase == messages.Waiting
}

// markPaused takes the timer from a step that a pause keeps from its work, or gives it back.
func markPaused(step *messages.Step, paused bool, now time.Time) (changed bool) {
	hasWork := isDue(step, now) || step.Phase == messages.Waiting
	was := step.Paused
	step.Paused = paused && hasWork
	return step.Paused != was
}

func hasRetry(state *messages.State) bool {
	for _, step := range state.Steps {
		if step.Phase == messages.Retrying {
			return true
		}
	}
	return false
}

// batch chooses which steps run together. Those left out stay due.
func batch(state *messages.State, s *spec.Spec, due []*spec.Part) []*spec.Part {
	var parts []*spec.Part
	for i := range s.Parts {
		part := &s.Parts[i]
		step := state.Of(part)
		if step.Suspect {
			continue
		}
		// What a step waits for may be what an earlier one is about to do.
		follows := len(parts) > 0 && step.Phase == messages.Waiting && !step.Paused
		if follows || slices.Contains(due, part) {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 && len(due) > 0 {
		return due[:1] // Only suspects are left, and each runs alone.
	}
	return parts
}

var workerDied = why{message: "the worker died or froze during this step", code: reason.WorkerDied}

// recoverOrphans ends the steps of a worker whose lease ran out, and returns them.
// A step that ran alone has failed. Of several, none is blamed yet.
func (p Policy) recoverOrphans(state *messages.State, now time.Time) []*messages.Step {
	if state.Lease == nil {
		return nil
	}
	state.Lease = nil
	var orphans []*messages.Step
	for _, step := range state.Steps {
		if step.Running {
			orphans = append(orphans, step)
		}
	}
	for _, step := range orphans {
		step.Running = false
		step.Suspect = true
		switch {
		case len(orphans) > 1:
			refundAttempt(step)
			step.Due = now.Add(p.backoff(1))
		case p.hasAttemptsLeft(step):
			p.retry(step, workerDied, now)
		default:
			giveUp(step, workerDied, now)
		}
	}
	return orphans
}
