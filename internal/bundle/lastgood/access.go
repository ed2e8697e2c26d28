package lastgood

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"qfleet/internal/bundle"
)

// nameKeptAccess says of each stand-in what it grants that the file as written does not.
// Whoever made the commit may believe that access to be gone.
func (a *admission) nameKeptAccess() {
	described := map[string]string{}
	for i := range a.next.Invalid {
		invalid := &a.next.Invalid[i]
		if !invalid.StandsIn {
			continue
		}
		old := a.next.standIns[invalid.Path].file
		switch old.Schema {
		case roleSchema:
			invalid.KeptAccess = a.keptGrants(old)
		case "/access/user-1.yml", "/access/bot-1.yml":
			invalid.KeptAccess = a.keptRoles(old, described)
		}
	}
}

func (a *admission) keptGrants(role *bundle.File) []string {
	kept := grantsOf(a.next.Bundle, role)
	if written := a.written(role.Path); written != nil && written.Schema == roleSchema {
		granted := map[string]bool{}
		for _, grant := range grantsOf(a.bundle, written) {
			granted[grant] = true
		}
		kept = slices.DeleteFunc(kept, func(grant string) bool { return granted[grant] })
	}
	return kept
}

// keptRoles describes each role once in described, as many members may share it.
func (a *admission) keptRoles(member *bundle.File, described map[string]string) (kept []string) {
	var listed []string
	if written := a.written(member.Path); written != nil {
		listed = appendRefs(nil, written.Value().Get("roles"))
	}
	for _, path := range appendRefs(nil, member.Value().Get("roles")) {
		role := a.next.Bundle.Datafiles.Get(path)
		written := a.written(path)
		staysGranted := slices.Contains(listed, path) && written != nil && written.Schema == roleSchema
		if role == nil || staysGranted {
			continue
		}
		if described[path] == "" {
			described[path] = describeRole(a.next.Bundle, role)
		}
		kept = append(kept, described[path])
	}
	return kept
}

func describeRole(b *bundle.Bundle, role *bundle.File) string {
	name := "the role " + cmp.Or(text(role.Value(), "name"), role.Path)
	if grants := grantsOf(b, role); len(grants) > 0 {
		return fmt.Sprintf("%s (%s)", name, strings.Join(grants, ", "))
	}
	return name
}

// grantsOf describes the items of a role's access that lead somewhere in b.
func grantsOf(b *bundle.Bundle, role *bundle.File) (grants []string) {
	access := role.Value().Get("access")
	if !access.Is(bundle.List) {
		return nil
	}
	for _, item := range access.Members {
		what := cmp.Or(text(item.Value, "role"), text(item.Value, "clusterRole"), "the group "+text(item.Value, "group"))
		if namespace := follow(b, item.Value, "namespace"); namespace != nil {
			cluster := follow(b, namespace, "cluster")
			grants = append(grants, fmt.Sprintf("%s in %s/%s", what, text(cluster, "name"), text(namespace, "name")))
		}
		if cluster := follow(b, item.Value, "cluster"); cluster != nil {
			grants = append(grants, fmt.Sprintf("%s on %s", what, text(cluster, "name")))
		}
	}
	return grants
}

// follow returns the file that a member refers to, or nil.
func follow(b *bundle.Bundle, holder *bundle.Value, key string) *bundle.Value {
	file, _ := b.Referred(text(holder.Get(key), "$ref")) // One that cannot be read leads nowhere.
	if file == nil {
		return nil
	}
	return file.Value()
}

func text(holder *bundle.Value, key string) string {
	if v := holder.Get(key); v.Is(bundle.String) {
		return v.Text
	}
	return ""
}
