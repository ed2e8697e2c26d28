// Package fleet is what operators see of a running fleet, and what they can do
// to it. It works from the queue alone, so any producer can serve it.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"time"

	"qfleet/internal/fault"
	"qfleet/internal/plan"
	"qfleet/internal/spec"
	"qfleet/messages"
)

// Fleet is safe for concurrent use.
type Fleet struct {
	queue  *messages.Queue
	mirror *messages.Mirror
	log    *slog.Logger
}

// New returns a view of the queue's fleet. Operators' actions go to log.
func New(q *messages.Queue, log *slog.Logger) *Fleet {
	return &Fleet{queue: q, mirror: q.NewMirror(), log: log}
}

// NotFoundError says that a request names something that is not there.
type NotFoundError string

func (e NotFoundError) Error() string { return string(e) }

func notFound(format string, args ...any) error { return NotFoundError(fmt.Sprintf(format, args...)) }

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

func stepsOf(c *messages.Contents, s *spec.Spec) iter.Seq[step] {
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
func isHeld(c *messages.Contents, s *spec.Spec, waiting int) bool {
	state := c.States[s.Target]
	own := state.Of(&s.Parts[waiting])
	if own.Prospect != "" || own.Hold != nil {
		return own.Prospect != fault.UnderWay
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
func selected(c *messages.Contents, selector spec.Selector) iter.Seq[step] {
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

// Page is a part of a list.
type Page[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total"`
	// Next is what to pass as "after" for the rest; empty on the last page.
	Next string `json:"next,omitempty"`
}

// StepQuery picks steps.
type StepQuery struct {
	spec.Selector
	// Phases, if any, are the only ones wanted.
	Phases []messages.Phase
	// Discarded includes dead letters that were discarded.
	Discarded bool
	// Planned keeps only the steps for which a dry run would have written.
	Planned bool
	// Noted keeps only the steps that have a warning.
	Noted bool
	// Holding keeps only the steps whose deletions are held, and HeldBy those held for that commit.
	Holding bool
	HeldBy  string
	// Cause keeps only the failures with that cause.
	Cause string
}

func (q StepQuery) match(s step) bool {
	return (len(q.Phases) == 0 || slices.Contains(q.Phases, s.phase())) &&
		(q.Discarded || s.state == nil || !s.state.Discarded) &&
		(!q.Planned || s.state != nil && len(s.state.Planned) > 0) &&
		(!q.Noted || s.state != nil && len(s.state.Notes) > 0) &&
		(!q.Holding && q.HeldBy == "" || s.hold() != nil && (q.HeldBy == "" || sameCommit(s.hold().Commit, q.HeldBy))) &&
		(q.Cause == "" || s.describe().Cause == q.Cause)
}

// Steps lists, in order of ID, up to limit steps that come after the given one.
func (f *Fleet) Steps(ctx context.Context, query StepQuery, after string, limit int) (Page[Step], error) {
	page := Page[Step]{Items: []Step{}}
	err := f.mirror.Read(ctx, func(c *messages.Contents) {
		type listed struct {
			id string
			step
		}
		var rest []listed
		for s := range selected(c, query.Selector) {
			if !query.match(s) {
				continue
			}
			page.Total++
			if id := s.target.String() + " " + s.part.Step(); id > after {
				rest = append(rest, listed{id, s})
			}
		}
		slices.SortFunc(rest, func(a, b listed) int { return cmp.Compare(a.id, b.id) })
		if len(rest) > limit {
			rest, page.Next = rest[:limit], rest[limit-1].id
		}
		for _, s := range rest {
			page.Items = append(page.Items, s.describe())
		}
	})
	return page, err
}

// Target is one target in detail.
type Target struct {
	Target string `json:"target"`
	// Worker holds it just now.
	Worker string `json:"worker,omitempty"`
	Steps  []Step `json:"steps"`
	// Recent lists the last actions, oldest first.
	Recent []messages.Performed `json:"recent"`
}

// Target describes a target. A cluster that has only namespaces has no steps.
func (f *Fleet) Target(ctx context.Context, t spec.Target) (*Target, error) {
	var found *Target
	err := f.mirror.Read(ctx, func(c *messages.Contents) {
		if !selectsAny(c, spec.SelectorOf(t)) {
			return
		}
		found = &Target{Target: t.String(), Steps: []Step{}, Recent: []messages.Performed{}}
		for s := range stepsOf(c, cmp.Or(c.Specs[t], &spec.Spec{})) {
			found.Steps = append(found.Steps, s.describe())
		}
		if state := c.States[t]; state != nil {
			if found.Recent = append(found.Recent, state.Recent...); state.Held(time.Now()) {
				found.Worker = state.Lease.Worker
			}
		}
	})
	if err == nil && found == nil {
		err = notFound("there is no target %q; a namespace is CLUSTER/NAMESPACE", t.String())
	}
	return found, err
}

func selectsAny(c *messages.Contents, selector spec.Selector) bool {
	for range selected(c, selector) {
		return true
	}
	return false
}
