package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/permit"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
)

var (
	errNotRecreated = errors.New("it must be recreated, and stays as it is because the new one would be refused")
	errAddressing   = errors.New("the Service would keep its old addressing")
)

// keepsOldAddressing is for what the server decides when a Service is created, and silently
// keeps: whether it is headless and, if it is, the IP families that go with having a selector.
func keepsOldAddressing(live, body, merged manifest.Live) bool {
	if live.String("spec", "clusterIP") != "None" || merged.String("spec", "type") == "ExternalName" {
		return false
	}
	selects := func(service manifest.Live) bool {
		selector, _ := service.Get("spec", "selector").(map[string]any)
		return len(selector) > 0
	}
	if merged.String("spec", "clusterIP") == "" {
		return true
	}
	// Without a selector it is given both families.
	dual := live.String("spec", "ipFamilyPolicy") == "RequireDualStack"
	return body.Get("spec", "ipFamilyPolicy") == nil && selects(live) != selects(merged) && dual == selects(merged)
}

// needsRecreating reports whether the refusal of a patch is one that deleting
// and creating cures, for a kind where that loses nothing.
func (w *writer) needsRecreating(live manifest.Live, refusal error) bool {
	if !apierrors.IsInvalid(refusal) {
		return errors.Is(refusal, errAddressing)
	}
	says := func(text string) bool { return strings.Contains(refusal.Error(), text) }
	immutable := says("Invalid value: ") && says(": field is immutable")
	switch {
	case (w.is("", "Secret") || w.is("", "ConfigMap")) && says("when `immutable` is set"):
		return w.set.Stamp.Owns(live) && py.At(w.want.Body, "immutable") != true // Else it is so on purpose.
	case w.is("", "Service"):
		return immutable || says(": may not change once set") || says(": primary clusterIP can not be unset")
	case w.is("", "Secret"), w.is("batch", "Job"), w.is("route.openshift.io", "Route"), w.is("apps", "Deployment"), w.is("", "ResourceQuota"):
		return immutable
	case w.is("apps", "StatefulSet"):
		return says("updates to statefulset spec for fields other than") || immutable
	case w.ref.Kind == "RoleBinding", w.ref.Kind == "ClusterRoleBinding":
		return says("cannot change roleRef") || immutable
	}
	return false
}

func (w *writer) recreate(ctx context.Context, live, body manifest.Live) (answer, error) {
	if err := w.tryRecreating(ctx, body); err != nil {
		return answer{}, err
	}
	serving, err := w.giveUp(ctx, live, body)
	if err != nil {
		return answer{}, err
	}
	created, err := w.send(ctx, request{body: body, replaces: live, mode: kube.Real})
	if err != nil {
		w.restoreAfter(ctx, live, err)
		return answer{}, err
	}
	return created, w.handOver(ctx, serving, body, created.object.UID())
}

// giveUp deletes the old object, and returns the ReplicaSets that go on serving.
func (w *writer) giveUp(ctx context.Context, live, body manifest.Live) (serving []manifest.Live, err error) {
	// Where the pods can outlive their owner, they do, and are rolled as usual.
	dependents := metav1.DeletePropagationBackground
	switch {
	case w.is("apps", "StatefulSet"):
		dependents, w.claimsErr = metav1.DeletePropagationOrphan, w.growClaims(ctx, body)
	case w.is("apps", "Deployment") && live.String("spec", "strategy", "type") != "Recreate":
		dependents = metav1.DeletePropagationOrphan
		if serving, err = w.replicaSetsOf(ctx, live); err != nil {
			return nil, err
		}
	}
	if err := w.view.Delete(ctx, w.ref, live, dependents, kube.Real); err != nil {
		return nil, err
	}
	permit.Remark(ctx, "recreated, as an immutable field changed")
	// With these labels the new Deployment adopts them, even if we die now.
	if err := w.handOver(ctx, serving, body, ""); err != nil {
		return nil, err
	}
	return serving, w.awaitGone(ctx, w.ref)
}

// inherit gives a new object the labels and annotations that others gave the old one, and its autoscaler's replicas.
func (w *writer) inherit(ctx context.Context, object, old manifest.Live) error {
	if w.is("batch", "Job") {
		return nil // It is another run, which the server labels.
	}
	labels, annotations := merge.Foreign(old)
	for section, entries := range map[string]map[string]any{"labels": labels, "annotations": annotations} {
		own, _ := metadata(object)[section].(map[string]any)
		maps.Copy(entries, own)
		if len(entries) > 0 {
			metadata(object)[section] = entries
		}
	}
	merged, err := w.merge(ctx, old, object, true)
	spec, _ := object["spec"].(map[string]any)
	if replicas := merged.Object.Get("spec", "replicas"); replicas != nil && spec != nil {
		spec["replicas"] = replicas
	}
	return err
}

func isRefusal(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
}

// restoreAfter puts the old object back if the server has refused the new one,
// for a reason that a dry run does not show, such as an address in use.
func (w *writer) restoreAfter(ctx context.Context, old manifest.Live, failure error) {
	if !isRefusal(failure) || w.is("batch", "Job") { // A Job would run again.
		return
	}
	if w.restore(ctx, w.ref, old) == nil {
		permit.Remark(ctx, "then put back as it was")
		w.permanent = true
	}
}

// tryRecreating makes sure that the new object will be accepted, before the old
// one is given up. Only the objections that the old one causes may remain.
func (w *writer) tryRecreating(ctx context.Context, body manifest.Live) error {
	_, err := w.send(ctx, request{body: body, mode: kube.DryRun})
	if err == nil || apierrors.IsAlreadyExists(err) || strings.Contains(err.Error(), "exceeded quota") || strings.Contains(err.Error(), "already allocated") {
		return nil
	}
	return fmt.Errorf("%w: %w", errNotRecreated, err)
}

func errTerminating(ref kube.Ref) error {
	return fault.Waitf("%s/%s is being deleted, and will be created once it is gone", ref.Kind, ref.Name)
}

// awaitGone gives the garbage collector a moment. Beyond that, the step looks again later.
func (b *batch) awaitGone(ctx context.Context, ref kube.Ref) error {
	return briefly(ctx, 10*time.Second, func() error {
		live, err := b.view.Reread(ctx, ref)
		if err == nil && live != nil {
			return errTerminating(ref)
		}
		return backoff.Permanent(err)
	})
}
