// Package labels is openshift-namespace-labels: it sets a namespace's labels,
// and removes those that it has set and that are no longer wanted.
package labels

import (
	"context"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

const name = "openshift-namespace-labels"

// Integration is openshift-namespace-labels.
var Integration = &integrations.Integration{
	Name:    name,
	Desired: []compile.Reader{compile.Read(query, desired)},
	Show:    show,
	Inspect: integrations.InspectShown,
	Plan:    planLabels,
}

var query = compile.NewQuery(compile.Namespaces, queries.NamespaceLabels, (*queries.NamespaceLabelsResponse).GetItems)

type wanted struct {
	// Labels is JSON. The step checks it, so that a bad label fails nothing else.
	Labels string                 `json:"labels"`
	Admin  bool                   `json:"admin,omitempty"`
	State  *queries.StateSettings `json:"state,omitempty"`
}

func desired(f *compile.File, ns *queries.LabelledNamespace) error {
	if ns.Labels == nil || queries.Value(ns.Delete) {
		return nil
	}
	return f.Want(spec.NamespaceTarget(ns.Cluster.Name, ns.Name), wanted{Labels: *ns.Labels, Admin: queries.Value(ns.ClusterAdmin), State: f.Settings().State})
}

func show(_ context.Context, step *integrations.Step) ([]manifest.Live, error) {
	fragments, err := integrations.Pieces[wanted](step)
	if err != nil || len(fragments) > 1 {
		return nil, err
	}
	labels, err := parse(fragments[0].Data.Labels)
	if err != nil {
		return nil, fault.Permanentf("%s: labels: %w", fragments[0].File, err)
	}
	if len(labels) == 0 {
		return nil, nil
	}
	return []manifest.Live{{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": step.Target.Name, "labels": labels}}}, nil
}

func planLabels(ctx context.Context, step *integrations.Step) (p plan.Plan, _ error) {
	fragments, err := integrations.Pieces[wanted](step)
	if err != nil {
		return p, err
	}
	if len(fragments) > 1 {
		p.Notef("the labels are left alone: both %s and %s define the namespace", fragments[0].File, fragments[1].File)
		return p, nil
	}
	file, want := fragments[0].File, fragments[0].Data
	labels, err := parse(want.Labels)
	if err != nil {
		return p, fault.Permanentf("%s: labels: %w", file, err)
	}
	owned, err := openKeyList(ctx, step, want.State)
	if err != nil {
		return p, err
	}
	if len(labels) == 0 && owned.knownEmpty() {
		return p, nil
	}
	view, err := step.Kube(ctx, want.Admin)
	if err != nil {
		return p, err
	}
	live, err := view.Namespace(ctx, step.Target.Name)
	switch {
	case err != nil:
		return p, err
	case live == nil && len(labels) > 0:
		return p, kube.AwaitNamespace(step.Target.Name)
	case live == nil:
		return p, nil
	}
	w := &writer{view: view, namespace: step.Target.Name, file: file, labels: labels, keyList: owned}
	p.Actions, err = w.plan(live)
	return p, err
}
