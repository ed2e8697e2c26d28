// Package status works out from the stored records how each step stands, why it is not
// moving, and how far a commit has come. Nothing that it says is stored. It reads no
// clock and does no I/O.
package status

import (
	"iter"
	"slices"
	"time"

	"qfleet/internal/core/reason"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Paused is the phase of a step that has work to do, and may not. It is never stored:
// the other phases are those of package messages.
const Paused messages.Phase = "paused"

// Phases lists every phase, from best to worst.
var Phases = []messages.Phase{messages.Done, messages.Pending, messages.Waiting, messages.Retrying, messages.Parked, Paused, messages.Dead}

// Severity is higher for a worse phase.
func Severity(phase messages.Phase) int { return slices.Index(Phases, phase) }

// What has not come in this time, such as a namespace that others create, is not on its way.
const patience = 5 * time.Minute

// View is the fleet's records at one moment.
type View struct {
	*messages.Records
	Now time.Time
}

// Entry is a part with its state, before anything is spent on describing it.
type Entry struct {
	Target spec.Target
	Part   *spec.Part
	Phase  messages.Phase
	// State is never nil, and must not be changed. It is blank until a worker has started on the part.
	State *messages.Step
	// Blocked marks a waiting step that is unlikely to get on unless a person acts.
	Blocked bool
	// Approved says that its held deletions are approved, and it has yet to run again.
	Approved bool

	pause *messages.Pause
	// latest is State, or that of the step's last part if no worker has started on this one.
	latest *messages.Step
}

var blank = &messages.Step{Phase: messages.Pending}

// Entries visits the steps of a spec in their order.
func (v View) Entries(s *spec.Spec) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for i := range s.Parts {
			e := v.entry(s, i)
			e.Blocked = v.isBlocked(s, i, e)
			if !yield(e) {
				return
			}
		}
	}
}

// Selected visits the steps that the selector picks, a target's in their order.
func (v View) Selected(selector spec.Selector) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, s := range v.Specs {
			for e := range v.Entries(s) {
				if selector.Match(e.Target, e.Part.Integration) && !yield(e) {
					return
				}
			}
		}
	}
}

func (v View) entry(s *spec.Spec, i int) Entry {
	part := &s.Parts[i]
	e := Entry{Target: s.Target, Part: part, State: blank, latest: blank, pause: v.Pauses.Covering(s.Target, part.Integration)}
	state := v.States[s.Target]
	if state != nil && state.Steps[part.Step()] != nil {
		e.latest = state.Steps[part.Step()]
	}
	if step := state.Of(part); step != nil {
		e.State = step
	}
	if record := v.UnreadableState(s.Target); record != nil {
		e.State = unreadableStep(record)
	}
	if v.Releases(e.State.Hold) {
		e.Approved = true
		e.State = withoutHold(*e.State)
	}
	e.Phase = e.State.Phase
	hasWork := e.Phase != messages.Done && e.Phase != messages.Dead
	if e.pause != nil && hasWork {
		e.Phase = Paused
	}
	return e
}

// unreadableStep stands for each step of a target that no worker will run.
func unreadableStep(record *messages.Unreadable) *messages.Step {
	message := record.Error()
	if !record.Newer() {
		message += "; a replay drops the record, and the target starts anew"
	}
	return &messages.Step{Phase: messages.Dead, Code: reason.UnreadableRecord, Reason: message}
}

func withoutHold(step messages.Step) *messages.Step {
	step.Hold = nil
	if step.Phase == messages.Waiting {
		step.Code = reason.Approved
		step.Reason = "its deletions are approved, and about to run"
	}
	return &step
}

// isBlocked reports whether a step waits for a person, for a broken file, for a step that
// is stuck, or in vain.
func (v View) isBlocked(s *spec.Spec, i int, e Entry) bool {
	if e.Phase != messages.Waiting {
		return false
	}
	if code := e.State.Code; code == reason.InProgress || code == reason.Approved {
		return false
	}
	if e.State.Code.NeedsAction() || len(e.Part.Doubts) > 0 {
		return true
	}
	return v.waitsForStuckStep(s, i, e) || v.Now.Sub(e.State.Entered) > patience
}

// waitsForStuckStep takes it that a step waits for every earlier one, and for those that it names.
func (v View) waitsForStuckStep(s *spec.Spec, own int, e Entry) bool {
	for i := range s.Parts {
		named := slices.Contains(e.State.BlockedOn, reason.Blocker{Step: s.Parts[i].Step()})
		if i >= own && !named {
			continue
		}
		if phase := v.entry(s, i).Phase; phase == messages.Dead || phase == Paused {
			return true
		}
	}
	return false
}

// Moving reports whether the step will get on without anybody's help.
func (e Entry) Moving() bool {
	if e.Phase == messages.Waiting {
		return !e.Blocked
	}
	return e.Phase == messages.Pending || e.Phase == messages.Retrying
}

// DeadLetter reports whether the step has failed for good, and was not discarded.
func (e Entry) DeadLetter() bool { return e.Phase == messages.Dead && !e.State.Discarded }

// Unreachable returns why the step cannot reach a cluster, or "". That may be another
// than its own, such as one from which it copies a token.
func (e Entry) Unreachable(cluster string) string {
	if e.State.Phase != messages.Parked {
		return ""
	}
	for _, blocker := range e.State.BlockedOn {
		if blocker.Cluster == cluster {
			return blocker.Detail
		}
	}
	return ""
}

// Latest is the step's stored state, even if that is about an earlier part.
func (e Entry) Latest() *messages.Step { return e.latest }
