package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"qfleet/internal/finding"
	"qfleet/internal/kube"
	"qfleet/internal/manifest"
	"qfleet/internal/merge"
	"qfleet/internal/py"
)

// batch is what the writes of one set know of each other.
type batch struct {
	view     *kube.View
	set      *Set
	findings *finding.Book

	// redefining has the CRDs that the set writes, by the kind that they define.
	redefining map[schema.GroupKind]manifest.Live
	// schemaDeadline ends the wait for the server to take them up. It is zero until one waits.
	schemaDeadline time.Time
	// backendFailed says that a webhook of the set may lack what serves it.
	backendFailed bool
	// isPruned reports whether the set prunes a live object.
	isPruned func(manifest.Live) bool
}

// rank puts first what other objects depend on, and last what could refuse them.
func rank(o *manifest.Object) int {
	switch o.Kind() {
	case "CustomResourceDefinition", "Namespace":
		return 0
	case "ServiceAccount", "Role", "ClusterRole":
		return 1
	case "Secret", "ConfigMap":
		return 2
	case "APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
		"MutatingAdmissionPolicyBinding", "ValidatingAdmissionPolicyBinding":
		return 4
	}
	return 3
}

// isBackend reports whether an object may be part of what serves a webhook.
func isBackend(o *manifest.Object) bool {
	return manifest.Restartable(o.Kind()) || slices.Contains([]string{"Service", "Secret", "ConfigMap", "ServiceAccount"}, o.Kind())
}

// failsClosed reports whether an object has a webhook that refuses writes while nothing serves it.
func failsClosed(body manifest.Live) bool {
	return body.Group() == "admissionregistration.k8s.io" && slices.ContainsFunc(body.Items("webhooks"), func(webhook manifest.Live) bool {
		return webhook.String("failurePolicy") != "Ignore"
	})
}

var autoscalers = kube.Kind{Name: "HorizontalPodAutoscaler", Group: "autoscaling", Qualified: true}

// autoscalerOf looks among the wanted objects, and then on the cluster.
func (b *batch) autoscalerOf(ctx context.Context, ref kube.Ref) (merge.Autoscaler, error) {
	for _, o := range b.set.Objects {
		if o.Kind() != autoscalers.Name && o.Kind() != "ScaledObject" {
			continue
		}
		// KEDA takes a target without a kind for a Deployment.
		kind := py.At(o.Body, "spec", "scaleTargetRef", "kind")
		if py.At(o.Body, "spec", "scaleTargetRef", "name") == ref.Name && (kind == ref.Kind || kind == nil && ref.Kind == "Deployment") {
			return merge.Autoscaled, nil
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
	found := merge.NoAutoscaler
	for _, live := range all {
		switch {
		case live.String("spec", "scaleTargetRef", "kind") != ref.Kind || live.String("spec", "scaleTargetRef", "name") != ref.Name:
		case b.isPruned(live):
			found = merge.AutoscalerLeaving
		default:
			return merge.Autoscaled, nil
		}
	}
	return found, nil
}
