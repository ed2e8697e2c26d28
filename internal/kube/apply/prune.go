package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"qfleet/internal/compat/py"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

func (p *planner) planPruning(ctx context.Context, t *Type) error {
	known := p.read[t]
	if known == nil {
		return nil
	}
	for _, live := range known.objects {
		ref := p.ref(known.resource, live.Name())
		if p.pruning[ref] || p.wanted(t, ref) {
			continue
		}
		if live.Terminating() && p.set.Stamp.Owns(live) {
			p.noteLingering(ref, live)
		}
		if !p.prunable(live) {
			continue
		}
		if other := p.otherNamespace(ref); other != "" {
			p.plan.Notef("%s/%s is not pruned, as the namespace %s lists it too", ref.Kind, ref.Name, other)
			continue
		}
		if inherited, err := p.inherited(ctx, live); err != nil {
			return err
		} else if inherited {
			continue
		}
		// The other owner takes the object over in its own step, and its uid stays.
		if other, err := p.otherOwner(ctx, "", ref.Group, ref.Kind, ref.Name); err != nil {
			return err
		} else if other != "" {
			continue
		}
		p.pruning[ref] = true
		p.plan.Tally(ref.Kind, plan.Count{Present: 1})
		p.removals = append(p.removals, &removal{planner: p, ref: ref, live: live})
		if len(finalizers(live)) > 0 {
			p.plan.AgainBy(time.Now().Add(firstLook))
		}
	}
	return nil
}

// isUnwanted is the short test of whether a live object will be pruned.
func (p *planner) isUnwanted(live manifest.Live) bool {
	managed := p.set.Manages(&manifest.Object{Body: py.DictOf("apiVersion", live.APIVersion(), "kind", live.Kind(), "metadata", py.DictOf("name", live.Name()))})
	return managed && !p.set.Incomplete && p.prunable(live) && !p.set.Wants(live.Group(), live.Kind(), live.Name())
}

// A step looks again for a pruned object that finalizers keep: soon at first, then ever less often.
const (
	firstLook = 5 * time.Second
	lastLook  = 10 * time.Minute
)

func (p *planner) noteLingering(ref kube.Ref, live manifest.Live) {
	if len(finalizers(live)) == 0 {
		return
	}
	p.plan.Notef("%s", lingering(ref, live))
	p.plan.Tally(ref.Kind, plan.Count{Present: 1})
	since, _ := time.Parse(time.RFC3339, live.String("metadata", "deletionTimestamp"))
	p.plan.AgainBy(time.Now().Add(min(max(time.Since(since)/2, firstLook), lastLook)))
}

func finalizers(live manifest.Live) (names []string) {
	list, _ := live.Get("metadata", "finalizers").([]any)
	for _, name := range list {
		names = append(names, fmt.Sprint(name))
	}
	return names
}

func lingering(ref kube.Ref, live manifest.Live) string {
	return fmt.Sprintf("%s/%s is being deleted, and is still there: it waits for the finalizer %s", ref.Kind, ref.Name, strings.Join(finalizers(live), " and "))
}

// otherNamespace is another namespace that manages the same cluster-scoped object.
func (p *planner) otherNamespace(ref kube.Ref) string {
	if ref.Namespaced {
		return ""
	}
	return p.set.Claims[ref.Kind+"/"+ref.Name]
}

// wanted also goes by type and name, as two groups can serve the same objects.
func (p *planner) wanted(t *Type, ref kube.Ref) bool {
	return p.set.Wants(ref.Group, ref.Kind, ref.Name) || slices.ContainsFunc(p.set.named(ref.Name), func(o *manifest.Object) bool {
		return o.Kind() == ref.Kind && p.set.typeOf(o) == t
	})
}

func (p *planner) prunable(live manifest.Live) bool {
	spared := p.set.Spare != nil && p.set.Spare(live)
	argos := p.set.Declared && live.Label("app.kubernetes.io/part-of") == "argocd"
	if live.Terminating() || spared || argos {
		return false
	}
	takenOver := p.set.TakeOver && len(live.Owners()) == 0
	return p.set.Stamp.Owns(live) || takenOver
}

// inherited reports whether a controller made the object and copied the stamps
// from its parent, as happens to the ReplicaSets of a Deployment.
func (p *planner) inherited(ctx context.Context, live manifest.Live) (bool, error) {
	// A Deployment that is being recreated has let go of its ReplicaSets.
	if len(live.Owners()) == 0 && (live.Kind() != "ReplicaSet" || live.Label("pod-template-hash") == "") {
		return false, nil
	}
	if applied := live.LastApplied(); applied.Kind() != "" {
		return applied.Kind() != live.Kind() || applied.Name() != live.Name(), nil
	}
	if live.Kind() == "ReplicaSet" {
		return true, nil
	}
	if !slices.ContainsFunc(live.Owners(), func(o manifest.Owner) bool { return o.Controller }) {
		return false, nil
	}
	// The children of a parent that is gone are the garbage collector's.
	_, parent, err := controllerOf(ctx, p.view, p.set.Namespace, live)
	return parent == nil || parent.Annotation(manifest.IntegrationKey) != "", err
}
