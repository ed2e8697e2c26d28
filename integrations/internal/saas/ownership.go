package saas

import (
	"context"
	"fmt"
	"slices"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
)

// guard leaves alone what must not be made or applied twice, and what is another saas file's.
func (n *rollout) guard(ctx context.Context, o *manifest.Object, live manifest.Live) (leave bool, _ error) {
	w := n.objects[slices.IndexFunc(n.objects, func(w wanted) bool { return w.Object == o })]
	if isJob(o) && n.hasStarted(w) {
		return true, nil
	}
	if w.random && n.hasDrawn(w.target) {
		if live == nil && !w.randomName {
			n.notef("%s/%s is missing, and only a new deploy can make it: it has a generated value", o.Kind(), o.Name())
		}
		return true, nil
	}
	owner := n.otherOwner(live)
	takesOver := n.Rules.TakeOver && !n.Finished
	if owner == "" || takesOver {
		return n.staysAsDeployed(ctx, w, live), nil
	}
	files, err := queries.SaasFileDeprecated(ctx, n.step.GraphQL(), owner)
	switch {
	case err != nil:
		return true, fmt.Errorf("the saas file %s: %w", owner, err)
	case len(files.Items) == 0 || queries.Value(files.Items[0].Deprecated):
		return n.Finished, nil
	case n.Finished: // To take it back at each resync would be a tug of war.
		n.notef("%s/%s has been taken over by the saas file %s", o.Kind(), o.Name(), owner)
		return true, nil
	}
	return true, fault.Conflictf("%s/%s belongs to the saas file %s; to take it, set takeover, or mark that file deprecated", o.Kind(), o.Name(), owner)
}

// hasStarted reports whether a Job has been created for this release. A finished release starts none.
func (n *rollout) hasStarted(job wanted) bool {
	_, started := n.Jobs[job.id]
	return started || n.Finished
}

// hasDrawn reports whether a target's random values are fixed for this release.
func (n *rollout) hasDrawn(target int) bool { return n.Finished || n.Drawn[target] != nil }

// otherOwner names the saas file that an object belongs to. It is empty for this file, and for none.
func (n *rollout) otherOwner(live manifest.Live) string {
	owner := live.Annotation(manifest.CallerKey)
	if live.Annotation(manifest.IntegrationKey) != name || owner == n.Name {
		return ""
	}
	return owner
}

// spare picks what is not pruned, though it is not among the wanted objects.
func (n *rollout) spare(live manifest.Live) bool {
	mayBeAnothers := n.SharesCluster && live.Namespace() == ""
	if n.Finished || n.Disabled || mayBeAnothers {
		return true
	}
	// Even takeover prunes only what is nobody's.
	if live.Annotation(manifest.IntegrationKey) != "" && !n.set.Stamp.Owns(live) {
		return true
	}
	id := idOf(live.Kind(), live.Name())
	return slices.ContainsFunc(n.objects, func(o wanted) bool { return o.id == id })
}

// live returns a wanted object as it is now, or nil.
func (n *rollout) live(ctx context.Context, o wanted) (manifest.Live, kube.Ref, error) {
	resource, err := n.view.ResolveVersion(ctx, o.APIVersion(), o.Kind())
	ref := kube.Ref{Resource: resource, Namespace: n.set.Namespace, Name: o.Name()}
	if err != nil {
		return nil, ref, err
	}
	if o.id == idOf(o.Kind(), o.Name()) {
		live, err := n.view.Get(ctx, ref)
		return live, ref, err
	}
	// It got its name from an earlier draw.
	all, err := n.view.List(ctx, resource, ref.Namespace)
	for _, live := range all {
		if idOf(live.Kind(), live.Name()) == o.id {
			ref.Name = live.Name()
			return live, ref, nil
		}
	}
	return nil, ref, err
}
