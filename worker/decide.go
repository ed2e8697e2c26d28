package worker

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

var errDied = errors.New("the worker died or froze during this step")

// decide brings the state in line with the spec and the item, and marks as
// running the steps whose parts it returns. It reports whether the state has
// changed even if there are none.
func (w *Worker) decide(state *messages.State, stored *messages.StoredSpec, item messages.Item, pauses messages.Pauses, now time.Time) (parts []*spec.Part, changed bool) {
	newSpec, orphaned := stored.Revision > state.Spec, state.Lease != nil
	var died []*messages.Step
	if orphaned {
		died = w.bury(state, now)
	}
	state.Spec = stored.Revision
	maps.DeleteFunc(state.Steps, func(name string, _ *messages.Step) bool { return stored.Part(name) == nil })

	changed = newSpec || orphaned
	var due []*spec.Part
	for i := range stored.Parts {
		part := &stored.Parts[i]
		step := state.Of(part)
		forced := item.Force && (item.Integration == "" || item.Integration == part.Integration) &&
			(len(item.Steps) == 0 || slices.Contains(item.Steps, part.Step()))
		if step == nil {
			step = begin(state, part, now)
		}
		if forced && (w.cfg.Once != nil || !slices.Contains(died, step)) ||
			newSpec && looksAgain(step) || item.Unpark && step.Phase == messages.Parked {
			step.Due = now
		}
		if forced && item.Rewrite {
			step.Rewrite, changed = true, true
		}
		isDue := !step.Due.IsZero() && !step.Due.After(now)
		paused := pauses.Covering(stored.Target, part.Integration) != nil
		if held := paused && (isDue || step.Phase == messages.Waiting); held != step.Paused {
			step.Paused, changed = held, true
		}
		if isDue && !paused && (forced || w.cfg.Once == nil) {
			due = append(due, part)
		}
	}
	if newSpec {
		state.Lane = messages.High
	} else if len(due) > 0 && !slices.ContainsFunc(slices.Collect(maps.Values(state.Steps)), hasFailed) {
		state.Lane = item.Lane
	}
	// The item may be what killed the last holder. It is acknowledged without a
	// run, and the steps come back by timer, each at a moment of its own.
	if orphaned && !newSpec && w.cfg.Once == nil {
		return nil, true
	}
	if w.cfg.Once == nil {
		due = pick(state, stored.Spec, due)
	}
	for _, part := range due {
		step := state.Of(part)
		step.Running, step.Due = true, time.Time{}
		step.Tries++ // Counting first is what catches a step that kills its worker.
	}
	return due, changed
}

// begin gives a step the state that it has when its part is new.
func begin(state *messages.State, part *spec.Part, now time.Time) *messages.Step {
	step := &messages.Step{Phase: messages.Pending, Entered: now, Fingerprint: part.Fingerprint, Bundle: part.Since, Due: now}
	if old := state.Steps[part.Step()]; old != nil {
		step.Applied, step.Landings, step.Owed, step.Counts, step.Memo = old.Applied, old.Landings, old.Owed, old.Counts, old.Memo
		step.Findings, step.Rewrite = old.Findings, old.Rewrite
	}
	step.Owed = cmp.Or(step.Owed, part.OldestAfter(step.Applied))
	state.Steps[part.Step()] = step
	return step
}

// looksAgain reports whether a step waits for something, which a new spec may bring.
func looksAgain(step *messages.Step) bool {
	return step.Phase == messages.Waiting || step.Phase == messages.Dead && !step.Due.IsZero()
}

func hasFailed(step *messages.Step) bool { return step.Phase == messages.Retrying }

// pick chooses which steps run together. Those left out stay due.
func pick(state *messages.State, s *spec.Spec, due []*spec.Part) []*spec.Part {
	var parts []*spec.Part
	for i := range s.Parts {
		part := &s.Parts[i]
		// What a step waits for may be what an earlier one is about to do.
		follows := len(parts) > 0 && state.Of(part).Phase == messages.Waiting && !state.Of(part).Paused
		if !state.Of(part).Suspect && (follows || slices.Contains(due, part)) {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 && len(due) > 0 {
		return due[:1]
	}
	return parts
}

// bury settles the steps of a holder whose lease ran out, and returns them.
func (w *Worker) bury(state *messages.State, now time.Time) []*messages.Step {
	var died []*messages.Step
	for _, step := range state.Steps {
		if step.Running {
			died = append(died, step)
		}
	}
	w.cfg.Log.Warn("taking over from a worker that went silent", "target", state.Target.String(), "worker", state.Lease.Worker)
	state.Lease = nil
	for _, step := range died {
		step.Running, step.Suspect = false, true
		if len(died) == 1 {
			w.fail(step, errDied.Error(), false, now)
		} else {
			step.Tries--
			step.Due = now.Add(w.backoff(1))
		}
	}
	return died
}
