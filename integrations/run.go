package integrations

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/finding"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
	"qfleet/internal/secrets"
)

// Env is what steps reach the world through. One serves a whole process.
type Env struct {
	Integrations List
	// Clusters is nil where no cluster may be contacted.
	Clusters *kube.Pool
	Secrets  *secrets.Stores
	// Blob returns a large content by its sum.
	Blob func(ctx context.Context, sum string) (string, error)
	// Ask answers a GraphQL query with the body that qontract-server would send.
	Ask func(context.Context, spec.Question) ([]byte, error)

	// Peek returns the checkpoint of another step. It may be nil.
	Peek func(ctx context.Context, target spec.Target, step string) (Memo, error)
	// Lock calls do while no other worker has the named lock. Nil locks nothing.
	Lock func(ctx context.Context, name string, do func(context.Context) error) error
	// Preview says that plans are for people to read, and are never performed.
	Preview bool
	// Compared says that a preview plans only the steps that differ from those of a base.
	Compared bool
	// Strict makes a field that an API server does not know a refusal, and not only a warning.
	Strict bool
	// Rewrite is Memo.Rewrite for every step.
	Rewrite bool
	// Setup is what a step's outcome depends on in the process's configuration.
	Setup string

	// Now is the clock. Nil means the real one.
	Now func() time.Time

	shared sync.Map
}

// Run is one visit to one target. Its steps share their reads, and must run one
// after the other.
type Run struct {
	env      *Env
	spec     *spec.Spec
	mask     secrets.Mask
	views    map[kube.Endpoint]*kube.View
	rendered map[string]rendering
	answers  map[trackedQuery]json.RawMessage
	// admin says of each view of the target's own cluster which token it has.
	admin map[*kube.View]bool
	// outside has the steps that a drift check may never skip.
	outside map[string]bool
	memos   Memos
	books   map[string]*finding.Book
}

type rendering struct {
	set *apply.Set
	err error
}

// NewRun starts a visit.
func (e *Env) NewRun(s *spec.Spec) *Run {
	return &Run{
		env: e, spec: s, views: map[kube.Endpoint]*kube.View{}, rendered: map[string]rendering{}, answers: map[trackedQuery]json.RawMessage{},
		admin: map[*kube.View]bool{}, outside: map[string]bool{}, memos: Memos{}, books: map[string]*finding.Book{},
	}
}

// Hide takes out of text the secret values that the run has read. Whatever a
// run says must pass through it before it is logged, stored or shown.
func (r *Run) Hide(text string) string { return r.mask.Hide(text) }

func (r *Run) step(part *spec.Part) *Step {
	return &Step{Target: r.spec.Target, run: r, part: part}
}

// Plan returns what a step would do. If there is an error, or an unreadable file
// may contribute to the step, nothing in the plan removes anything.
func (r *Run) Plan(ctx context.Context, part *spec.Part) (p plan.Plan, err error) {
	for _, view := range r.views {
		view.StartTrail()
	}
	switch integration := r.env.Integrations.find(part.Integration); {
	case integration == nil:
		return p, fmt.Errorf("this worker has no integration %s; is it older than the producer?", part.Integration)
	case part.Idle():
		return r.step(part).leftovers(ctx, integration.Stamp), nil
	case integration.Plan == nil:
		p, err = r.step(part).Apply(ctx)
	default:
		p, err = integration.Plan(ctx, r.step(part))
	}
	if err != nil {
		p.DropRemovals("the step has an error")
	} else if len(part.Doubts) > 0 && slices.ContainsFunc(p.Actions, func(a plan.Action) bool { return a.Removes }) {
		err = fault.AwaitFilef("nothing is deleted until %s can be read", strings.Join(part.Doubts[:min(3, len(part.Doubts))], ", "))
		p.DropRemovals("a file cannot be read")
	}
	return p, err
}

// Render returns the objects that a step wants. The set is nil for an
// integration that applies none.
func (r *Run) Render(ctx context.Context, part *spec.Part) (*apply.Set, error) {
	if done, ok := r.rendered[part.Step()]; ok {
		return done.set, done.err
	}
	integration := r.env.Integrations.find(part.Integration)
	if integration == nil || integration.Render == nil || part.Idle() {
		return nil, nil
	}
	set, err := integration.Render(ctx, r.step(part))
	if ctx.Err() == nil { // One step's deadline is not the next one's.
		r.rendered[part.Step()] = rendering{set, err}
	}
	return set, err
}

// Show returns what a step wants that is not in Render's set.
func (r *Run) Show(ctx context.Context, part *spec.Part) ([]manifest.Live, error) {
	if integration := r.env.Integrations.find(part.Integration); integration != nil && integration.Show != nil && !part.Idle() {
		return integration.Show(ctx, r.step(part))
	}
	return nil, nil
}

// mayOwn reports whether a step applies objects with the stamp. No stamp stands for any.
func (r *Run) mayOwn(part *spec.Part, stamp string) bool {
	integration := r.env.Integrations.find(part.Integration)
	if integration == nil || integration.Render == nil {
		return false
	}
	return stamp == "" || integration.Stamp == stamp
}

// otherOwner looks among the other steps of the target.
func (r *Run) otherOwner(own *spec.Part) apply.OtherOwner {
	return func(ctx context.Context, stampedBy, group, kind, name string) (string, error) {
		var unknown error
		for i := range r.spec.Parts {
			part := &r.spec.Parts[i]
			// An integration's instances decide among themselves who owns what.
			if part.Integration == own.Integration || !r.mayOwn(part, stampedBy) {
				continue
			}
			// A drift check may skip neither step: this step's result now depends on the other
			// step's spec, and if the other is rendered here, its reads are recorded under this one.
			r.outside[own.Step()] = true
			if _, rendered := r.rendered[part.Step()]; !rendered {
				r.outside[part.Step()] = true
			}
			set, err := r.Render(ctx, part)
			if set != nil && set.Wants(group, kind, name) {
				return part.Step(), nil
			}
			if err != nil && (set == nil || set.MayLack(kind)) {
				unknown = fault.AwaitStepf(part.Step(), "%s/%s is left alone until %s, which is failing, can say whether it wants it", kind, name, part.Step())
			}
		}
		return "", unknown
	}
}
