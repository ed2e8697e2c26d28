package apply

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"qfleet/internal/base/diff"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
)

var definitions = kube.Resource{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition", Plural: "customresourcedefinitions"}

const (
	// definitionLag is how long a step waits for the server to take up a CRD that it has stored.
	definitionLag = 5 * time.Second
	// definitionGrace is how long a dropped field waits for another target to bring its CRD.
	definitionGrace = 10 * time.Second
)

var errOldSchema = errors.New("the server still drops fields that the kind's CRD has gained")

func (w *writer) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: w.want.Group(), Kind: w.want.Kind()}
}

func definedKind(crd manifest.Live) schema.GroupKind {
	return schema.GroupKind{Group: crd.String("spec", "group"), Kind: crd.String("spec", "names", "kind")}
}

// isCustom reports whether the object's kind may come from a CRD.
func (w *writer) isCustom() bool {
	object := manifest.Live{"apiVersion": w.want.APIVersion(), "kind": w.want.Kind()}
	return merge.GoType(object) == nil && w.ref.Resource != definitions
}

func briefly(ctx context.Context, limit time.Duration, try func() error) error {
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(25*time.Millisecond), backoff.WithMaxInterval(time.Second), backoff.WithMaxElapsedTime(limit))
	return backoff.Retry(try, backoff.WithContext(pauses, ctx))
}

// awaitDefined gives the server the moment that it needs to serve the kind of
// a new CRD, so that the kind's objects succeed at the first try.
func (w *writer) awaitDefined(ctx context.Context) {
	crd, _ := w.view.Get(ctx, w.ref)
	kind := definedKind(crd)
	for _, version := range crd.Items("spec", "versions") {
		if version["served"] == true {
			// If it takes longer, those objects are retried.
			_ = briefly(ctx, definitionLag, func() error {
				_, err := w.view.ResolveVersion(ctx, kind.Group+"/"+version.String("name"), kind.Kind)
				return err
			})
		}
	}
}

// sendUnderNewSchema is send for a server that may not have taken up a CRD's change yet.
func (w *writer) sendUnderNewSchema(ctx context.Context, r request) (answer, error) {
	if w.redefining[w.groupKind()] != nil {
		w.awaitSchema(ctx, r)
	}
	sent, err := w.send(ctx, r)
	if err != nil || !w.answerLags(ctx, r, sent) {
		return sent, err
	}
	// Another target has changed the CRD, or another API server has answered.
	r.live = sent.object
	w.awaitSchema(ctx, r)
	if sent, err = w.send(ctx, r); err == nil && w.answerLags(ctx, r, sent) {
		return sent, fault.Mark(fault.DependencyNotReady, errOldSchema)
	}
	return sent, err
}

// awaitSchema makes dry runs until the server neither refuses nor prunes the object. All of
// a step's objects share one wait, as the refusal may be for good.
func (w *writer) awaitSchema(ctx context.Context, r request) {
	if w.schemaDeadline.IsZero() {
		w.schemaDeadline = time.Now().Add(definitionLag)
	}
	left := time.Until(w.schemaDeadline)
	if left <= 0 {
		return
	}
	// The real write tells what has come of it.
	_ = briefly(ctx, left, func() error {
		tried, err := w.send(ctx, r.dry())
		if apierrors.IsInvalid(err) || isStrictRefusal(err) || err == nil && w.answerLags(ctx, r, tried) {
			return errOldSchema
		}
		return nil
	})
}

func (w *writer) answerLags(ctx context.Context, r request, a answer) bool {
	if !w.isCustom() {
		return false
	}
	c, _ := w.compare(ctx, a.object, r.body) // Without an autoscaler it still shows what is missing.
	return w.schemaLags(ctx, c.missing(), nil)
}

// schemaLags reports whether the server drops a field that the kind's CRD has just gained.
// The CRD is the one given or, if that is nil, the cluster's.
func (w *writer) schemaLags(ctx context.Context, dropped merge.Differences, crd manifest.Live) bool {
	if len(dropped) == 0 || !w.isCustom() {
		return false
	}
	if crd == nil {
		// A token that may not read it leaves the field to the next look.
		crd, _ = w.view.Get(ctx, kube.Ref{Resource: definitions, Name: w.ref.Plural + "." + w.ref.Group})
		if !justChanged(crd) && w.redefining[w.groupKind()] == nil {
			return false // A webhook drops it, then.
		}
	}
	return slices.ContainsFunc(dropped, func(d merge.Difference) bool { return declares(crd, w.ref.Version, d.Path) })
}

func justChanged(object manifest.Live) bool {
	return slices.ContainsFunc(object.Items("metadata", "managedFields"), func(entry manifest.Live) bool {
		at, err := time.Parse(time.RFC3339, entry.String("time"))
		return err == nil && time.Since(at) < time.Minute
	})
}

// declares reports whether a CRD keeps the field at a path.
func declares(crd manifest.Live, version string, path diff.Path) bool {
	versions := crd.Items("spec", "versions")
	i := slices.IndexFunc(versions, func(v manifest.Live) bool { return v.String("name") == version })
	if i < 0 || strings.HasPrefix(path.String(), "metadata") {
		return false
	}
	node, _ := versions[i].Get("schema", "openAPIV3Schema").(map[string]any)
	for _, step := range path {
		next := manifest.Live(node).Get("properties", step.Key)
		if step.Item {
			next = node["items"]
		} else if next == nil {
			next = node["additionalProperties"]
		}
		inner, described := next.(map[string]any)
		if !described {
			return node["x-kubernetes-preserve-unknown-fields"] == true
		}
		node = inner
	}
	return true
}
