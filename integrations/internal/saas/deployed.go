package saas

import (
	"context"
	"errors"
	"slices"
	"time"

	"qfleet/internal/kube"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
)

// staysAsDeployed reports whether an object is not to be applied again under this release.
func (n *rollout) staysAsDeployed(ctx context.Context, w wanted, live manifest.Live) bool {
	switch {
	case n.step.Rewriting():
		return false
	case !n.Finished:
		// Controllers are at work on what was applied, and to undo that would keep it from becoming ready.
		return n.Applied != nil && live != nil && !n.hasNewSecret(ctx, w, live)
	case n.Targets[w.target].Provider != providerHelm:
		return false
	}
	// What a chart renders also depends on Helm, on its dependencies and on the clock.
	var differs bool
	switch {
	case live == nil:
		differs = n.isNewToChart(ctx, w)
	case n.hasNewSecret(ctx, w, live):
		// A workload may have a checksum of both a secret and what renders differently.
		differs = manifest.Restartable(w.Kind()) && n.chartDiffers(ctx, w.target)
	default:
		differs = n.isOutdated(w, live)
	}
	if differs {
		n.renderedAnew = true
		n.notef("%s: %s/%s: the chart now renders it differently than when it was deployed; "+
			"the next release, or 'qfleet resync --rewrite', writes it", w.Source, w.Kind(), w.Name())
	}
	return differs
}

func (n *rollout) isOutdated(w wanted, live manifest.Live) bool {
	return n.set.Stamp.Owns(live) && apply.Changed(live, w.Object)
}

// hasNewSecret reports whether an object has changed, and may have only because a secret parameter has.
func (n *rollout) hasNewSecret(ctx context.Context, w wanted, live manifest.Live) bool {
	if w.Decoy == nil || !n.isOutdated(w, live) {
		return false
	}
	placeholder := w.Decoy(ctx)
	if placeholder == nil {
		return true
	}
	body, err := w.Stamped(manifest.Stamp{}, time.Time{})
	madeUp, placeholderErr := placeholder.Stamped(manifest.Stamp{}, time.Time{})
	return err != nil || placeholderErr != nil || merge.SameButForSecrets(live, body, madeUp)
}

// isNewToChart tells a missing object that was never deployed from one that someone has deleted.
func (n *rollout) isNewToChart(ctx context.Context, w wanted) bool {
	if n.Applied != nil {
		return !slices.Contains(n.Applied, w.id)
	}
	_, _, err := n.live(ctx, w)
	return errors.Is(err, kube.ErrNotServed) || n.chartDiffers(ctx, w.target)
}

// chartDiffers reports whether any of a target's objects has changed for another reason than a secret.
func (n *rollout) chartDiffers(ctx context.Context, target int) bool {
	return slices.ContainsFunc(n.objects, func(w wanted) bool {
		if w.target != target || w.random || isJob(w.Object) {
			return false
		}
		live, _, _ := n.live(ctx, w) // Its own turn reports an error.
		return n.isOutdated(w, live) && !n.hasNewSecret(ctx, w, live)
	})
}

// noteAllApplied ends the applying of a release.
func (n *rollout) noteAllApplied() {
	n.Applied = nil
	for _, w := range n.objects {
		n.Applied = append(n.Applied, w.id)
	}
}
