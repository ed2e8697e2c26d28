package status

import (
	"cmp"
	"time"

	"qfleet/internal/core/action"
	"qfleet/internal/core/reason"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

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
	// Held is Entry.Blocked, under its released name.
	Held bool `json:"held,omitempty"`
	// Error is the failure, or what the step waits for. Code and BlockedOn say it to programs.
	Error     string           `json:"error"`
	Code      reason.Code      `json:"code,omitempty"`
	BlockedOn []reason.Blocker `json:"blockedOn,omitempty"`
	Attempts  int              `json:"attempts"`
	// Commit last changed what the step wants.
	Commit string    `json:"commit"`
	Since  time.Time `json:"since,omitzero"`
	Ran    time.Time `json:"ran,omitzero"`
	Due    time.Time `json:"due,omitzero"`
	// Files are paths in app-interface; those that the error names come first.
	Files []string `json:"files"`
	Notes []string `json:"notes,omitempty"`
	// Planned is what a dry run would have written.
	Planned []action.Summary `json:"planned,omitempty"`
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

// Describe returns the step as operators are shown it.
func (e Entry) Describe() Step {
	step := Step{
		Target:      e.Target.String(),
		Cluster:     e.Target.Cluster,
		Namespace:   e.Target.Namespace(),
		Integration: e.Part.Integration,
		Instance:    e.Part.Instance,
		Phase:       e.Phase,
		Running:     e.State.Running,
		Discarded:   e.State.Discarded,
		Held:        e.Blocked,
		Error:       e.State.Reason,
		Code:        e.State.Code,
		BlockedOn:   e.State.BlockedOn,
		Attempts:    e.State.Tries,
		Commit:      e.Part.Since.Commit,
		Since:       e.State.Entered,
		Ran:         e.State.Ran,
		Due:         e.State.Due,
		Files:       filesToFix(e.State.Reason, e.Part.Files()),
		Notes:       e.State.Notes,
		Planned:     e.State.Planned,
		Hold:        e.State.Hold,
	}
	if e.Phase == Paused {
		step.Error = e.pause.String() + " is paused: " + cmp.Or(e.pause.Reason, "no reason was given")
		step.Code = reason.Paused
		step.BlockedOn = nil
		step.Due = time.Time{}
	}
	if e.Phase == messages.Dead || e.Phase == messages.Retrying {
		step.Cause, step.CauseText = causeOf(e.Target, e.State.Reason)
	}
	return step
}
