package integrations

import (
	"errors"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/apply"
)

// ManagedType is a kind, limited to the names that a namespace's
// managedResourceNames lists for it. Of several entries the last counts.
func ManagedType(kind string, names []queries.ManagedNames) apply.Type {
	t := apply.Type{Kind: kind}
	for _, entry := range names {
		if entry.Resource == kind {
			t.Names, t.Named = entry.ResourceNames, true
		}
	}
	return t
}

// fixed is the fragment of an integration that manages one type in a namespace.
type fixed[T any] struct {
	Admin bool       `json:"admin,omitempty"`
	Type  apply.Type `json:"type"`
	Data  T          `json:"data"`
}

// WantFixed gives such an integration a step on a namespace, unless the file says
// delete or data is nil.
func WantFixed[T any](f *compile.File, ns *queries.NamespaceHead, t apply.Type, data *T) error {
	target, admin := spec.NamespaceTarget(ns.Cluster.Name, ns.Name), queries.Value(ns.ClusterAdmin)
	switch {
	case queries.Value(ns.Delete):
		return nil
	case data == nil:
		return f.LeaveAlone(target, spec.Scope{Admin: admin})
	}
	return f.WantIn(target, spec.Scope{Admin: admin, Types: []string{t.Kind}}, fixed[T]{Admin: admin, Type: t, Data: *data})
}

// RenderFixed fills a set from the fragments of WantFixed: objects returns the
// bodies that one of them wants.
func RenderFixed[T any](step *Step, set *apply.Set, objects func(T) ([]map[string]any, error)) (*apply.Set, error) {
	fragments, err := Pieces[fixed[T]](step)
	if err != nil {
		return nil, err
	}
	set.Namespace = step.Target.Name
	var errs []error
	for _, fragment := range fragments {
		set.Admin = set.Admin || fragment.Data.Admin
		errs = append(errs, set.Manage(fragment.Data.Type))
	}
	for _, fragment := range fragments {
		bodies, err := objects(fragment.Data.Data)
		if err != nil {
			errs = append(errs, fault.Permanentf("%s: %w", fragment.File, err))
		}
		for _, body := range bodies {
			errs = append(errs, set.AddNew(body, fragment.File))
		}
	}
	return set, errors.Join(errs...)
}

// TakeOverOptions are upstream's --take-over and --no-take-over.
var TakeOverOptions = []Option{{Name: "take-over", Switch: true}, {Name: "no-take-over", Switch: true, negates: "take-over"}}
