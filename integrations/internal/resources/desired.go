// Package resources holds the integrations that apply a namespace's
// openshiftResources. They share a query and differ in their providers.
package resources

import (
	"fmt"
	"slices"

	"qfleet/internal/estate"
	"qfleet/internal/queries"
	"qfleet/internal/spec"
)

var query = estate.NewQuery(estate.Namespaces, queries.Resources, (*queries.ResourcesResponse).GetItems)

// declared is what one namespace file wants of one integration.
type declared struct {
	Admin     bool                   `json:"admin,omitempty"`
	Types     []string               `json:"types,omitzero"`
	Overrides []queries.TypeOverride `json:"overrides,omitzero"`
	Names     []queries.ManagedNames `json:"names,omitzero"`
	Entries   []entry                `json:"entries"`
	RepoURL   string                 `json:"repoUrl"`
}

// entry is an item of openshiftResources, with its file's text moved to Content.
type entry struct {
	queries.Entry
	Content spec.Content `json:"content,omitzero"`
	// Missing is the error for an entry whose file does not exist.
	Missing string `json:"missing,omitempty"`
}

func (v *variant) desired(f *estate.File, ns *queries.ResourceNamespace) error {
	if queries.Value(ns.Delete) || v.types == nil && len(ns.ManagedResourceTypes) == 0 {
		return nil
	}
	d := declared{
		Admin: queries.Value(ns.ClusterAdmin), RepoURL: f.Settings().RepoURL,
		Types: ns.ManagedResourceTypes, Overrides: ns.ManagedResourceTypeOverrides, Names: ns.ManagedResourceNames,
	}
	d.Entries = v.entries(f, ns.Path, ns.OpenshiftResources)
	for _, shared := range ns.SharedResources {
		d.Entries = append(d.Entries, v.entries(f, shared.Path, shared.OpenshiftResources)...)
	}
	if len(d.Entries) == 0 {
		return nil
	}
	return f.Want(spec.NamespaceTarget(ns.Cluster.Name, ns.Name), d)
}

// entries picks this integration's items from the list of one datafile.
func (v *variant) entries(f *estate.File, datafile string, items []queries.Entry) []entry {
	var picked []entry
	for i, item := range items {
		if !slices.Contains(v.providers, item.Provider) {
			continue
		}
		e := entry{Entry: item}
		if item.Resource != nil {
			e.Content = f.Content(item.Resource.Content)
			e.Resource = &queries.ResourceFile{Path: item.Resource.Path, Schema: item.Resource.Schema}
		} else if item.Path == "" {
			file := "its file"
			if path := f.Written(datafile, "openshiftResources", i, "path"); path != "" {
				file = path
			}
			e.Missing = fmt.Sprintf("%s: openshiftResources[%d]: %s does not exist below resources/", datafile, i, file)
		}
		picked = append(picked, e)
	}
	return picked
}
