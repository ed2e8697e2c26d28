// Package fleet is what operators see of a running fleet, and what they can do
// to it. It works from the queue alone, so any producer can serve it.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"qfleet/internal/core/spec"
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
	err := f.mirror.Read(ctx, func(c *messages.Records) {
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
	err := f.mirror.Read(ctx, func(c *messages.Records) {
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

func selectsAny(c *messages.Records, selector spec.Selector) bool {
	for range selected(c, selector) {
		return true
	}
	return false
}
