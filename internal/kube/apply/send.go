package apply

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"qfleet/internal/core/permit"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
)

// request is one write of a manifest.
type request struct {
	// live is nil for a create.
	live, body manifest.Live
	// reset is merge.Options.Reset.
	reset bool
	mode  kube.Mode
	// manager and warnings are set by send.
	manager  string
	warnings *[]string
	// replaces is the object that a create takes the place of, or nil.
	replaces manifest.Live
}

func (r request) dry() request {
	r.mode = kube.DryRun
	return r
}

// answer is what the server has made of a request.
type answer struct {
	object   manifest.Live
	warnings []string
}

func (w *writer) send(ctx context.Context, r request) (a answer, err error) {
	r.manager, r.warnings = merge.Manager, &a.warnings
	if r.live == nil {
		a.object, err = w.create(ctx, r)
	} else {
		a.object, err = w.update(ctx, r)
	}
	return a, err
}

func (w *writer) options(r request) kube.WriteOptions {
	return kube.WriteOptions{Mode: r.mode, Strict: w.set.Strict, Manager: r.manager, Warnings: r.warnings}
}

// withinLimits sends an object that is too large to hold a copy of itself without last-applied.
func (w *writer) withinLimits(body manifest.Live, send func(stamped manifest.Live) (manifest.Live, error)) (manifest.Live, error) {
	result, err := send(w.marked(withLastApplied(body)))
	if tooLarge(err) {
		return send(w.marked(withoutLastApplied(body)))
	}
	return result, err
}

func tooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) ||
		apierrors.IsInvalid(err) && strings.Contains(err.Error(), "metadata.annotations: Too long") ||
		err != nil && strings.Contains(err.Error(), "etcdserver: request is too large")
}

func (w *writer) create(ctx context.Context, r request) (manifest.Live, error) {
	return w.withinLimits(r.body, func(stamped manifest.Live) (manifest.Live, error) {
		object := merge.ForCreating(stamped)
		if r.replaces != nil {
			if err := w.inherit(ctx, object, r.replaces); err != nil {
				return nil, err
			}
		}
		return w.view.CreateWith(ctx, w.ref, object, w.options(r))
	})
}

// update sends the merged object. What others have added gives way where the server
// refuses it together with the manifest, so that no hand edit blocks a step for good.
func (w *writer) update(ctx context.Context, r request) (manifest.Live, error) {
	merged, err := w.merge(ctx, r.live, r.body, r.reset)
	if err != nil {
		return nil, err
	}
	if w.is("", "Service") && keepsOldAddressing(r.live, r.body, merged.Object) {
		return nil, errAddressing
	}
	if !r.reset && !merge.Verified(r.live) && len(merged.Differences.Of(merge.Leftover)) > 0 {
		r.manager = merge.KubectlManager // It stays as an earlier apply has left it.
	}
	result, err := w.patch(ctx, r, merged.Object)
	additions := merged.Yielding()
	if !apierrors.IsInvalid(err) || isStrictRefusal(err) || w.needsRecreating(r.live, err) || len(additions) == 0 {
		return result, err
	}
	conflicts, err := findConflicts(additions, func(without merge.Differences) error {
		_, err := w.patch(ctx, r.dry(), merged.Without(without))
		return err
	})
	if err != nil {
		return nil, err
	}
	result, err = w.patch(ctx, r, merged.Without(conflicts))
	if err == nil && len(conflicts) > 0 && r.mode == kube.Real {
		permit.Remark(ctx, "removed %s, which could not stand beside the manifest", w.paths(ctx, conflicts))
	}
	return result, err
}

func (w *writer) patch(ctx context.Context, r request, merged manifest.Live) (manifest.Live, error) {
	return w.withinLimits(r.body, func(stamped manifest.Live) (manifest.Live, error) {
		object := withStampsOf(merged, stamped)
		result, err := w.view.PatchWith(ctx, w.ref, r.live, kube.Patch{Body: merge.Patch(r.live, object)}, w.options(r))
		if apierrors.IsUnsupportedMediaType(err) {
			return w.view.ReplaceWith(ctx, w.ref, object, w.options(r))
		}
		return result, err
	})
}

func (w *writer) merge(ctx context.Context, live, body manifest.Live, reset bool) (merge.Result, error) {
	var err error
	result := merge.Merge(live, body, merge.Options{Reset: reset, Autoscaler: func() (found merge.Autoscaler) {
		found, err = w.autoscalerOf(ctx, w.ref)
		return found
	}})
	return result, err
}
