package apply

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"qfleet/internal/core/finding"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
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
