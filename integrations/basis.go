package integrations

import (
	"context"

	"qfleet/internal/core/observed"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
)

// readsOutside notes that the step depends on something that can change by
// itself, and that a list of its cluster's objects does not show.
func (s *Step) readsOutside() { s.run.outside[s.part.Step()] = true }

// Basis returns what the step that was last planned depends on, or nil if only
// running it again can tell whether it has work. Its actions must have been
// performed. The epoch is left to the caller.
func (r *Run) Basis(part *spec.Part) *observed.State {
	if r.outside[part.Step()] {
		return nil
	}
	b := &observed.State{}
	for view, admin := range r.admin {
		if !view.AddTrail(b, admin) {
			return nil
		}
	}
	return b
}

// Client connects to the target's cluster on behalf of no step.
func (r *Run) Client(ctx context.Context, admin bool) (*kube.Client, error) {
	view, err := r.step(&spec.Part{}).Kube(ctx, admin)
	if err != nil {
		return nil, err
	}
	return view.Client, nil
}
