package compile

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/diagnostic"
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
	// count tells a further one from those that are tolerated.
	count int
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
	items, err := askAbout[fieldValue](p, field, fmt.Sprintf("value: %s { %s }", field.name, field.selection), filter)
	if err == nil && items == nil {
		err = fmt.Errorf("the server gives no %s", field.list)
	}
	if source.UnknownIn(err) != nil {
		return nil // No file can have a field that the schema lacks.
	}
	if err != nil {
		return err
	}
	items = slices.DeleteFunc(items, func(item fieldValue) bool { return countDangling(field, item.Value) == 0 })
	names := map[string][]string{}
	if len(items) > 0 && field.names != "" {
		if names, err = p.memberNames(field, filter); err != nil {
			return err
		}
	}
	for _, item := range items {
		if _, known := found[item.Path]; !known {
			found[item.Path] = danglingRef{schema: field.schema, field: field.name, count: countDangling(field, item.Value), names: names[item.Path]}
		}
	}
	return nil
}

type fieldValue struct {
	Path  string
	Value json.RawMessage
}

// memberNames returns them by path. There are none if any member lacks a name.
func (p *pass) memberNames(field refField, filter map[string]any) (map[string][]string, error) {
	members, err := askAbout[map[string]string](p, field, field.names, filter)
	names := map[string][]string{}
	for _, member := range members {
		path := member["path"]
		delete(member, "path")
		names[path] = slices.Collect(maps.Values(member))
	}
	return names, err
}

// askAbout takes partial data, as the errors are what is searched for.
func askAbout[T any](p *pass, field refField, selection string, filter map[string]any) ([]T, error) {
	query := fmt.Sprintf("query References($filter: JSON) { items: %s(filter: $filter) { path %s } }", field.list, selection)
	response, err := p.snapshot.Query(p.ctx, source.Request{Query: query, Variables: map[string]any{"filter": filter}})
	if err != nil {
		return nil, err
	}
	if len(response.Data) == 0 {
		return nil, source.Refusal(response)
	}
	var data struct{ Items []T }
	err = json.Unmarshal(response.Data, &data)
	return data.Items, err
}

// countDangling judges the answer for a field that its file has. A list of $refs is null as a whole.
func countDangling(field refField, value json.RawMessage) (count int) {
	if field.name != "access" {
		if string(value) == "null" {
			return 1
		}
		return 0
	}
	var items []struct {
		Role, ClusterRole, Group string
		Namespace, Cluster       *struct{}
	}
	_ = json.Unmarshal(value, &items) // Anything else fails the roles' own query.
	for _, item := range items {
		grants := item.Role+item.ClusterRole+item.Group != ""
		if grants && item.Namespace == nil && item.Cluster == nil {
			count++
		}
	}
	return count
}

func diagnosticsOf(dangling map[string]danglingRef) (list []diagnostic.Diagnostic) {
	for _, path := range slices.Sorted(maps.Keys(dangling)) {
		field := dangling[path].field
		list = append(list, diagnostic.Diagnostic{
			File: bundle.DataDir + path, Severity: diagnostic.Error, Code: diagnostic.DanglingRef,
			At: diagnostic.Path{}.Key(field), Subject: strconv.Itoa(dangling[path].count), Message: field + ": a $ref leads to no file",
		})
	}
	return list
}
