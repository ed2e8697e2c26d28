package apply

import (
	"context"
	"slices"

	"qfleet/internal/compat/py"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

const rbacGroup = "rbac.authorization.k8s.io"

var roleResources = map[string]kube.Resource{
	"Role":        {Group: rbacGroup, Version: "v1", Kind: "Role", Plural: "roles", Namespaced: true},
	"ClusterRole": {Group: rbacGroup, Version: "v1", Kind: "ClusterRole", Plural: "clusterroles"},
}

// missingRoles lists the roles that the set binds and the cluster lacks. The server takes
// such a binding, which then grants nothing.
func (p *planner) missingRoles(ctx context.Context) (missing []plan.MissingRole) {
	var asked []plan.MissingRole
	for _, o := range p.set.Objects {
		role, binds := boundRole(o)
		if !binds || slices.Contains(asked, role) {
			continue
		}
		asked = append(asked, role)
		ref := kube.Ref{Resource: roleResources[role.Kind], Name: role.Name}
		if ref.Namespaced {
			ref.Namespace = p.set.Namespace
		}
		// A token that may not read roles cannot tell.
		if live, err := p.view.Get(ctx, ref); live == nil && err == nil {
			missing = append(missing, role)
		}
	}
	return missing
}

// boundRole passes over a binding that is made from a secret, as the role's name may be one.
func boundRole(o *manifest.Object) (role plan.MissingRole, binds bool) {
	if o.Group() != rbacGroup || o.Sensitive {
		return role, false
	}
	role.Source = o.Source
	role.Kind, _ = py.At(o.Body, "roleRef", "kind").(string)
	role.Name, _ = py.At(o.Body, "roleRef", "name").(string)
	canBind := role.Kind == "ClusterRole" || role.Kind == "Role" && o.Kind() == "RoleBinding"
	return role, canBind && role.Name != ""
}
