package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
)

const rbac = "rbac.authorization.k8s.io"

var (
	roleBindings        = binder{kind: "RoleBinding", stamp: manifest.Stamp{Integration: "openshift-rolebindings", Version: "0.3.0"}}
	clusterRoleBindings = binder{kind: "ClusterRoleBinding", stamp: manifest.Stamp{Integration: "openshift-clusterrolebindings", Version: "0.1.0"}}

	namespaces = compile.NewQuery(compile.Namespaces, queries.RoleNamespaces, (*queries.RoleNamespacesResponse).GetItems)
)

// RoleBindings is openshift-rolebindings.
var RoleBindings = &integrations.Integration{
	Name:    roleBindings.stamp.Integration,
	Options: []integrations.Option{{Name: "support-role-ref", Switch: true}},
	Desired: []compile.Reader{
		compile.Read(namespaces, func(f *compile.File, ns *queries.RoleNamespace) error {
			target, admin := spec.NamespaceTarget(ns.Cluster.Name, ns.Name), queries.Value(ns.ClusterAdmin)
			switch {
			case queries.Value(ns.Delete):
				return nil
			case !queries.Value(ns.ManagedRoles):
				return f.LeaveAlone(target, spec.Scope{Admin: admin})
			}
			p := scope{Admin: admin, Type: integrations.ManagedType("RoleBinding."+rbac, ns.ManagedResourceNames)}
			return f.WantIn(target, spec.Scope{Admin: admin, Types: []string{p.Type.Kind}}, p.withAuth(f, ns.Cluster.Name))
		}),
		readRoles(func(f *compile.File, item *queries.Access, g grant) error {
			g.Name = cmp.Or(queries.Value(item.Role), queries.Value(item.ClusterRole))
			g.Local = queries.Value(item.Role) != ""
			if item.Namespace == nil || g.Name == "" {
				return nil
			}
			return f.Join(spec.NamespaceTarget(item.Namespace.Cluster.Name, item.Namespace.Name), fragment{Grant: &g})
		}),
	},
	Stamp:   roleBindings.stamp.Integration,
	Render:  roleBindings.render,
	Inspect: integrations.InspectRendered("access"),
}

// ClusterRoleBindings is openshift-clusterrolebindings.
var ClusterRoleBindings = &integrations.Integration{
	Name: clusterRoleBindings.stamp.Integration,
	Desired: []compile.Reader{
		compile.Read(clusters, func(f *compile.File, c *queries.RoleCluster) error {
			cluster := f.Cluster(c.Name)
			if !queries.Value(c.ManagedClusterRoles) || cluster == nil || cluster.Token == nil {
				return nil
			}
			return f.Want(spec.ClusterTarget(c.Name), scope{Type: apply.Type{Kind: "ClusterRoleBinding." + rbac}}.withAuth(f, c.Name))
		}),
		readRoles(func(f *compile.File, item *queries.Access, g grant) error {
			g.Name = queries.Value(item.ClusterRole)
			if item.Cluster == nil || g.Name == "" {
				return nil
			}
			return f.Join(spec.ClusterTarget(item.Cluster.Name), fragment{Grant: &g})
		}),
	},
	Stamp:   clusterRoleBindings.stamp.Integration,
	Render:  clusterRoleBindings.render,
	Inspect: integrations.InspectRendered("access"),
}

type binder struct {
	kind  string
	stamp manifest.Stamp
}

// binding gives one role to one subject.
type binding struct {
	roleKind, role string
	// namespace is set if the subject is a service account.
	namespace, subject string
}

func (b binder) render(_ context.Context, step *integrations.Step) (*apply.Set, error) {
	a, err := read(step)
	if err != nil {
		return nil, err
	}
	set := &apply.Set{Stamp: b.stamp, Namespace: step.Target.Namespace(), Again: a.expiry}
	var errs []error
	for _, p := range a.scopes {
		set.Admin = set.Admin || p.Admin
		errs = append(errs, set.Manage(p.Type))
	}
	for _, g := range a.expired {
		for _, ended := range bindingsOf(g, a.scopes[0], false) {
			set.Expired = append(set.Expired, ended.name())
		}
	}
	named := map[string]binding{}
	for _, g := range a.grants {
		for _, wanted := range bindingsOf(g, a.scopes[0], step.Option("support-role-ref") == "true") {
			// A clash is no error, as that would keep all other access from being revoked.
			winner, taken := named[wanted.name()]
			if !taken {
				named[wanted.name()] = wanted
				errs = append(errs, set.AddNew(b.body(wanted), g.file))
			} else if winner != wanted {
				set.Notes = append(set.Notes, fmt.Sprintf("%s: %s is not granted: the name %s is taken by %s", g.file, wanted, wanted.name(), winner))
			}
		}
	}
	return set, errors.Join(errs...)
}

func bindingsOf(g grant, p *scope, localRoles bool) (bindings []binding) {
	kind := "ClusterRole"
	if g.Local && localRoles {
		kind = "Role"
	}
	for _, user := range p.usernames(g) {
		bindings = append(bindings, binding{roleKind: kind, role: g.Name, subject: user})
	}
	for _, bot := range g.Bots {
		if namespace, name, _ := strings.Cut(bot, "/"); namespace != "" && name != "" {
			bindings = append(bindings, binding{roleKind: kind, role: g.Name, namespace: namespace, subject: name})
		}
	}
	return bindings
}

func (b binding) name() string {
	if b.namespace == "" {
		return b.role + "-" + b.subject
	}
	return b.role + "-" + b.namespace + "-" + b.subject
}

func (b binding) String() string {
	return b.roleKind + " " + b.role + " for " + strings.TrimPrefix(b.namespace+"/"+b.subject, "/")
}

func (b binder) body(wanted binding) map[string]any {
	subject := map[string]any{"kind": "User", "name": wanted.subject}
	if wanted.namespace != "" {
		subject["kind"], subject["namespace"] = "ServiceAccount", wanted.namespace
	}
	return map[string]any{
		"apiVersion": rbac + "/v1", "kind": b.kind,
		"metadata": map[string]any{"name": wanted.name()},
		"roleRef":  map[string]any{"kind": wanted.roleKind, "name": wanted.role},
		"subjects": []any{subject},
	}
}
