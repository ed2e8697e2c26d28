package labels

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"qfleet/internal/core/fault"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// writer changes one namespace. A key is listed before its label is set, and
// until after it is removed, so that no crash leaves a label of ours unowned.
type writer struct {
	view            *kube.View
	namespace, file string
	labels          map[string]string
	keyList         *keyList
}

// difference is what a namespace needs, as keys.
type difference struct {
	set, remove []string
	// listed is the key list after the setting, and kept after the removing.
	listed, kept []string
	// forget is listed, but neither wanted nor there.
	forget []string
}

func (w *writer) compare(live manifest.Live) (d difference, _ error) {
	owned, err := w.keyList.keys(live)
	if err != nil {
		return d, err
	}
	current, _ := live.Get("metadata", "labels").(map[string]any)
	d.listed = slices.Clone(owned)
	var conflicts []string
	for _, key := range slices.Sorted(maps.Keys(w.labels)) {
		value, present := current[key]
		ours := slices.Contains(owned, key)
		switch {
		case present && !ours:
			conflicts = append(conflicts, fmt.Sprintf("%s=%s is wanted and someone else has set %[1]s=%[3]s", key, w.labels[key], value))
		case !ours:
			d.set = append(d.set, key)
			d.listed = append(d.listed, key)
		case value != w.labels[key]:
			d.set = append(d.set, key)
		}
	}
	if len(conflicts) > 0 {
		return d, fault.Permanentf("%s: label conflict: %s; remove the label from the namespace, or add its key to %s", w.file, strings.Join(conflicts, ", "), w.keyList)
	}
	for _, key := range owned {
		_, present := current[key]
		_, wanted := w.labels[key]
		switch {
		case wanted:
			d.kept = append(d.kept, key)
		case present:
			d.remove = append(d.remove, key)
		default:
			d.forget = append(d.forget, key)
		}
	}
	// Upstream never empties a record, so this is how it leaves a
	// namespace whose last label went. Taking that over must write nothing.
	if w.keyList.store != nil && len(w.labels) == 0 && len(d.remove) == 0 {
		d.kept, d.forget = owned, nil
	}
	return d, nil
}

func (w *writer) plan(live manifest.Live) (actions []plan.Action, _ error) {
	d, err := w.compare(live)
	if err != nil {
		return nil, err
	}
	summary := func(what string, items []string) plan.Summary {
		return plan.Summary{Verb: plan.Update, Kind: "Namespace", Name: w.namespace, Detail: what + " " + strings.Join(items, ", ")}
	}
	if len(d.set) > 0 {
		var pairs []string
		for _, key := range d.set {
			pairs = append(pairs, key+"="+w.labels[key])
		}
		actions = append(actions, plan.Action{Summary: summary("label", pairs), Do: w.change(w.set), Preview: w.preview(d.set, d.listed)})
	}
	if len(d.remove) > 0 {
		actions = append(actions, plan.Action{Summary: summary("unlabel", d.remove), Removes: true, Do: w.change(w.remove), Preview: w.preview(d.remove, d.kept)})
	} else if len(d.forget) > 0 {
		actions = append(actions, plan.Action{Summary: summary("disown", d.forget), Removes: true, Do: w.change(w.remove), Preview: w.preview(nil, d.kept)})
	}
	return actions, nil
}

func (w *writer) ref() kube.Ref { return kube.Ref{Resource: kube.Namespaces, Name: w.namespace} }

// change compares anew for each try, so that a patch fits the version that it names.
func (w *writer) change(write func(context.Context, manifest.Live, difference) error) func(context.Context) error {
	return func(ctx context.Context) error {
		return w.view.Change(ctx, w.ref(), func(live manifest.Live) error {
			if live == nil {
				return kube.AwaitNamespace(w.namespace)
			}
			d, err := w.compare(live)
			if err != nil {
				return err
			}
			return write(ctx, live, d)
		})
	}
}

func (w *writer) set(ctx context.Context, live manifest.Live, d difference) error {
	if err := w.keyList.save(ctx, d.listed); err != nil || len(d.set) == 0 {
		return err
	}
	labels := map[string]any{}
	for _, key := range d.set {
		labels[key] = w.labels[key]
	}
	return w.patch(ctx, live, labels, d.listed, kube.Real)
}

func (w *writer) remove(ctx context.Context, live manifest.Live, d difference) error {
	labels := map[string]any{}
	for _, key := range d.remove {
		labels[key] = nil
	}
	annotationChanges := w.keyList.store == nil && len(d.forget) > 0
	if len(labels) > 0 || annotationChanges {
		if err := w.patch(ctx, live, labels, d.kept, kube.Real); err != nil {
			return err
		}
	}
	return w.keyList.save(ctx, d.kept)
}

func (w *writer) patch(ctx context.Context, live manifest.Live, labels map[string]any, owned []string, mode kube.Mode) error {
	metadata := map[string]any{"labels": labels}
	if err := w.keyList.annotate(metadata, owned); err != nil {
		return err
	}
	_, err := w.view.Patch(ctx, w.ref(), live, kube.Patch{Body: map[string]any{"metadata": metadata}}, mode)
	return err
}
