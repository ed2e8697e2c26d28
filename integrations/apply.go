package integrations

import (
	"context"
	"errors"

	"qfleet/internal/kube/apply"
	"qfleet/internal/plan"
)

// Rendered is the result of the integration's Render, made once in a run.
func (s *Step) Rendered(ctx context.Context) (*apply.Set, error) { return s.run.Render(ctx, s.part) }

// Apply plans the writes that make the cluster hold what Render returns.
func (s *Step) Apply(ctx context.Context) (p plan.Plan, _ error) {
	set, renderErr := s.Rendered(ctx)
	if set == nil {
		return p, renderErr
	}
	p, err := s.ApplySet(ctx, set)
	return p, errors.Join(renderErr, err)
}

// ApplySet plans the writes that make the target's cluster hold a set.
func (s *Step) ApplySet(ctx context.Context, set *apply.Set) (p plan.Plan, _ error) {
	set.Claims = s.part.Claims
	set.Findings = s.run.Findings(s.part)
	set.Strict = s.run.env.Strict
	set.Rewrite = s.Rewriting()
	set.Previewing = s.Previewing()
	view, err := s.Kube(ctx, set.Admin)
	if err == nil {
		p, err = apply.Plan(ctx, view, set, s.run.otherOwner(s.part))
	}
	markPublicNames(p.Actions, set)
	p.Notes = append(p.Notes, set.Notes...)
	p.AgainBy(set.Again)
	return p, err
}

// markPublicNames goes by this: only an object that was made from a secret can be named after one.
func markPublicNames(actions []plan.Action, set *apply.Set) {
	type id struct{ kind, name string }
	public := map[id]bool{}
	for _, object := range set.Objects {
		public[id{object.Kind(), object.Name()}] = object.Decoy == nil
	}
	for i, action := range actions {
		actions[i].PublicName = public[id{action.Kind, action.Name}]
	}
}
