package apply

import (
	"context"
	"errors"
	"strings"
	"time"

	"qfleet/internal/core/fault"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
)

// writer applies one object.
type writer struct {
	*batch
	want *manifest.Object
	// ref has no resource until the cluster serves the object's kind.
	ref kube.Ref
	// users are the workloads to restart, as of the plan.
	users []kube.Ref
	// restartAt is the time that their restarts bear.
	restartAt time.Time
	// claimsErr is why a StatefulSet's claims could not be resized.
	claimsErr error
	// permanent is set when each retry would interrupt a service in vain.
	permanent bool
	// redact is set if the live object may hold secrets that the wanted one has not.
	redact bool
	// portOwners are the Services that have node ports which this one wants, and are pruned.
	portOwners []*removal
	// sparePorts leaves their ports out, so that a dry run shows what else would be refused.
	sparePorts bool
}

func (w *writer) resolve(ctx context.Context) error {
	resource, err := w.view.ResolveVersion(ctx, w.want.APIVersion(), w.want.Kind())
	if err != nil {
		return err
	}
	if other := w.want.Namespace(); resource.Namespaced && other != "" && other != w.ref.Namespace {
		return fault.Permanentf("%s/%s names the namespace %s, but is applied to %s", w.want.Kind(), w.want.Name(), other, w.ref.Namespace)
	}
	w.ref.Resource = resource
	return nil
}

func (w *writer) is(group, kind string) bool { return w.ref.Group == group && w.ref.Kind == kind }

// body is the object as it is applied over live, which may be nil.
func (w *writer) body(live manifest.Live) (manifest.Live, error) {
	body, err := w.want.WithRestarts(live).Stamped(w.set.Stamp, time.Now())
	if err != nil {
		return nil, fault.Mark(fault.Permanent, err)
	}
	if w.ref.Namespaced {
		metadata(body)["namespace"] = w.ref.Namespace
	} else {
		delete(metadata(body), "namespace")
	}
	if w.sparePorts {
		dropHeldPorts(body, w.portOwners)
	}
	return body, nil
}

// resets reports whether a write is to put right all that earlier applies have left. A mere
// repair does not, as it would restart pods for a reason that nobody has seen.
func (w *writer) resets(live manifest.Live) bool { return w.set.Rewrite || Changed(live, w.want) }

// Changed reports whether a live object was last applied from another manifest, restarts aside.
func Changed(live manifest.Live, want *manifest.Object) bool {
	for _, version := range []*manifest.Object{want, want.WithRestarts(live)} {
		if hash, err := version.Hash(); err == nil && hash == live.Annotation(manifest.HashKey) {
			return false
		}
	}
	body, err := want.Stamped(manifest.Stamp{}, time.Time{})
	return err != nil || !merge.SameManifest(live, body)
}

func (w *writer) do(ctx context.Context) error {
	err := w.apply(ctx)
	if err != nil && isBackend(w.want) {
		w.backendFailed = true
	}
	return err
}

func (w *writer) apply(ctx context.Context) error {
	if w.ref.Plural == "" {
		if err := w.resolve(ctx); errors.Is(err, kube.ErrNotServed) {
			return w.explain(fault.Mark(fault.DependencyNotReady, err))
		} else if err != nil {
			return w.explain(err)
		}
	}
	err := w.view.Change(ctx, w.ref, func(live manifest.Live) error { return w.write(ctx, live) })
	if w.permanent {
		return fault.Mark(fault.Permanent, w.explain(err))
	} else if err != nil {
		return w.explain(err)
	}
	if w.ref.Resource == definitions {
		w.awaitDefined(ctx)
	}
	return w.finish(ctx)
}

func (w *writer) write(ctx context.Context, live manifest.Live) error {
	body, err := w.body(live)
	if err != nil {
		return err
	}
	if live == nil && w.backendFailed && failsClosed(body) {
		return fault.Waitf("it is not created until the step's workloads and Services are, as it could refuse them")
	}
	w.restartAt = w.restartTime(ctx, live, body)
	if w.is("apps", "StatefulSet") && isPending(live) {
		w.claimsErr = w.growClaims(ctx, body)
	}
	request := request{live: live, body: body, reset: w.resets(live), mode: kube.Real}
	sent, err := w.sendUnderNewSchema(ctx, request)
	if live != nil && w.needsRecreating(live, err) {
		sent, err = w.recreate(ctx, live, body)
	}
	if err != nil {
		return err
	}
	return w.checkAnswer(ctx, request, sent)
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
		var options kube.WriteOptions
		if merge.Verified(live) {
			options.Manager = merge.Manager
		}
		_, err := w.view.PatchWith(ctx, w.ref, live, mergeAt(hash, "metadata", "annotations", manifest.HashKey), options)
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
