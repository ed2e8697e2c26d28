package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
)

var autoscalers = kube.Kind{Name: "HorizontalPodAutoscaler", Group: "autoscaling", Qualified: true}

const scaledObject = "ScaledObject" // KEDA's

// autoscalerOf looks among the wanted objects, and then on the cluster.
func (b *batch) autoscalerOf(ctx context.Context, ref kube.Ref) (merge.Autoscaler, error) {
	for _, o := range b.set.Objects {
		if o.Kind() != autoscalers.Name && o.Kind() != scaledObject {
			continue
		}
		body, _ := o.Stamped(b.set.Stamp, time.Time{}) // Its own write reports an error.
		if found := autoscales(body, ref); found != merge.NoAutoscaler {
			return found, nil
		}
	}
	if !ref.Namespaced {
		return merge.NoAutoscaler, nil
	}
	resource, err := b.view.Resolve(ctx, autoscalers)
	var all []manifest.Live
	if err == nil {
		all, err = b.view.List(ctx, resource, ref.Namespace)
	}
	switch {
	case errors.Is(err, kube.ErrNotServed):
	case apierrors.IsForbidden(err):
		return merge.AutoscalerUnknown, nil
	case err != nil:
		return merge.AutoscalerUnknown, err
	}
	leaving := merge.NoAutoscaler
	for _, live := range all {
		switch found := autoscales(live, ref); {
		case found == merge.NoAutoscaler:
		case b.isPruned(live):
			leaving = merge.AutoscalerLeaving
		default:
			return found, nil
		}
	}
	return leaving, nil
}

// autoscales says what a HorizontalPodAutoscaler or a ScaledObject is to an object.
func autoscales(scaler manifest.Live, ref kube.Ref) merge.Autoscaler {
	kind := cmp.Or(scaler.String("spec", "scaleTargetRef", "kind"), "Deployment") // KEDA's default
	byKEDA := scaler.Kind() == scaledObject || slices.ContainsFunc(scaler.Owners(), func(o manifest.Owner) bool { return o.Kind == scaledObject })
	switch {
	case kind != ref.Kind || scaler.String("spec", "scaleTargetRef", "name") != ref.Name:
		return merge.NoAutoscaler
	case byKEDA, scaler.Get("spec", "minReplicas") == json.Number("0"):
		return merge.AutoscaledToZero
	}
	return merge.Autoscaled
}
