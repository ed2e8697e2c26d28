package preview

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"qfleet/integrations"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
	"qfleet/internal/plan"
)

// visit is the preview of one target.
type visit struct {
	*planner
	target spec.Target
	spec   *spec.Spec
	// steps are those to plan.
	steps map[string]bool

	run *integrations.Run
	// baseRuns render the base's versions of objects.
	baseRuns map[spec.Target]*integrations.Run
	trials   []*trial

	changes       []Change
	notes, errors []Remark
	missingRoles  []plan.MissingRole
	// dropped counts the first notes, which are of steps that only the base has.
	dropped int
	// outages has, by cluster, the first error that it gave as unreachable. Its two tokens may fail differently.
	outages map[string]string
}

// trial is an action, and what became of trying it.
type trial struct {
	part    *spec.Part
	action  plan.Action
	past    past
	preview plan.Preview
	err     error
	// before says that the base's version of the object gets the same error.
	before bool
}

func (v *visit) plan(ctx context.Context) {
	v.run, v.baseRuns = v.env.NewRun(v.spec), map[spec.Target]*integrations.Run{}
	assumed := false
	for i := range v.spec.Parts {
		part := &v.spec.Parts[i]
		// In a new namespace every step has work, whether or not it has changed.
		if !v.steps[part.Step()] && !assumed {
			continue
		}
		v.steps[part.Step()] = true
		p, err := v.run.Plan(ctx, part)
		v.fail(part, err)
		v.missingRoles = append(v.missingRoles, p.MissingRoles...)
		if p.Ends != nil && !slices.ContainsFunc(p.Actions, func(a plan.Action) bool { return a.Preview != nil }) {
			p.Notef("%v", p.Ends)
		}
		for _, note := range append(v.run.Findings(part).Texts(), p.Notes...) {
			if !repeatsAPreview(&p, note) {
				v.notes = append(v.notes, v.remark(part, note))
			}
		}
		for _, action := range p.Actions {
			if action.Routine {
				v.notes = append(v.notes, v.remark(part, "will also "+action.String()))
				continue
			}
			v.trials = append(v.trials, &trial{part: part, action: action})
			if action.Verb == plan.Delete && action.Kind == kube.Namespaces.Kind && action.Name == v.target.Namespace() {
				v.notes = v.notes[v.dropped:] // Their objects go with the namespace.
				v.dropped = 0
			}
			if action.Assume != nil {
				action.Assume()
				assumed = true
			}
		}
	}
	if len(v.trials) == 0 {
		v.finish(ctx, nil) // Most of an estate is settled, and need not stay in memory.
	}
}

// repeatsAPreview is true of a note on an unserved kind if an object of it will say so better.
func repeatsAPreview(p *plan.Plan, note string) bool {
	kind, unserved := p.Unserved[note]
	return unserved && slices.ContainsFunc(p.Actions, func(a plan.Action) bool { return a.Kind == kind })
}

func (v *visit) remark(part *spec.Part, text string) Remark {
	return Remark{Target: v.target.String(), Integration: part.Step(), Text: text}
}

// fail files each of the errors that are joined in err. Waiting is no failure.
func (v *visit) fail(part *spec.Part, err error) {
	for _, failure := range fault.Split(err) {
		v.file(part, failure)
	}
}

func (v *visit) file(part *spec.Part, err error) {
	switch class, _ := fault.Classify(err); class {
	case fault.None:
	case fault.Waiting:
		v.notes = append(v.notes, v.remark(part, "waiting: "+err.Error()))
	case fault.Unreachable:
		v.noteOutage(err)
	case fault.Permanent, fault.Retryable, fault.DependencyNotReady:
		v.errors = append(v.errors, v.remark(part, err.Error()))
	}
}

func (v *visit) noteOutage(err error) {
	// What wraps it names one object, and the outage is reported once for all.
	for fault.Is(errors.Unwrap(err), fault.Unreachable) {
		err = errors.Unwrap(err)
	}
	cluster := v.target.Cluster
	if blockers := fault.AdviceOf(err).BlockedOn; len(blockers) > 0 {
		cluster = blockers[0].Cluster
	}
	if v.outages == nil {
		v.outages = map[string]string{}
	}
	v.outages[cluster] = cmp.Or(v.outages[cluster], err.Error())
}

// try previews the actions on CRDs, or the others.
func (v *visit) try(ctx context.Context, around *surroundings, crds bool) {
	for _, t := range v.trials {
		if (t.action.Kind == crdKind) != crds {
			continue
		}
		if t.action.Preview == nil {
			t.preview.Unchecked = "it has no dry run"
			continue
		}
		outlook := around.outlook(v.target)
		t.past = v.recall(ctx, t.action.Kind, t.action.Name)
		outlook.Discreet = t.past.sensitive()
		t.preview, t.err = t.action.Preview(ctx, outlook)
	}
}

// finish turns what was found into what may be shown, and lets go of the rest.
func (v *visit) finish(ctx context.Context, around *surroundings) {
	if v.run == nil {
		return
	}
	v.markOldFailures(ctx, around)
	for _, t := range v.trials {
		v.changes = append(v.changes, v.describe(ctx, t))
	}
	for _, list := range [][]Remark{v.notes, v.errors} {
		for i := range list {
			list[i].Text = v.hide(list[i].Text)
		}
	}
	for cluster, text := range v.outages {
		v.outages[cluster] = v.hide(text)
	}
	v.run, v.baseRuns, v.trials = nil, nil, nil
}

// hide takes out the secrets that either bundle has had read.
func (v *visit) hide(text string) string {
	text = v.run.Hide(text)
	for _, run := range v.baseRuns {
		text = run.Hide(text)
	}
	return text
}
