package compile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/core/spec"
)

// A qontract-server gives null for a dangling $ref in an optional field, and leaves a member
// with one out of its role. Either would read as "not wanted", so they are searched for.

const (
	userSchema = "/access/user-1.yml"
	botSchema  = "/access/bot-1.yml"
)

// refField is a top-level field whose dangling $ref fails no query.
type refField struct {
	schema, list, name string
	// selection is what to ask of it, and names are the fields that name a member.
	selection, names string
}

var refFields = []refField{
	{schema: "/openshift/cluster-1.yml", list: "clusters_v1", name: "ocm", selection: "__typename"},
	{schema: "/openshift/namespace-1.yml", list: "namespaces_v1", name: "quota", selection: "__typename"},
	{schema: "/openshift/namespace-1.yml", list: "namespaces_v1", name: "limitRanges", selection: "__typename"},
	{schema: "/access/role-1.yml", list: "roles_v1", name: "access", selection: "role clusterRole group namespace { __typename } cluster { __typename }"},
	{schema: userSchema, list: "users_v1", name: "roles", selection: "__typename", names: "org_username github_username"},
	{schema: botSchema, list: "bots_v1", name: "roles", selection: "__typename", names: "openshift_serviceaccount"},
}

// danglingRef is the first in its file.
type danglingRef struct {
	schema, field string
	// names are those of a user or bot.
	names []string
}

// findDanglingRefs returns them by file. It asks only about the files that may have changed.
func (p *pass) findDanglingRefs(last *pass) (map[string]danglingRef, error) {
	changes, known := p.changesSince(last)
	anyMayDangle := !known || slices.ContainsFunc(changes, func(c source.Change) bool { return c.Removed && !c.Resource })
	found := map[string]danglingRef{}
	stale := map[string][]string{} // Paths by $schema.
	if !anyMayDangle {
		maps.Copy(found, last.dangling)
		for _, c := range changes {
			if !c.Resource {
				stale[c.Schema] = append(stale[c.Schema], c.Path)
				delete(found, c.Path)
			}
		}
		if slices.ContainsFunc(changes, func(c source.Change) bool { return c.Added && !c.Resource }) {
			for path, ref := range found {
				stale[ref.schema] = append(stale[ref.schema], path)
			}
			clear(found)
		}
	}
	for _, field := range refFields {
		if !anyMayDangle && len(stale[field.schema]) == 0 {
			continue
		}
		if err := p.searchField(field, stale[field.schema], found); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// searchField looks in the files at the paths or, if there are none or too many, in all.
func (p *pass) searchField(field refField, paths []string, found map[string]danglingRef) error {
	filter := map[string]any{field.name: map[string]any{"ne": nil}} // A filter sees the $ref itself.
	if len(paths) > 0 && len(strings.Join(paths, `","`)) <= pathBytesPerQuery {
		filter["path"] = map[string]any{"in": paths}
	}
	var items []struct {
		Path  string
		Value json.RawMessage
	}
	if err := p.askAbout(field, fmt.Sprintf("path value: %s { %s }", field.name, field.selection), filter, &items); err != nil {
		return err
	}
	for _, item := range items {
		if _, known := found[item.Path]; known || !dangles(field, item.Value) {
			continue
		}
		ref := danglingRef{schema: field.schema, field: field.name}
		if field.names != "" {
			var members []map[string]string
			if err := p.askAbout(field, field.names, map[string]any{"path": item.Path}, &members); err != nil {
				return err
			}
			for _, member := range members {
				ref.names = slices.AppendSeq(ref.names, maps.Values(member))
			}
		}
		found[item.Path] = ref
	}
	return nil
}

// askAbout takes partial data: here an error is a finding. A schema without the field has no such files.
func (p *pass) askAbout(field refField, selection string, filter map[string]any, items any) error {
	query := fmt.Sprintf("query References($filter: JSON) { items: %s(filter: $filter) { %s } }", field.list, selection)
	response, err := p.snapshot.Query(p.ctx, source.Request{Query: query, Variables: map[string]any{"filter": filter}})
	if err != nil || len(response.Data) == 0 {
		return err
	}
	return json.Unmarshal(response.Data, &struct{ Items any }{items})
}

// dangles judges the answer for a field that its file has.
func dangles(field refField, value json.RawMessage) bool {
	if field.name != "access" {
		return string(value) == "null"
	}
	type accessItem struct {
		Role, ClusterRole, Group string
		Namespace, Cluster       *struct{}
	}
	var items []accessItem
	_ = json.Unmarshal(value, &items) // Anything else fails the roles' own query.
	return slices.ContainsFunc(items, func(item accessItem) bool {
		grants := item.Role+item.ClusterRole+item.Group != ""
		return grants && item.Namespace == nil && item.Cluster == nil
	})
}

func diagnosticsOf(dangling map[string]danglingRef) (list []diagnostic.Diagnostic) {
	for _, path := range slices.Sorted(maps.Keys(dangling)) {
		field := dangling[path].field
		list = append(list, diagnostic.Diagnostic{
			File: bundle.DataDir + path, Severity: diagnostic.Error, Code: diagnostic.DanglingRef,
			At: diagnostic.Path{}.Key(field), Message: field + ": a $ref leads to no file",
		})
	}
	return list
}

// targetsOfMembers returns, for each user or bot with a dangling role, where it has had access.
// A server keeps no last good version, so that is read from the last specs. Without any, it is unknown.
func (p *pass) targetsOfMembers(integrations []Integration, previous map[spec.Target]*spec.Spec) map[string][]spec.Target {
	targets := map[string][]spec.Target{}
	byName := map[string][]string{}
	for path, ref := range p.dangling {
		if len(ref.names) == 0 || len(previous) == 0 {
			continue
		}
		targets[path] = []spec.Target{}
		for _, name := range ref.names {
			byName[name] = append(byName[name], path)
		}
	}
	if len(targets) == 0 {
		return nil
	}
	delete(byName, "")
	readsRoles := map[string]bool{}
	for _, integration := range integrations {
		readsRoles[integration.Name] = integration.readsRoot(Roles)
	}
	for _, target := range slices.SortedFunc(maps.Keys(previous), spec.Target.Compare) {
		var members []string
		for _, part := range previous[target].Parts {
			if readsRoles[part.Integration] {
				members = append(members, membersOf(part, byName)...)
			}
		}
		slices.Sort(members)
		for _, path := range slices.Compact(members) {
			if targets[path] != nil {
				targets[path] = append(targets[path], target)
			}
		}
	}
	return targets
}

// membersOf returns the files of the names that a part has, and those that it doubts, as it has lost their names.
func membersOf(part spec.Part, byName map[string][]string) []string {
	paths := slices.Clone(part.Doubts)
	for _, fragment := range part.Pieces {
		for text := range bytes.SplitSeq(fragment.Data, []byte(`"`)) {
			paths = append(paths, byName[string(text)]...)
		}
	}
	return paths
}
