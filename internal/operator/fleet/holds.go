package fleet

import (
	"cmp"
	"context"
	"slices"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Held sums up the deletions that wait for one commit's approval.
type Held struct {
	Commit    string `json:"commit"`
	Deletions int    `json:"deletions"`
	// Critical counts those among them of things that hold data or capacity.
	Critical int `json:"critical"`
	Steps    int `json:"steps"`

	bundle uint64
}

func (s step) hold() *messages.Hold {
	if s.state == nil {
		return nil
	}
	return s.state.Hold
}

func withoutHold(state messages.Step) *messages.Step {
	if state.Hold = nil; state.Phase == messages.Waiting {
		state.Reason = "its deletions are approved, and about to run"
	}
	return &state
}

// addHold keeps the list in order of bundle. The hold may be nil.
func addHold(list []Held, hold *messages.Hold) []Held {
	if hold == nil {
		return list
	}
	i := slices.IndexFunc(list, func(h Held) bool { return h.Commit == hold.Commit })
	if i < 0 {
		i, _ = slices.BinarySearchFunc(list, hold.Bundle, func(h Held, bundle uint64) int { return cmp.Compare(h.bundle, bundle) })
		list = slices.Insert(list, i, Held{Commit: hold.Commit, bundle: hold.Bundle})
	}
	if list[i].Deletions, list[i].Steps = list[i].Deletions+hold.Count, list[i].Steps+1; hold.Critical {
		list[i].Critical += hold.Count
	}
	return list
}

// Approval is an operator's leave for a commit to delete all that it asks to.
type Approval struct {
	// Commit may be abbreviated.
	Commit string `json:"commit"`
	By     string `json:"by,omitempty"`
}

// Approve lifts the budget for a commit, and returns what was held until now.
func (f *Fleet) Approve(ctx context.Context, a Approval) (*Held, error) {
	bundles, commits := map[uint64]bool{}, map[string]bool{}
	released := &Held{}
	err := f.mirror.Read(ctx, func(c *messages.Records) {
		match := func(commit string, bundle uint64) bool {
			if !sameCommit(commit, a.Commit) {
				return false
			}
			bundles[bundle], commits[commit], released.Commit = true, true, commit
			return true
		}
		for _, b := range history(c) {
			match(b.Commit, b.Number)
		}
		for s := range selected(c, spec.Selector{}) {
			if hold := s.hold(); hold != nil && match(hold.Commit, hold.Bundle) {
				*released = addHold([]Held{*released}, hold)[0]
			}
		}
	})
	switch {
	case err != nil:
		return nil, err
	case len(commits) == 0:
		return nil, notFound("no bundle of the commit %s is known; 'qfleet status' lists the commits that have holds", a.Commit)
	case len(commits) > 1:
		return nil, notFound("%s is the start of %d commits; give more of it", a.Commit, len(commits))
	}
	newest, err := f.queue.Bundle(ctx)
	if err != nil {
		return nil, err
	}
	for bundle := range bundles {
		_, err := f.queue.ChangeLedger(ctx, bundle, func(l *messages.Ledger) bool {
			l.Approved, l.By, l.Covers = true, a.By, cmp.Or(l.Covers, newest.Number)
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	f.log.Info("operator action", "action", "approve", "commit", released.Commit, "deletions", released.Deletions, "by", a.By)
	return released, f.release(ctx)
}

// release runs the steps that were held. One that has read the ledger before the
// approval is either among those, or still running.
func (f *Fleet) release(ctx context.Context) error {
	var items []messages.Item
	err := f.mirror.Read(ctx, func(c *messages.Records) {
		for s := range selected(c, spec.Selector{}) {
			if s.released || s.state != nil && s.state.Running {
				items = append(items, messages.Item{Target: s.target, Lane: messages.High, Force: true, Integration: s.part.Integration, Steps: []string{s.part.Step()}})
			}
		}
	})
	if err == nil {
		_, err = f.queue.PublishAll(ctx, items, false)
	}
	return err
}
