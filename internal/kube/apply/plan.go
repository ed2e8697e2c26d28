package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/finding"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// OtherOwner says which other step of the target wants an object, if any does. Only
// the steps that stamp as stampedBy are asked; all of them if it is empty. It
// fails if it cannot tell.
type OtherOwner func(ctx context.Context, stampedBy, group, kind, name string) (step string, err error)

type planner struct {
	*batch
	otherOwner OtherOwner
	plan       plan.Plan
	errs       []error

	writes   []write
	removals []*removal

	// read holds the types whose live objects are known. Nothing is written to the others.
	read map[*Type]*liveType
	// pruning holds what is to be deleted. Two type strings can name one resource.
	pruning map[kube.Ref]bool
	// occupied is set once an object was seen in the namespace, which proves that it exists.
	occupied bool
}

// write is a planned action with its writer.
type write struct {
	*writer
	action plan.Action
}

type liveType struct {
	// resource is zero if the cluster does not serve the type.
	resource kube.Resource
	objects  []manifest.Live
	names    map[string]bool // of objects
}

// Plan reads the cluster and returns the actions that make it hold the set.
// With an error it still returns the actions that are certain; the caller must
// then drop those that remove.
func Plan(ctx context.Context, view *kube.View, set *Set, otherOwner OtherOwner) (plan.Plan, error) {
	p := newPlanner(view, set, otherOwner)
	for i := range set.Types {
		if err := p.readType(ctx, &set.Types[i]); p.fail(ctx, err) {
			return plan.Plan{}, err
		}
	}
	if len(set.Objects) > 0 && (len(p.errs) > 0 || !p.occupied) {
		if err := p.awaitNamespace(ctx); err != nil {
			// Reading in a namespace that is not there may be refused, which is no failure.
			mistakes := slices.DeleteFunc(p.errs, func(err error) bool { return !fault.Is(err, fault.Permanent) })
			var waiting plan.Plan
			if fault.Is(err, fault.Waiting) {
				for _, o := range set.Objects {
					waiting.Tally(o.Kind(), plan.Count{Wanted: 1})
				}
			}
			return waiting, errors.Join(append(mistakes, err)...)
		}
	}
	p.countWanted()
	objects := slices.Clone(set.Objects)
	slices.SortStableFunc(objects, func(a, b *manifest.Object) int { return cmp.Compare(rank(a), rank(b)) })
	for _, o := range objects {
		if err := p.planObject(ctx, o); p.fail(ctx, err) {
			return plan.Plan{}, err
		}
	}
	p.backendFailed = set.Incomplete
	for i := range set.Types {
		if err := p.planPruning(ctx, &set.Types[i]); p.fail(ctx, err) {
			return plan.Plan{}, err
		}
	}
	p.plan.Actions = p.actions()
	if set.Previewing {
		p.plan.MissingRoles = p.missingRoles(ctx)
	}
	return p.plan, errors.Join(p.errs...)
}

func newPlanner(view *kube.View, set *Set, otherOwner OtherOwner) *planner {
	p := &planner{otherOwner: otherOwner, read: map[*Type]*liveType{}, pruning: map[kube.Ref]bool{}}
	p.batch = &batch{view: view, set: set, findings: set.Findings, redefining: map[schema.GroupKind]manifest.Live{}, isPruned: p.isUnwanted}
	if p.findings == nil {
		p.findings = finding.Open(nil, false)
	}
	return p
}

// actions puts the writes first and the removals last, with the passing of node ports between.
func (p *planner) actions() []plan.Action {
	var writes, portOwners, heirs, removals []plan.Action
	for _, w := range p.writes {
		w.findPortOwners(p.removals)
		if len(w.portOwners) == 0 {
			writes = append(writes, w.action)
			continue
		}
		heir := w.action
		heir.Removes, heir.Halts = true, true
		heir.Do, heir.Preview = w.takePorts, w.previewWithoutPorts
		heirs = append(heirs, heir)
	}
	for _, r := range p.removals {
		if len(r.heirs) > 0 {
			portOwners = append(portOwners, r.action())
		} else {
			removals = append(removals, r.action())
		}
	}
	return slices.Concat(writes, portOwners, heirs, removals)
}

// countWanted goes by what was read, so an object counts even if it cannot be planned.
func (p *planner) countWanted() {
	count := func(t *Type, kind, name string) {
		if known := p.read[t]; known != nil {
			p.plan.Tally(kind, plan.Count{Wanted: 1})
			if known.names[name] {
				p.plan.Tally(kind, plan.Count{Present: 1})
			}
		}
	}
	for _, o := range p.set.Objects {
		count(p.set.typeOf(o), o.Kind(), o.Name())
	}
	if i := slices.IndexFunc(p.set.Types, func(t Type) bool { return t.Kind == "Secret" }); i >= 0 {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(p.set.Kept))) {
			if p.set.find("", "Secret", name) == nil {
				count(&p.set.Types[i], "Secret", name)
			}
		}
	}
}

// fail records an error, and reports whether going on is pointless.
func (p *planner) fail(ctx context.Context, err error) bool {
	if err == nil {
		return false
	}
	p.errs = append(p.errs, err)
	return ctx.Err() != nil || fault.Is(err, fault.Unreachable)
}

