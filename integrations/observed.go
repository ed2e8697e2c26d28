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

// Basis returns the observed state of the step that was last planned: what it has read
// in its cluster. A drift check skips the step while that is unchanged. Nil means that only
// running it again can tell whether it has work. The step's actions must have been
// performed, and the caller adds the config hash.
func (r *Run) Basis(part *spec.Part) *observed.State {
	if r.outside[part.Step()] {
		return nil
	}
	state := &observed.State{}
	for view, admin := range r.admin {
		if !view.AddTrail(state, admin) {
			return nil
		}
	}
	return state
}

// Client connects to the target's cluster on behalf of no step.
func (r *Run) Client(ctx context.Context, admin bool) (*kube.Client, error) {
	view, err := r.step(&spec.Part{}).Kube(ctx, admin)
	if err != nil {
		return nil, err
	}
	return view.Client, nil
}
