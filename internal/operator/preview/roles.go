package preview

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
)

// dropProvidedRoles forgets the missing roles that the change or the rest of the bundle brings.
func (v *visit) dropProvidedRoles(ctx context.Context, around *surroundings) {
	v.missingRoles = slices.DeleteFunc(v.missingRoles, func(role plan.MissingRole) bool {
		switch {
		case around.created[identify(v.target, role.Kind, role.Name)]:
			return true
		case role.Kind == "ClusterRole":
			return around.named()[role.Kind+"/"+role.Name]
		}
		return v.wantsRole(ctx, role.Name)
	})
}

// wantsRole asks the steps that manage Roles, as they may not have been visited.
func (v *visit) wantsRole(ctx context.Context, name string) bool {
	managesRoles := func(piece spec.Piece) bool {
		return piece.Scope != nil && slices.ContainsFunc(piece.Scope.Types, func(t string) bool { return strings.HasPrefix(t+".", "Role.") })
	}
	for i := range v.spec.Parts {
		if part := &v.spec.Parts[i]; slices.ContainsFunc(part.Pieces, managesRoles) {
			set, _ := v.offline.NewRun(v.spec).Render(ctx, part) // What cannot be rendered brings nothing.
			if set != nil && set.Wants("rbac.authorization.k8s.io", "Role", name) {
				return true
			}
		}
	}
	return false
}

// roleWarnings has one for each file and role, whatever the number of bindings.
func roleWarnings(visits []*visit) (warnings []string) {
	var roles []plan.MissingRole
	targets := map[plan.MissingRole][]string{}
	for _, v := range visits {
		for _, role := range v.missingRoles {
			if targets[role] == nil {
				roles = append(roles, role)
			}
			targets[role] = append(targets[role], v.target.String())
		}
	}
	for _, role := range roles {
		warnings = append(warnings, fmt.Sprintf("%s binds %s/%s, which the cluster lacks and the bundle does not create, so it grants nothing in %s",
			role.Source, role.Kind, role.Name, words.Some(slices.Compact(targets[role]))))
	}
	return warnings
}