func (p *planner) readType(ctx context.Context, t *Type) error {
	kind, err := kube.ParseKind(t.Kind)
	if err != nil {
		return fault.Permanentf("managed type: %w", err)
	}
	resource, err := p.view.Resolve(ctx, kind)
	switch {
	case errors.Is(err, kube.ErrNotServed):
		p.read[t] = &liveType{}
		if p.set.Declared && !slices.ContainsFunc(p.set.Types, func(other Type) bool { return other.Kind != t.Kind && sameKind(other, kind) }) {
			p.plan.NoteUnserved(kind.Name, err.Error())
		}
		return nil
	case err != nil:
		return err
	case p.set.Declared && !resource.Namespaced && !t.Named:
		return fault.Permanentf("%s is cluster-scoped, so managedResourceNames must list the objects of it that this namespace manages", t.Kind)
	}
	live := &liveType{resource: resource, names: map[string]bool{}}
	if len(t.Names) == 0 && t.Named && !resource.Namespaced {
		p.plan.Notef("managedResourceNames lists no %s, so none is pruned: they may be other namespaces'", t.Kind)
	} else if len(t.Names) == 0 {
		if live.objects, err = p.view.List(ctx, resource, p.set.Namespace); err != nil {
			return err
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(t.Names))) {
		object, err := p.view.Get(ctx, p.ref(resource, name))
		if err != nil {
			return err
		}
		if object != nil {
			live.objects = append(live.objects, object)
		}
	}
	for _, object := range live.objects {
		live.names[object.Name()] = true
	}
	p.read[t] = live
	p.plan.Tally(resource.Kind, plan.Count{})
	p.occupied = p.occupied || resource.Namespaced && len(live.objects) > 0
	return nil
}

// sameKind reports whether t is kind in some group. Of several groups that
// offer one kind, a cluster is not expected to serve all.
func sameKind(t Type, kind kube.Kind) bool {
	other, err := kube.ParseKind(t.Kind)
	return err == nil && other.Name == kind.Name
}

func (p *planner) ref(r kube.Resource, name string) kube.Ref {
	return kube.Ref{Resource: r, Namespace: p.set.Namespace, Name: name}
}

// awaitNamespace fails with a reason to wait unless the namespace can take objects.
func (p *planner) awaitNamespace(ctx context.Context) error {
	if p.set.Namespace == "" {
		return nil
	}
	namespace, err := p.view.Namespace(ctx, p.set.Namespace)
	switch {
	case fault.Is(err, fault.Unreachable):
		return err
	case apierrors.IsForbidden(err):
		return nil // A token may be good for a namespace's contents only.
	case err != nil:
		p.errs = append(p.errs, err)
	case namespace == nil:
		return kube.AwaitNamespace(p.set.Namespace)
	}
	return nil
}

func (p *planner) planObject(ctx context.Context, o *manifest.Object) error {
	if p.read[p.set.typeOf(o)] == nil {
		return nil
	}
	w := &writer{batch: p.batch, want: o, ref: p.ref(kube.Resource{}, o.Name())}
	action, err := p.actionFor(ctx, w)
	if action != nil {
		p.writes = append(p.writes, write{w, *action})
		if w.ref.Resource == definitions {
			crd, _ := w.body(nil) // If it has none, its write fails.
			p.redefining[definedKind(crd)] = crd
		}
	}
	if err == nil || fault.Is(err, fault.Unreachable) {
		return err
	}
	return fmt.Errorf("%s: %w", o.Source, err)
}

// actionFor is nil for an object that needs no write.
func (p *planner) actionFor(ctx context.Context, w *writer) (*plan.Action, error) {
	action := &plan.Action{Summary: plan.Summary{Verb: plan.Create, Kind: w.want.Kind(), Name: w.want.Name()}, Do: w.do, Preview: w.preview}
	var live manifest.Live
	err := w.resolve(ctx)
	if err == nil {
		live, err = p.view.Get(ctx, w.ref)
	}
	// A kind that is not served may have its definition among this step's objects, or another target's.
	if err != nil && !errors.Is(err, kube.ErrNotServed) {
		return nil, err
	}
	p.findings.Get(findingID(w.ref)) // Its record stands, whatever becomes of this run.
	if p.set.Guard != nil {
		if leave, err := p.set.Guard(ctx, w.want, live); leave || err != nil {
			return nil, err
		}
	}
	if live != nil {
		action.Verb = plan.Update
		if live.Terminating() {
			return nil, errTerminating(w.ref)
		}
		if needed, err := w.needsWrite(ctx, live, &p.plan); !needed || err != nil {
			return nil, err
		}
		if err := p.checkOtherOwner(ctx, w, live); err != nil {
			return nil, err
		}
	}
	if w.users, err = w.workloadsUsing(ctx); err != nil {
		return nil, err
	}
	if len(w.users) > 0 {
		action.Detail = "restarts " + names(w.users)
	}
	return action, nil
}

// checkOtherOwner keeps two steps from taking an object from each other for ever.
func (p *planner) checkOtherOwner(ctx context.Context, w *writer, live manifest.Live) error {
	o := w.want
	// If both want the same, the other's write settles it.
	if other := p.otherNamespace(w.ref); other != "" && other < p.set.Namespace {
		return fault.Mark(fault.DependencyNotReady, fmt.Errorf("%s/%s differs, but the namespace %s lists it too and comes first", o.Kind(), o.Name(), other))
	}
	owner := live.Annotation(manifest.IntegrationKey)
	if owner == "" || owner == p.set.Stamp.Integration {
		return nil
	}
	other, err := p.otherOwner(ctx, owner, o.Group(), o.Kind(), o.Name())
	if err == nil && other != "" {
		err = fault.Conflictf("%s/%s is also wanted by %s, which keeps it", o.Kind(), o.Name(), other)
	}
	return err
}
