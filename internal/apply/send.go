package apply

import (
	"context"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"qfleet/internal/kube"
	"qfleet/internal/manifest"
	"qfleet/internal/merge"
	"qfleet/internal/plan"
)

// request is one write of a manifest.
type request struct {
	// live is nil for a create.
	live, body manifest.Live
	// afresh is merge.Options.Afresh.
	afresh bool
	mode   kube.Mode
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
	r.mode.Manager, r.mode.Strict, r.mode.Warnings = merge.Manager, w.set.Strict, &a.warnings
	if r.live == nil {
		a.object, err = w.create(ctx, r)
	} else {
		a.object, err = w.update(ctx, r)
	}
	return a, err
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
		return w.view.Create(ctx, w.ref, object, r.mode)
	})
}

// update sends the merged object. What others have added gives way where the server
// refuses it together with the manifest, so that no hand edit blocks a step for good.
func (w *writer) update(ctx context.Context, r request) (manifest.Live, error) {
	merged, err := w.merge(ctx, r.live, r.body, r.afresh)
	if err != nil {
		return nil, err
	}
	if w.is("", "Service") && losesHeadless(r.live, merged.Object) {
		return nil, errHeadless
	}
	if !r.afresh && !merge.Verified(r.live) && len(merged.Differences.Of(merge.Leftover)) > 0 {
		r.mode.Manager = merge.KubectlManager // It stays as an earlier apply has left it.
	}
	var gaveWay merge.Differences
	for {
		result, err := w.withinLimits(r.body, func(stamped manifest.Live) (manifest.Live, error) {
			return w.patch(ctx, r, withStampsOf(merged.Object, stamped))
		})
		if err == nil && len(gaveWay) > 0 && !r.mode.Dry {
			plan.Remark(ctx, "removed %s, which could not stand beside the manifest", w.paths(ctx, gaveWay))
		}
		if err == nil || w.needsRecreating(r.live, err) {
			return result, err
		}
		more := merged.GiveWay(refusedFields(err))
		if len(more) == 0 {
			return nil, err
		}
		gaveWay = append(gaveWay, more...)
	}
}

func (w *writer) patch(ctx context.Context, r request, object manifest.Live) (manifest.Live, error) {
	result, err := w.view.Patch(ctx, w.ref, r.live, kube.Patch{Body: merge.Patch(r.live, object)}, r.mode)
	if apierrors.IsUnsupportedMediaType(err) {
		return w.view.Replace(ctx, w.ref, object, r.mode)
	}
	return result, err
}

func (w *writer) merge(ctx context.Context, live, body manifest.Live, afresh bool) (merge.Result, error) {
	var err error
	result := merge.Merge(live, body, merge.Options{Afresh: afresh, Autoscaler: func() (found merge.Autoscaler) {
		found, err = w.autoscalerOf(ctx, w.ref)
		return found
	}})
	return result, err
}

func refusedFields(err error) (fields []string) {
	var status apierrors.APIStatus
	if !apierrors.IsInvalid(err) || !errors.As(err, &status) || status.Status().Details == nil {
		return nil
	}
	for _, cause := range status.Status().Details.Causes {
		fields = append(fields, cause.Field)
	}
	return fields
}
