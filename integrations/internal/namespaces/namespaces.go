// Package namespaces is openshift-namespaces: it creates and deletes namespaces.
package namespaces

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"qfleet/integrations"
	"qfleet/internal/estate"
	"qfleet/internal/fault"
	"qfleet/internal/kube"
	"qfleet/internal/plan"
	"qfleet/internal/queries"
	"qfleet/internal/spec"
)

// Integration is openshift-namespaces.
var Integration = &integrations.Integration{
	Name:    "openshift-namespaces",
	Desired: []estate.Reader{estate.Read(query, desired)},
	Plan:    planNamespace,
}

var query = estate.NewQuery(estate.Namespaces, queries.Namespaces, (*queries.NamespacesResponse).GetItems)

type wanted struct {
	Delete   bool `json:"delete,omitempty"`
	External bool `json:"external,omitempty"`
	Admin    bool `json:"admin,omitempty"`
}

func desired(f *estate.File, ns *queries.Namespace) error {
	return f.Want(spec.NamespaceTarget(ns.Cluster.Name, ns.Name), wanted{
		Delete:   queries.Value(ns.Delete),
		External: queries.Value(ns.ManagedByExternal),
		Admin:    queries.Value(ns.ClusterAdmin),
	})
}

func planNamespace(ctx context.Context, step *integrations.Step) (p plan.Plan, _ error) {
	pieces, err := integrations.Pieces[wanted](step)
	if err != nil {
		return p, err
	}
	if len(pieces) > 1 {
		var files []string
		for _, piece := range pieces {
			files = append(files, piece.File)
		}
		return p, fault.Permanent("the namespace %s has multiple definitions: %s", step.Target, strings.Join(files, ", "))
	}
	name, want := step.Target.Name, pieces[0].Data
	if want.External {
		return p, nil
	}
	if len(validation.IsDNS1123Label(name)) > 0 {
		return p, fault.Permanent("%s: name: %q is no name for a namespace: use up to 63 lower-case letters, digits and hyphens", pieces[0].File, name)
	}
	view, err := step.Kube(ctx, want.Admin)
	if err != nil {
		return p, err
	}
	live, err := view.Namespace(ctx, name)
	switch {
	case err != nil:
		return p, err
	case live == nil && !want.Delete:
		p.Actions = append(p.Actions, plan.Action{
			Summary: plan.Summary{Verb: plan.Create, Kind: "Namespace", Name: name},
			Do:      func(ctx context.Context) error { return view.CreateNamespace(ctx, name, kube.Real) },
		})
	case live != nil && want.Delete && !live.Terminating():
		p.Actions = append(p.Actions, plan.Action{
			Summary: plan.Summary{Verb: plan.Delete, Kind: "Namespace", Name: name},
			Removes: true,
			Do:      func(ctx context.Context) error { return view.DeleteNamespace(ctx, live, kube.Real) },
		})
	case live != nil && !want.Delete && live.Terminating():
		return p, fault.Wait("namespace %s is being deleted, and will be created again once it is gone", name)
	}
	return p, nil
}
