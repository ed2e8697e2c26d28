package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/internal/engine/status"
	"qfleet/messages"
)

// Bundle is one that was accepted.
type Bundle struct {
	spec.Origin
	// Author and Subject are the commit's, if it came from Git or a clean checkout.
	Author  string `json:"author,omitempty"`
	Subject string `json:"subject,omitempty"`
}

func bundleOf(b messages.Bundle) Bundle {
	return Bundle{Origin: b.Origin, Author: b.Author, Subject: b.Subject}
}

// Commit is a bundle that was accepted, and how far it has come.
type Commit struct {
	Bundle
	Outcome status.Outcome `json:"outcome"`
	Targets int            `json:"targets"`
	Done    int            `json:"done"`
	// Applied is when its last step was done, if that is known.
	Applied time.Time `json:"applied,omitzero"`
	// HeldDeletions counts those that keep it from being applied.
	HeldDeletions int `json:"heldDeletions"`
}

// Commits lists up to limit bundles, newest first, from before the given number if that is not 0.
func (f *Fleet) Commits(ctx context.Context, before uint64, limit int) (Page[Commit], error) {
	page := Page[Commit]{Items: []Commit{}}
	err := f.read(ctx, func(v status.View) error {
		history := slices.DeleteFunc(v.History(), func(b messages.Bundle) bool { return b.Number == 0 })
		page.Total = len(history)
		for i, b := range slices.Backward(history) {
			if before != 0 && b.Number >= before {
				continue
			}
			if len(page.Items) == limit {
				page.Next = fmt.Sprint(b.Number + 1)
				break
			}
			page.Items = append(page.Items, commitOf(b, v.VerdictAt(history, i)))
		}
		return nil
	})
	return page, err
}

func commitOf(b messages.Bundle, v *Verdict) Commit {
	commit := Commit{Bundle: bundleOf(b), Outcome: v.Outcome, Targets: v.Targets, Done: v.Done, Applied: v.Applied}
	for _, held := range v.Holds {
		commit.HeldDeletions += held.Deletions
	}
	return commit
}
