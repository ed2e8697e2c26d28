package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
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
	view  *kube.View
	stamp manifest.Stamp
	want  *manifest.Object
	// ref has no resource until the cluster serves the object's kind.
	ref kube.Ref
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
	if unchanged, err := manifest.Unchanged(live, w.want, w.stamp); unchanged || err != nil {
		return unchanged, fault.Mark(fault.Hopeless, err)
	}
	sent, err := w.body(live)
	if err != nil {
		return false, err
	}
	if live.Annotation(manifest.HashKey) != sent.Annotation(manifest.HashKey) || live.Annotation(manifest.IntegrationKey) != w.stamp.Integration {
		return false, nil
	}
	// We applied this very object, yet it reads differently. Either someone has
	// edited it, or the server makes that of it (an admission webhook, a schema
	// that drops fields). Only the server can tell which.
	patch, err := threeWay(live, sent)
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
	body, err := w.want.WithRestarts(live).Stamped(w.stamp, time.Now())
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
	if err == nil && w.ref.Group == "apiextensions.k8s.io" {
		w.awaitDefined(ctx)
	}
	return w.explain(err)
}

// awaitDefined gives the server the moment that it needs to serve the kind of
// a new CRD, so that the kind's objects succeed at the first try.
func (w *writer) awaitDefined(ctx context.Context) {
	crd, _ := w.view.Get(ctx, w.ref)
	versions, _ := crd.Get("spec", "versions").([]any)
	for _, item := range versions {
		if version, _ := item.(map[string]any); version["served"] == true {
			pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(25*time.Millisecond), backoff.WithMaxElapsedTime(5*time.Second))
			// If it takes longer, those objects are retried.
			_ = backoff.Retry(func() error {
				_, err := w.view.ResolveVersion(ctx, crd.String("spec", "group")+"/"+manifest.Live(version).String("name"), crd.String("spec", "names", "kind"))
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
	if live == nil {
		_, err = w.view.Create(ctx, w.ref, withoutNulls(withLastApplied(body)), kube.Real)
		return err
	}
	patch, err := threeWay(live, body)
	if err == nil {
		_, err = w.view.Patch(ctx, w.ref, live, patch, kube.Real)
	}
	return err
}

// explain turns the failure of a write into what the step reports.
func (w *writer) explain(err error) error {
	var status apierrors.APIStatus
	switch {
	case err == nil, fault.Is(err, fault.Unreachable):
		return err
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return fault.Wait("namespace %s is being deleted", w.ref.Namespace)
	case errors.As(err, &status):
		details := status.Status().Details
		if apierrors.IsNotFound(err) && details != nil && details.Kind == "namespaces" {
			return errNoNamespace(w.ref.Namespace)
		}
		if w.want.Sensitive {
			err = discreet(status.Status())
		}
	case w.want.Sensitive && errors.Is(err, errNoPatch):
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
