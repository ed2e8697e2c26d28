// Package plan describes the writes that a step wants, and performs them.
package plan

import (
	"context"
	"fmt"
	"slices"
	"time"

	"qfleet/internal/core/action"
	"qfleet/internal/core/budget"
	"qfleet/internal/core/spec"
)

// Plan is what a step would do.
type Plan struct {
	// MissingRoles is filled in only for a preview.
	MissingRoles []MissingRole

	Actions []Action
	// InOrder makes each action rest on those before it.
	InOrder bool
	// Ends is what the step comes to if all its actions succeed: a wait for what
	// they started, or the failure that they recorded.
	Ends error
	// Then, if set, is called in Ends' place, to find out.
	Then func(context.Context) error
	// Reserve, if set, is asked once about the removals that have a charge. It says which
	// must wait, and its error why. With an error and no list, all must.
	Reserve func(context.Context, []Action) (held []bool, _ error)
	// Afresh resets the step's attempts: it has new work, to which its failures so far do not count.
	Afresh bool
	// Notes are warnings for people. They fail nothing.
	Notes []string
	// Unserved has the kind of each note that says that the cluster lacks one.
	Unserved map[string]string
	// Again, if set, is when the step must run again though nothing changed.
	Again time.Time
	// Wakes are steps of other targets to enqueue. That is done before the state is stored,
	// so no crash can lose it.
	Wakes []Wake
	// Followers are enqueued after the state is stored, if the step's checkpoint or phase has
	// changed. A crash can lose that, so one side must also look by timer.
	Followers []Wake
	// Counts is by kind. A kind that could not be read has no entry.
	Counts map[string]Count
}

// Count is how many objects of one kind a step has.
type Count = action.Count

// Tally adds to the count of a kind.
func (p *Plan) Tally(kind string, add Count) {
	if p.Counts == nil {
		p.Counts = map[string]Count{}
	}
	p.Counts[kind] = Count{Wanted: p.Counts[kind].Wanted + add.Wanted, Present: p.Counts[kind].Present + add.Present}
}

// Wake names a step of another target to enqueue. No integration means all of its steps.
type Wake struct {
	Target      spec.Target
	Integration string
	// Step, if set, picks one of the integration's instances.
	Step string
}

// The usual verbs of actions.
const (
	Create = "create"
	Update = "update"
	Delete = "delete"
)

// Summary says what an action does.
type Summary = action.Summary

// Action is one change to the outside world.
type Action struct {
	Summary
	// Removes marks an action that rests on something not being wanted. Those
	// come last, and only if all else went well.
	Removes bool
	// Halts says that no removal follows if it fails.
	Halts bool
	// Charge is what a removal costs of the deletion budget. Nil is nothing.
	Charge *budget.Charge
	// PublicName says that the name is known not to come from a secret. It is then shown
	// even if it contains one by chance, as Deployment/postgres does a database's user name.
	PublicName bool
	// Routine marks bookkeeping, which a preview only mentions.
	Routine bool
	// Uncounted marks an action on an object that is not among the plan's Counts.
	Uncounted bool
	Do        func(context.Context) error
	// Assume, if set, makes later steps plan as if Do had been called.
	Assume func()
	// Preview, if set, tries the action without writing. The error is the one
	// that Do would give, and the preview beside it is still worth showing.
	Preview func(context.Context, Outlook) (Preview, error)
}

// Notef adds a note, unless the plan has it already.
func (p *Plan) Notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// NoteUnserved notes that the cluster lacks a kind.
func (p *Plan) NoteUnserved(kind, note string) {
	if p.Unserved == nil {
		p.Unserved = map[string]string{}
	}
	p.Unserved[note] = kind
	p.Notef("%s", note)
}

// AgainBy makes Again no later than a time, unless that is zero.
func (p *Plan) AgainBy(at time.Time) {
	if !at.IsZero() && (p.Again.IsZero() || at.Before(p.Again)) {
		p.Again = at
	}
}

// DropRemovals takes out the actions that remove, and notes each with why.
func (p *Plan) DropRemovals(why string) {
	p.Actions = slices.DeleteFunc(p.Actions, func(a Action) bool {
		if a.Removes {
			p.Notef("will not %s: %s", a.Summary, why)
		}
		return a.Removes
	})
}
