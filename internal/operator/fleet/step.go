package fleet

import (
	"cmp"
	"iter"
	"strings"
	"time"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
	"qfleet/messages"
)

// Paused is the phase of a step that has work to do, and may not. The other
// phases are those of package messages.
const Paused messages.Phase = "paused"

// Step is one integration on one target, as of the newest spec.
type Step struct {
	Target      string         `json:"target"`
	Cluster     string         `json:"cluster"`
	Namespace   string         `json:"namespace"`
	Integration string         `json:"integration"`
	Instance    string         `json:"instance,omitempty"`
	Phase       messages.Phase `json:"phase"`
	Running     bool           `json:"running,omitempty"`
	Discarded   bool           `json:"discarded,omitempty"`
	// Held marks a waiting step that is unlikely to get on unless a person acts.
	Held bool `json:"held,omitempty"`
	// Error is the failure, or what the step waits for.
	Error    string `json:"error"`
	Attempts int    `json:"attempts"`
	// Commit last changed what the step wants.
	Commit string    `json:"commit"`
	Since  time.Time `json:"since,omitzero"`
	Ran    time.Time `json:"ran,omitzero"`
	Due    time.Time `json:"due,omitzero"`
	// Files are paths in app-interface; those that the error names come first.
	Files []string `json:"files"`
	Notes []string `json:"notes,omitempty"`
	// Planned is what a dry run would have written.
	Planned []plan.Summary `json:"planned,omitempty"`
	// Hold has its deletions that wait for approval.
	Hold *messages.Hold `json:"hold,omitempty"`
	// Cause is the same for failures that differ only in where they happened.
	Cause     string `json:"cause,omitempty"`
	CauseText string `json:"causeText,omitempty"`
}

// Name is the integration, with the instance if there is one.
func (s *Step) Name() string {
	return (&spec.Part{Integration: s.Integration, Instance: s.Instance}).Step()
}

// ID is unique, and is the order of lists.
func (s *Step) ID() string { return s.Target + " " + s.Name() }

// step is a part with its state, before anything is spent on describing it.
type step struct {
	target spec.Target
	part   *spec.Part
	// state is nil until a worker has started on the part.
	state *messages.Step
	pause *messages.Pause
	// applied is the newest bundle that the step was ever done for.
	applied uint64
	held    bool
	// released says that its deletions are approved, and it has yet to run again.
	released bool
}

func stepsOf(c *messages.Records, s *spec.Spec) iter.Seq[step] {
	return func(yield func(step) bool) {
		state := c.States[s.Target]
		for i := range s.Parts {
			part := &s.Parts[i]
			found := step{target: s.Target, part: part, state: state.Of(part), pause: c.Pauses.Covering(s.Target, part.Integration)}
			if state != nil && state.Steps[part.Step()] != nil {
				found.applied = state.Steps[part.Step()].Applied
			}
			if found.released = found.state != nil && c.Releases(found.state.Hold); found.released {
				found.state = withoutHold(*found.state)
			}
			found.held = found.phase() == messages.Waiting && !found.released && isHeld(c, s, i)
			if !yield(found) {
				return
			}
		}
	}
}

// What has not come in this time, such as a namespace that others create, is not on its way.
const patience = 5 * time.Minute

// isHeld reports whether a step waits for a broken file, for a step that is stuck, or in vain.
func isHeld(c *messages.Records, s *spec.Spec, waiting int) bool {
	state := c.States[s.Target]
	own := state.Of(&s.Parts[waiting])
	if own.Prospect != "" || own.Hold != nil {
		return own.Prospect != fault.Progressing
	}
	for i := range s.Parts {
		part := &s.Parts[i]
		phase := step{state: state.Of(part), pause: c.Pauses.Covering(s.Target, part.Integration)}.phase()
		if (phase == messages.Dead || phase == Paused) && (i < waiting || strings.Contains(own.Reason, part.Step())) {
			return true
		}
	}
	return len(s.Parts[waiting].Doubts) > 0 || time.Since(own.Entered) > patience
}

// selected visits the steps that the selector picks, a target's in their order.
func selected(c *messages.Records, selector spec.Selector) iter.Seq[step] {
	return func(yield func(step) bool) {
		for _, s := range c.Specs {
			for found := range stepsOf(c, s) {
				if selector.Match(found.target, found.part.Integration) && !yield(found) {
					return
				}
			}
		}
	}
}

func (s step) phase() messages.Phase {
	phase := messages.Pending
	if s.state != nil {
		phase = s.state.Phase
	}
	if s.pause != nil && phase != messages.Done && phase != messages.Dead {
		return Paused
	}
	return phase
}

func (s step) deadLetter() bool { return s.phase() == messages.Dead && !s.state.Discarded }

func (s step) describe() Step {
	state := cmp.Or(s.state, &messages.Step{})
	d := Step{
		Target: s.target.String(), Cluster: s.target.Cluster, Namespace: s.target.Namespace(), Integration: s.part.Integration, Instance: s.part.Instance,
		Phase: s.phase(), Running: state.Running, Discarded: state.Discarded, Held: s.held, Error: state.Reason, Attempts: state.Tries,
		Commit: s.part.Since.Commit, Since: state.Entered, Ran: state.Ran, Due: state.Due, Notes: state.Notes, Planned: state.Planned, Hold: state.Hold,
		Files: filesToFix(state.Reason, s.part.Files()),
	}
	switch d.Phase {
	case Paused:
		d.Error, d.Due = s.pause.String()+" is paused: "+cmp.Or(s.pause.Reason, "no reason was given"), time.Time{}
	case messages.Dead, messages.Retrying:
		d.Cause, d.CauseText = causeOf(s.target, state.Reason)
	}
	return d
}
