package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
)

// workloadsUsing returns the workloads to restart after the object is applied:
// none, unless it is a Secret or ConfigMap that asks for it.
func (w *writer) workloadsUsing(ctx context.Context) ([]kube.Ref, error) {
	if w.want.Annotation(manifest.RecycleKey) != "true" || !w.is("", "Secret") && !w.is("", "ConfigMap") {
		return nil, nil
	}
	pods, err := w.view.List(ctx, kube.Pods, w.ref.Namespace)
	if err != nil {
		return nil, err
	}
	var workloads []kube.Ref
	for _, pod := range pods {
		if !uses(pod, w.ref.Kind, w.ref.Name) {
			continue
		}
		top, err := w.topOwner(ctx, pod)
		if err != nil {
			return nil, err
		}
		if manifest.Restartable(top.Kind) && !slices.Contains(workloads, top) {
			workloads = append(workloads, top)
		}
	}
	return workloads, nil
}

func uses(pod manifest.Live, kind, name string) bool {
	field, volumeKey := "secret", "secretName"
	if kind == "ConfigMap" {
		field, volumeKey = "configMap", "name"
	}
	names := func(object manifest.Live, list string, path ...string) bool {
		return slices.ContainsFunc(object.Items(list), func(item manifest.Live) bool { return item.String(path...) == name })
	}
	spec, _ := pod["spec"].(map[string]any)
	return names(spec, "volumes", field, volumeKey) ||
		slices.ContainsFunc(append(pod.Items("spec", "containers"), pod.Items("spec", "initContainers")...), func(container manifest.Live) bool {
			return names(container, "envFrom", field+"Ref", "name") || names(container, "env", "valueFrom", field+"KeyRef", "name")
		})
}

// topOwner follows controller references as far as the owners exist.
func (w *writer) topOwner(ctx context.Context, object manifest.Live) (top kube.Ref, _ error) {
	for range 16 { // References can form a ring.
		ref, owner, err := controllerOf(ctx, w.view, w.ref.Namespace, object)
		if owner == nil || err != nil {
			return top, err
		}
		top, object = ref, owner
	}
	return top, nil
}

// controllerOf reads an object's controller. It is nil if there is none, or it is gone.
func controllerOf(ctx context.Context, view *kube.View, namespace string, object manifest.Live) (kube.Ref, manifest.Live, error) {
	owners := object.Owners()
	i := slices.IndexFunc(owners, func(o manifest.Owner) bool { return o.Controller })
	if i < 0 {
		return kube.Ref{}, nil, nil
	}
	group, _, grouped := strings.Cut(owners[i].APIVersion, "/")
	if !grouped {
		group = ""
	}
	resource, err := view.Resolve(ctx, kube.Kind{Name: owners[i].Kind, Group: group, Qualified: true})
	if errors.Is(err, kube.ErrNotServed) {
		return kube.Ref{}, nil, nil
	} else if err != nil {
		return kube.Ref{}, nil, err
	}
	ref := kube.Ref{Resource: resource, Namespace: namespace, Name: owners[i].Name}
	owner, err := view.Get(ctx, ref)
	return ref, owner, err
}

var restartedAt = []string{"spec", "template", "metadata", "annotations", manifest.RestartedAtKey}

// lastRestart is zero for a time so far ahead that someone has made it up.
func lastRestart(workload manifest.Live) time.Time {
	if last, err := time.Parse(time.RFC3339, workload.String(restartedAt...)); err == nil && time.Until(last) < time.Minute {
		return last.UTC()
	}
	return time.Time{}
}

// restartTime is later than any restart so far, also within one second. If an
// earlier try has written this content already, it is that try's time, so that
// no workload is restarted twice for one change.
func (w *writer) restartTime(ctx context.Context, live, body manifest.Live) time.Time {
	if text, ok := strings.CutPrefix(live.Annotation(manifest.HashKey), pending+body.Annotation(manifest.HashKey)+" "); ok {
		if earlier, err := time.Parse(time.RFC3339, text); err == nil && merge.Satisfies(live, body) {
			return earlier
		}
	}
	at := time.Now().UTC().Truncate(time.Second)
	for _, ref := range w.users {
		workload, _ := w.view.Get(ctx, ref) // The plan has read it.
		if last := lastRestart(workload); !last.Before(at) {
			at = last.Add(time.Second)
		}
	}
	return at
}

// restartUsers does what oc rollout restart does.
func (w *writer) restartUsers(ctx context.Context) error {
	var errs []error
	for _, ref := range w.users {
		err := w.view.Change(ctx, ref, func(live manifest.Live) error {
			if live == nil || !lastRestart(live).Before(w.restartAt) {
				return nil
			}
			_, err := w.view.Patch(ctx, ref, live, mergeAt(w.restartAt.Format(time.RFC3339), restartedAt...), kube.Real)
			return err
		})
		if err != nil {
			errs = append(errs, fmt.Errorf("restarting %s/%s: %w", ref.Kind, ref.Name, err))
		}
	}
	return errors.Join(errs...)
}

func names(refs []kube.Ref) string {
	list := make([]string, len(refs))
	for i, ref := range refs {
		list[i] = ref.Kind + "/" + ref.Name
	}
	return strings.Join(list, ", ")
}
