package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"qfleet/internal/fault"
	"qfleet/internal/kube"
	"qfleet/internal/manifest"
	"qfleet/internal/plan"
)

var errNotRecreated = errors.New("it must be recreated, and stays as it is because the new one would be refused")

// needsRecreating reports whether the refusal of a patch is one that deleting
// and creating cures, for a kind where that loses nothing.
func (w *writer) needsRecreating(refusal error) bool {
	if !apierrors.IsInvalid(refusal) {
		return false
	}
	says := func(text string) bool { return strings.Contains(refusal.Error(), text) }
	// Without "Invalid value", it is a Secret that was made immutable on purpose.
	immutable := says("Invalid value: ") && says(": field is immutable")
	switch {
	case w.is("", "Service"):
		return immutable || says(": may not change once set") || says(": primary clusterIP can not be unset")
	case w.is("", "Secret"), w.is("batch", "Job"), w.is("route.openshift.io", "Route"), w.is("apps", "Deployment"):
		return immutable
	case w.is("apps", "StatefulSet"):
		return says("updates to statefulset spec for fields other than") || immutable
	}
	return w.set.Rebind && says("cannot change roleRef")
}

func (w *writer) recreate(ctx context.Context, live, body manifest.Live) error {
	if err := w.tryRecreating(ctx, body); err != nil {
		return err
	}
	// Where the pods can outlive their owner, they do, and are rolled as usual.
	dependents := metav1.DeletePropagationBackground
	var serving []manifest.Live
	switch {
	case w.is("apps", "StatefulSet"):
		dependents, w.claimsErr = metav1.DeletePropagationOrphan, w.growClaims(ctx, body)
	case w.is("apps", "Deployment") && live.String("spec", "strategy", "type") != "Recreate":
		dependents = metav1.DeletePropagationOrphan
		var err error
		if serving, err = w.replicaSetsOf(ctx, live); err != nil {
			return err
		}
	}
	if err := w.view.Delete(ctx, w.ref, live, dependents, kube.Real); err != nil {
		return err
	}
	plan.Remark(ctx, "recreated, as an immutable field changed")
	// With these labels the new Deployment adopts them, even if we die now.
	if err := w.handOver(ctx, serving, body, ""); err != nil {
		return err
	}
	if err := w.awaitGone(ctx); err != nil {
		return err
	}
	if _, err := w.send(ctx, nil, body, kube.Real); err != nil || len(serving) == 0 {
		return w.restoreAfter(ctx, live, err)
	}
	created, err := w.view.Get(ctx, w.ref)
	if err != nil {
		return err
	}
	return w.handOver(ctx, serving, body, created.UID())
}

// restoreAfter puts the old object back if the server has refused the new one,
// for a reason that a dry run does not show, such as an address in use.
func (w *writer) restoreAfter(ctx context.Context, old manifest.Live, refusal error) error {
	refused := apierrors.IsInvalid(refusal) || apierrors.IsForbidden(refusal) || apierrors.IsBadRequest(refusal)
	if !refused || w.is("batch", "Job") { // A Job would run again.
		return refusal
	}
	if _, err := w.view.Create(ctx, w.ref, forCreating(old), kube.Real); err != nil {
		return refusal
	}
	plan.Remark(ctx, "then put back as it was")
	w.hopeless = true
	return refusal
}

// tryRecreating makes sure that the new object will be accepted, before the old
// one is given up. Only the objections that the old one causes may remain.
func (w *writer) tryRecreating(ctx context.Context, body manifest.Live) error {
	_, err := w.send(ctx, nil, body, kube.DryRun)
	if err == nil || apierrors.IsAlreadyExists(err) || strings.Contains(err.Error(), "exceeded quota") || strings.Contains(err.Error(), "already allocated") {
		return nil
	}
	return fmt.Errorf("%w: %w", errNotRecreated, err)
}

func errTerminating(ref kube.Ref) error {
	return fault.Wait("%s/%s is being deleted, and will be created once it is gone", ref.Kind, ref.Name)
}

// awaitGone gives the garbage collector a moment. Beyond that, the step looks again later.
func (w *writer) awaitGone(ctx context.Context) error {
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(25*time.Millisecond), backoff.WithMaxInterval(time.Second), backoff.WithMaxElapsedTime(10*time.Second))
	return backoff.Retry(func() error {
		live, err := w.view.Reread(ctx, w.ref)
		if err == nil && live != nil {
			return errTerminating(w.ref)
		}
		return backoff.Permanent(err)
	}, backoff.WithContext(pauses, ctx))
}
