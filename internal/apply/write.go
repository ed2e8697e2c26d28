package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"qfleet/internal/fault"
	"qfleet/internal/kube"
	"qfleet/internal/manifest"
)

// writer applies one object.
type writer struct {
	view *kube.View
	set  *Set
	want *manifest.Object
	// ref has no resource until the cluster serves the object's kind.
	ref kube.Ref
	// users are the workloads to restart, as of the plan.
	users []kube.Ref
	// restartAt is the time that their restarts bear.
	restartAt time.Time
	// claimsErr is why a StatefulSet's claims could not be resized.
	claimsErr error
	// hopeless is set when each retry would interrupt a service in vain.
	hopeless bool
	// discreet is set if the live object may hold secrets that the wanted one has not.
	discreet bool
}

func (w *writer) resolve(ctx context.Context) error {
	resource, err := w.view.ResolveVersion(ctx, w.want.APIVersion(), w.want.Kind())
	if err != nil {
		return err
	}
	if other := w.want.Namespace(); resource.Namespaced && other != "" && other != w.ref.Namespace {
		return fault.Permanent("%s/%s names the namespace %s, but is applied to %s", w.want.Kind(), w.want.Name(), other, w.ref.Namespace)
	}
	w.ref.Resource = resource
	return nil
}

// settled reports whether applying would be pointless.
func (w *writer) settled(ctx context.Context, live manifest.Live) (bool, error) {
	if unchanged, err := manifest.Unchanged(live, w.want, w.set.Stamp); unchanged || err != nil {
		return unchanged, fault.Mark(fault.Hopeless, err)
	}
	sent, err := w.body(live)
	if err != nil {
		return false, err
	}
	if live.Annotation(manifest.HashKey) != sent.Annotation(manifest.HashKey) || live.Annotation(manifest.IntegrationKey) != w.set.Stamp.Integration {
		return false, nil
	}
	// We applied this very object, yet it reads differently. Either someone has
	// edited it, or the server makes that of it (an admission webhook, a schema
	// that drops fields). Only the server can tell which.
	patch, err := threeWay(live, withLastApplied(sent))
	if err != nil {
		return false, nil //nolint:nilerr // The real write reports it.
	}
	result, err := w.view.Patch(ctx, w.ref, live, patch, kube.DryRun)
	return err == nil && reflect.DeepEqual(substance(result), substance(live)), nil
}

// substance is an object without what every apply changes.
func substance(live manifest.Live) manifest.Live {
	bare := withAnnotations(live, func(annotations map[string]any) {
		for _, key := range []string{manifest.UpdateKey, manifest.VersionKey, manifest.LastAppliedKey} {
			delete(annotations, key)
		}
	})
	for _, key := range []string{"managedFields", "generation", "resourceVersion"} {
		delete(metadata(bare), key)
	}
	return bare
}

// body is the object as it is applied over live, which may be nil.
func (w *writer) body(live manifest.Live) (manifest.Live, error) {
	body, err := w.want.WithRestarts(live).Stamped(w.set.Stamp, time.Now())
	if err != nil {
		return nil, fault.Mark(fault.Hopeless, err)
	}
	if w.ref.Namespaced {
		metadata(body)["namespace"] = w.ref.Namespace
	} else {
		delete(metadata(body), "namespace")
	}
	return body, nil
}

func (w *writer) do(ctx context.Context) error {
	if w.ref.Plural == "" {
		if err := w.resolve(ctx); errors.Is(err, kube.ErrNotServed) {
			return w.explain(fault.Mark(fault.Premature, err))
		} else if err != nil {
			return w.explain(err)
		}
	}
	err := w.view.Change(ctx, w.ref, func(live manifest.Live) error { return w.write(ctx, live) })
	if w.hopeless {
		return fault.Mark(fault.Hopeless, w.explain(err))
	} else if err != nil {
		return w.explain(err)
	}
	if w.ref.Group == "apiextensions.k8s.io" {
		w.awaitDefined(ctx)
	}
	return w.finish(ctx)
}

// pending starts the hash of an object whose apply has more to do, such as
// restarting pods. If we die before that, the object reads as changed, and
// whoever comes next takes it up. That holds for upstream too.
const pending = "pending "

func isPending(live manifest.Live) bool {
	return strings.HasPrefix(live.Annotation(manifest.HashKey), pending)
}

// finish does what must follow the write, and then stamps the real hash.
func (w *writer) finish(ctx context.Context) error {
	if len(w.users) == 0 && w.claimsErr == nil {
		return nil
	}
	if err := errors.Join(w.claimsErr, w.restartUsers(ctx)); err != nil {
		return err
	}
	hash, err := w.want.Hash()
	if err != nil {
		return err
	}
	return w.explain(w.view.Change(ctx, w.ref, func(live manifest.Live) error {
		if !isPending(live) {
			return nil
		}
		_, err := w.view.Patch(ctx, w.ref, live, mergeAt(hash, "metadata", "annotations", manifest.HashKey), kube.Real)
		return err
	}))
}

