package messages

import (
	"context"
	"fmt"

	"qfleet/internal/core/budget"
	"qfleet/internal/core/spec"
)

// Bundle is the newest bundle that a producer accepted.
type Bundle struct {
	spec.Origin
	SHA string `json:"sha"`
	// Author and Subject are the commit's, if it came from Git or a clean checkout.
	Author  string `json:"author,omitempty"`
	Subject string `json:"subject,omitempty"`
	// Uncommitted is set for a checkout whose files are no commit's.
	Uncommitted bool `json:"uncommitted,omitempty"`
	// ByAncestry is set for a Git source, whose Time says nothing of the order.
	ByAncestry bool `json:"byAncestry,omitempty"`
	// Rewritten says that its commit does not come from that of the bundle before.
	Rewritten bool `json:"rewritten,omitempty"`
	// Contains lists the nearest ancestors of its commit: those that the bundle before
	// lacked or, if it is Rewritten or the first, any.
	Contains []string `json:"contains,omitempty"`
	// Passed lists earlier bundles with the same commit time. Time cannot tell that they are
	// older, so they are refused by name. Empty if there are none.
	Passed []string `json:"passed,omitempty"`
	// Stored is set once all of the bundle's specs are in the bucket. Until then its commit
	// is not applied, whatever the steps say.
	Stored bool `json:"stored,omitempty"`
	// Problems has the first of the files that are invalid or cannot be compiled. Any fails the commit.
	Problems []spec.Problem `json:"problems,omitempty"`
	// Changed counts the targets that it changed, once it is stored.
	Changed int `json:"changed,omitempty"`
	// Budget is that of every bundle, as the leader is configured. Nil means the default.
	Budget *budget.Limits `json:"budget,omitempty"`
	// RepoURL is app-interface's.
	RepoURL string `json:"repoUrl,omitempty"`
	// MoreProblems counts those that did not fit into Problems.
	MoreProblems int `json:"moreProblems,omitempty"`
	// Warnings has the first of the faults that fail nothing, such as a skipped file.
	Warnings []spec.Problem `json:"warnings,omitempty"`
	// LastGood is the sum of the content that lists the datafiles in force. It is empty if a
	// release that checks no files wrote the record; the next bundle's faults then count as old.
	LastGood string `json:"lastGood,omitempty"`

	// Revision is the record's own; 0 if no bundle was ever accepted.
	Revision uint64 `json:"-"`
}

const bundleKey = "bundle"

// Bundle reads the record of the newest bundle.
func (q *Queue) Bundle(ctx context.Context) (Bundle, error) {
	b, revision, err := read[Bundle](ctx, q.meta, bundleKey)
	b.Revision = revision
	return b, err
}

// PutBundle stores b and updates its Revision, unless the record has changed.
func (q *Queue) PutBundle(ctx context.Context, b *Bundle) error {
	revision, err := write(ctx, q.meta, bundleKey, b, b.Revision)
	if err == nil {
		b.Revision = revision
	}
	return err
}

const (
	pastKeys = "past."
	// PastKept is how many replaced bundles are remembered, for verdicts on their commits.
	PastKept = 1000
)

func pastKey(number uint64) string { return fmt.Sprint(pastKeys, number) }

// PutPast remembers a bundle that is about to be replaced, and forgets the oldest.
func (q *Queue) PutPast(ctx context.Context, b Bundle) error {
	past := Bundle{Origin: b.Origin, Stored: b.Stored, Changed: b.Changed, MoreProblems: b.MoreProblems}
	past.Author, past.Subject, past.Uncommitted = b.Author, b.Subject, b.Uncommitted
	past.ByAncestry, past.Rewritten, past.Contains = b.ByAncestry, b.Rewritten, b.Contains
	for _, problem := range b.Problems {
		past.Problems = append(past.Problems, spec.Problem{File: problem.File})
	}
	if err := put(ctx, q.meta, pastKey(b.Number), past); err != nil || b.Number <= PastKept {
		return err
	}
	return q.meta.remove(ctx, pastKey(b.Number-PastKept), 0)
}
