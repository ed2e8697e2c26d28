// Package namespaces is openshift-namespaces: it creates and deletes namespaces.
package namespaces

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/budget"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// Integration is openshift-namespaces.
var Integration = &integrations.Integration{
	Name:    "openshift-namespaces",
	Desired: []compile.Reader{compile.Read(query, desired)},
	Show:    show,
	Inspect: integrations.InspectShown,
	Plan:    planNamespace,
}

var query = compile.NewQuery(compile.Namespaces, queries.Namespaces, (*queries.NamespacesResponse).GetItems)

type wanted struct {
	Delete   bool `json:"delete,omitempty"`
	External bool `json:"external,omitempty"`
	Admin    bool `json:"admin,omitempty"`
}

func desired(f *compile.File, ns *queries.Namespace) error {
	var critical []string
	if !queries.Value(ns.Delete) || queries.Value(ns.ManagedByExternal) {
		critical = []string{ns.Name}
	}
	return f.WantCritical(spec.NamespaceTarget(ns.Cluster.Name, ns.Name), wanted{
		Delete:   queries.Value(ns.Delete),
		External: queries.Value(ns.ManagedByExternal),
		Admin:    queries.Value(ns.ClusterAdmin),
	}, critical)
}

// definition returns what the namespace's one file wants.
func definition(step *integrations.Step) (want wanted, _ error) {
	fragments, err := integrations.Pieces[wanted](step)
	if err != nil {
		return want, err
	}
	if len(fragments) > 1 {
		var files []string
		for _, fragment := range fragments {
			files = append(files, fragment.File)
		}
		return want, fault.Permanentf("the namespace %s has multiple definitions: %s", step.Target, strings.Join(files, ", "))
	}
	name, want := step.Target.Name, fragments[0].Data
	if !want.External && len(validation.IsDNS1123Label(name)) > 0 {
		return want, fault.Permanentf("%s: name: %q is no name for a namespace: use up to 63 lower-case letters, digits and hyphens", fragments[0].File, name)
	}
	return want, nil
}

func show(_ context.Context, step *integrations.Step) ([]manifest.Live, error) {
	if want, err := definition(step); err != nil || want.External || want.Delete {
		return nil, err
	}
	return []manifest.Live{bare(step.Target.Name)}, nil
}

func bare(name string) manifest.Live {
	return manifest.Live{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}
}

func planNamespace(ctx context.Context, step *integrations.Step) (p plan.Plan, _ error) {
	want, err := definition(step)
	if err != nil || want.External {
		return p, err
	}
	name := step.Target.Name
	view, err := step.Kube(ctx, want.Admin)
	if err != nil {
		return p, err
	}
	live, err := view.Namespace(ctx, name)
	if err != nil {
		return p, err
	}
	var count plan.Count
	if !want.Delete {
		count.Wanted = 1
	}
	// One that is going as it should is not checked again, so it counts as gone.
	going := live != nil && want.Delete && live.Terminating()
	if live != nil && !going {
		count.Present = 1
	}
	p.Tally("Namespace", count)
	switch {
	case live == nil && !want.Delete:
		p.Actions = append(p.Actions, plan.Action{
			Summary: plan.Summary{Verb: plan.Create, Kind: "Namespace", Name: name},
			Do:      func(ctx context.Context) error { return view.CreateNamespace(ctx, name, kube.Real) },
			Assume:  func() { view.AssumeNamespace(name) },
			Preview: func(ctx context.Context, _ plan.Outlook) (plan.Preview, error) { return previewCreate(ctx, view, name) },
		})
	case live != nil && want.Delete && !live.Terminating():
		p.Actions = append(p.Actions, plan.Action{
			Summary: plan.Summary{Verb: plan.Delete, Kind: "Namespace", Name: name},
			Removes: true,
			Charge:  &budget.Charge{ID: live.UID(), Critical: true},
			Do:      func(ctx context.Context) error { return view.DeleteNamespace(ctx, live, kube.Real) },
			Preview: func(ctx context.Context, _ plan.Outlook) (plan.Preview, error) { return previewDelete(ctx, view, live) },
		})
	case live != nil && !want.Delete && live.Terminating():
		return p, fault.Waitf("namespace %s is being deleted, and will be created again once it is gone", name)
	}
	return p, nil
}