// marked returns what is sent in place of body.
func (w *writer) marked(body manifest.Live) manifest.Live {
	if len(w.users) == 0 && w.claimsErr == nil {
		return body
	}
	return withAnnotations(body, func(a map[string]any) {
		a[manifest.HashKey] = pending + body.Annotation(manifest.HashKey) + " " + w.restartAt.Format(time.RFC3339)
	})
}

// awaitDefined gives the server the moment that it needs to serve the kind of
// a new CRD, so that the kind's objects succeed at the first try.
func (w *writer) awaitDefined(ctx context.Context) {
	crd, _ := w.view.Get(ctx, w.ref)
	for _, version := range crd.Items("spec", "versions") {
		if version["served"] == true {
			pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(25*time.Millisecond), backoff.WithMaxElapsedTime(5*time.Second))
			// If it takes longer, those objects are retried.
			_ = backoff.Retry(func() error {
				_, err := w.view.ResolveVersion(ctx, crd.String("spec", "group")+"/"+version.String("name"), crd.String("spec", "names", "kind"))
				return err
			}, backoff.WithContext(pauses, ctx))
		}
	}
}

func (w *writer) write(ctx context.Context, live manifest.Live) error {
	body, err := w.body(live)
	if err != nil {
		return err
	}
	w.restartAt = w.restartTime(ctx, live, body)
	if w.is("apps", "StatefulSet") && isPending(live) {
		w.claimsErr = w.growClaims(ctx, body)
	}
	if _, err = w.send(ctx, live, body, kube.Real); live != nil && w.needsRecreating(err) {
		return w.recreate(ctx, live, body)
	}
	return err
}

// send creates or patches. An object too large to hold a copy of itself goes
// without last-applied, and is replaced whole.
func (w *writer) send(ctx context.Context, live, body manifest.Live, mode kube.Mode) (result manifest.Live, err error) {
	if sent := w.marked(withLastApplied(body)); live == nil {
		result, err = w.view.Create(ctx, w.ref, forCreating(sent), mode)
	} else if patch, patchErr := threeWay(live, sent); patchErr != nil {
		return nil, patchErr
	} else {
		result, err = w.view.Patch(ctx, w.ref, live, patch, mode)
	}
	if !tooLarge(err) {
		return result, err
	}
	whole := forCreating(w.marked(body))
	if live == nil {
		return w.view.Create(ctx, w.ref, whole, mode)
	}
	metadata(whole)["resourceVersion"] = live.ResourceVersion()
	return w.view.Replace(ctx, w.ref, whole, mode)
}

func tooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsUnsupportedMediaType(err) ||
		apierrors.IsInvalid(err) && strings.Contains(err.Error(), "metadata.annotations: Too long") ||
		err != nil && strings.Contains(err.Error(), "etcdserver: request is too large")
}

func (w *writer) is(group, kind string) bool { return w.ref.Group == group && w.ref.Kind == kind }

// explain turns the failure of a write into what the step reports.
func (w *writer) explain(err error) error {
	var status apierrors.APIStatus
	sensitive := w.want.Sensitive || w.discreet
	switch {
	case err == nil, fault.Is(err, fault.Unreachable):
		return err
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return fault.Wait("namespace %s is being deleted", w.ref.Namespace)
	case errors.As(err, &status):
		details := status.Status().Details
		if apierrors.IsNotFound(err) && details != nil && details.Kind == "namespaces" {
			return kube.AwaitNamespace(w.ref.Namespace)
		}
		if sensitive && errors.Is(err, errNotRecreated) {
			err = fmt.Errorf("%w: %w", errNotRecreated, discreet(status.Status()))
		} else if sensitive {
			err = discreet(status.Status())
		}
	case sensitive && errors.Is(err, errNoPatch):
		err = fault.Reword(err, errNoPatch.Error())
	}
	return fmt.Errorf("%w (from %s)", err, w.want.Source)
}

func metadata(object manifest.Live) map[string]any {
	m, _ := object["metadata"].(map[string]any)
	return m
}

// withAnnotations returns a copy of the object, with a metadata of its own,
// whose annotations have been edited.
func withAnnotations(object manifest.Live, edit func(map[string]any)) manifest.Live {
	meta, annotations := map[string]any{}, map[string]any{}
	maps.Copy(meta, metadata(object))
	if old, ok := meta["annotations"].(map[string]any); ok {
		maps.Copy(annotations, old)
	}
	edit(annotations)
	clone := maps.Clone(object)
	meta["annotations"], clone["metadata"] = annotations, meta
	return clone
}
