// Package fleet is what operators see of a running fleet, and what they can do
// to it. It works from the queue alone, so any producer can serve it.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"qfleet/internal/engine/status"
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

type (
	// Step is one step, as package status describes it.
	Step = status.Step
	// Verdict is how far a commit has come.
	Verdict = status.Verdict
	// Held is the deletions that wait for one commit's approval.
	Held = status.Held
)

// read shows the newest records to look, which must not keep or change them.
func (f *Fleet) read(ctx context.Context, look func(status.View) error) error {
	var looked error
	err := f.mirror.Read(ctx, func(records *messages.Records) {
		looked = look(status.View{Records: records, Now: time.Now()})
	})
	if ambiguous, ok := errors.AsType[*status.AmbiguousError](looked); ok {
		return NotFoundError(ambiguous.Error())
	}
	return cmp.Or(err, looked)
}

// Verdict judges a commit, which may be abbreviated. With its time, it is also
// found if a newer bundle overtook it unseen.
func (f *Fleet) Verdict(ctx context.Context, commit string, committed time.Time) (*Verdict, error) {
	var verdict *Verdict
	err := f.read(ctx, func(v status.View) (err error) {
		verdict, err = v.Verdict(commit, committed)
		return err
	})
	if err != nil {
		return nil, err
	}
	verdict.DryRun = f.queue.Shadow()
	return verdict, nil
}

// NotFoundError says that a request names something that is not there, or not one thing.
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
