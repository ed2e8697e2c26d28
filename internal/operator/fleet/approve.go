package fleet

import (
	"context"

	"qfleet/internal/core/spec"
	"qfleet/internal/engine/deletion"
	"qfleet/internal/engine/status"
	"qfleet/messages"
)

// Approval is an operator's leave for a commit to delete all that it asks to.
type Approval struct {
	// Commit may be abbreviated.
	Commit string `json:"commit"`
	By     string `json:"by,omitempty"`
}

// Approve lifts the budget for a commit, and returns what was held until now.
func (f *Fleet) Approve(ctx context.Context, a Approval) (*Held, error) {
	var released Held
	var bundles []uint64
	err := f.read(ctx, func(v status.View) error {
		commit, err := v.Resolve(a.Commit)
		if err != nil {
			return err
		}
		released, bundles = v.HeldFor(commit)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(bundles) == 0 {
		return nil, notFound("no bundle of the commit %s is known; 'qfleet status' lists the commits that have holds", a.Commit)
	}
	newest, err := f.queue.Bundle(ctx)
	if err != nil {
		return nil, err
	}
	for _, bundle := range bundles {
		_, err := f.queue.ChangeLedger(ctx, bundle, func(l *messages.Ledger) bool {
			deletion.Approve(l, a.By, newest.Number)
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	f.log.Info("operator action", "action", "approve", "commit", released.Commit, "deletions", released.Deletions, "by", a.By)
	return &released, f.enqueueApproved(ctx)
}

// enqueueApproved runs the steps whose holds are stored. One that is still running looks
// at its ledger again once it has stored its own.
func (f *Fleet) enqueueApproved(ctx context.Context) error {
	var items []messages.Item
	err := f.read(ctx, func(v status.View) error {
		for e := range v.Selected(spec.Selector{}) {
			if e.Approved {
				items = append(items, messages.Item{Target: e.Target, Lane: messages.High, Force: true, Integration: e.Part.Integration, Steps: []string{e.Part.Step()}})
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	_, err = f.queue.PublishAll(ctx, items, false)
	return err
}
