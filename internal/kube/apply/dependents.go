package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"qfleet/internal/core/permit"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
)

var (
	replicaSets = kube.Resource{Group: "apps", Version: "v1", Kind: "ReplicaSet", Plural: "replicasets", Namespaced: true}
	claims      = kube.Resource{Version: "v1", Kind: "PersistentVolumeClaim", Plural: "persistentvolumeclaims", Namespaced: true}
)

// replicaSetsOf returns all of a Deployment's. In mid-rollout more than one has pods.
func (w *writer) replicaSetsOf(ctx context.Context, deployment manifest.Live) ([]manifest.Live, error) {
	all, err := w.view.Client.List(ctx, replicaSets, w.ref.Namespace)
	return slices.DeleteFunc(all, func(rs manifest.Live) bool {
		return !slices.ContainsFunc(rs.Owners(), func(o manifest.Owner) bool { return o.UID == deployment.UID() })
	}), err
}

// handOver gives ReplicaSets the labels that a recreated Deployment selects, so
// that it scales them down as its own pods come up. With its uid it also makes
// it their owner.
func (w *writer) handOver(ctx context.Context, sets []manifest.Live, deployment manifest.Live, uid string) error {
	for _, rs := range sets {
		ref := kube.Ref{Resource: replicaSets, Namespace: w.ref.Namespace, Name: rs.Name()}
		err := w.view.Change(ctx, ref, func(live manifest.Live) error {
			if live == nil {
				return nil
			}
			labels := map[string]any{}
			old, _ := live.Get("metadata", "labels").(map[string]any)
			for key := range old {
				labels[key] = nil
			}
			delete(labels, "pod-template-hash")
			selected, _ := deployment.Get("spec", "selector", "matchLabels").(map[string]any)
			if deployment.Get("spec", "selector", "matchExpressions") != nil {
				selected, _ = deployment.Get("spec", "template", "metadata", "labels").(map[string]any)
			}
			maps.Copy(labels, selected)
			patch := mergeAt(labels, "metadata", "labels")
			if uid != "" {
				metadata(patch.Body)["ownerReferences"] = []any{map[string]any{
					"apiVersion": w.ref.APIVersion(), "kind": w.ref.Kind, "name": w.ref.Name, "uid": uid, "controller": true,
				}}
			}
			_, err := w.view.Patch(ctx, ref, live, patch, kube.Real)
			return err
		})
		if err != nil {
			return fmt.Errorf("handing over ReplicaSet/%s: %w", ref.Name, err)
		}
	}
	return nil
}

// growClaims raises each claim of a StatefulSet to the size of the template that
// it was made from, which Kubernetes does not do.
func (w *writer) growClaims(ctx context.Context, set manifest.Live) error {
	templates := set.Items("spec", "volumeClaimTemplates")
	if len(templates) == 0 {
		return nil
	}
	all, err := w.view.List(ctx, claims, w.ref.Namespace)
	errs := []error{err}
	for _, template := range templates {
		size, ok := storage(template)
		for _, claim := range all {
			ordinal, named := strings.CutPrefix(claim.Name(), template.Name()+"-"+w.ref.Name+"-")
			if ok && named && ordinal != "" && strings.Trim(ordinal, "0123456789") == "" {
				errs = append(errs, w.growClaim(ctx, claim.Name(), size))
			}
		}
	}
	return errors.Join(errs...)
}

func (w *writer) growClaim(ctx context.Context, name string, size resource.Quantity) error {
	ref := kube.Ref{Resource: claims, Namespace: w.ref.Namespace, Name: name}
	return w.view.Change(ctx, ref, func(live manifest.Live) error {
		if current, ok := storage(live); !ok || current.Cmp(size) >= 0 {
			return nil
		}
		if _, err := w.view.Patch(ctx, ref, live, mergeAt(size.String(), "spec", "resources", "requests", "storage"), kube.Real); err != nil {
			return fmt.Errorf("resizing PersistentVolumeClaim/%s: %w", name, err)
		}
		permit.Remark(ctx, "resized %s to %s", name, size.String())
		return nil
	})
}

func storage(claim manifest.Live) (resource.Quantity, bool) {
	size, err := resource.ParseQuantity(fmt.Sprint(claim.Get("spec", "resources", "requests", "storage")))
	return size, err == nil
}
