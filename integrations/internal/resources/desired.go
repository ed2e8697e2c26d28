// Package resources holds the integrations that apply a namespace's
// openshiftResources. They share a query and differ in their providers.
package resources

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/spec"
)

var query = compile.NewQuery(compile.Namespaces, queries.Resources, (*queries.ResourcesResponse).GetItems).Using(resourcesOf)

func resourcesOf(ns *queries.ResourceNamespace) (paths []string) {
	entries := slices.Clone(ns.OpenshiftResources)
	for _, shared := range ns.SharedResources {
		entries = append(entries, shared.OpenshiftResources...)
	}
	for _, e := range entries {
		if e.Resource != nil {
			paths = append(paths, e.Resource.Path)
		} else if e.Provider != providerSecret {
			paths = append(paths, compile.MissingResource)
		}
	}
	return paths
}

var templateClusters = compile.NewQuery(compile.Clusters, queries.TemplateClusters, (*queries.TemplateClustersResponse).GetItems)

// declared is what one namespace file wants of one integration.
type declared struct {
	Admin     *bool                  `json:"admin,omitempty"`
	Types     []string               `json:"types,omitzero"`
	Overrides []queries.TypeOverride `json:"overrides,omitzero"`
	Names     []queries.ManagedNames `json:"names,omitzero"`
	// Entries are the namespace's own, then the shared ones.
	Entries []entry `json:"entries"`
	RepoURL string  `json:"repoUrl"`
	// Context is there only if there are templates, so that other namespaces do
	// not run when it changes.
	Context *templateContext `json:"context,omitempty"`
}

// entry is an item of openshiftResources, with its file's text moved to Content.
type entry struct {
	queries.Entry
	Content spec.Content `json:"content,omitzero"`
	// Missing is the error for an entry whose file does not exist.
	Missing string `json:"missing,omitempty"`
}

// templateContext is the rest of what a template sees of its namespace.
type templateContext struct {
	Labels      *string             `json:"labels,omitempty"`
	Delete      *bool               `json:"delete,omitempty"`
	Environment queries.Environment `json:"environment"`
	// Shared has a list for each shared file. A null in it stands for the next
	// of the shared Entries; the others belong to other integrations.
	Shared       [][]*entry               `json:"shared,omitzero"`
	Cluster      *queries.TemplateCluster `json:"cluster,omitempty"`
	ClusterError string                   `json:"clusterError,omitempty"`
}

func (v *variant) desired(f *compile.File, ns *queries.ResourceNamespace) error {
	if queries.Value(ns.Delete) {
		return nil
	}
	d := declared{
		Admin: ns.ClusterAdmin, RepoURL: f.Settings().RepoURL,
		Types: ns.ManagedResourceTypes, Overrides: ns.ManagedResourceTypeOverrides, Names: ns.ManagedResourceNames,
	}
	target, scope := spec.NamespaceTarget(ns.Cluster.Name, ns.Name), v.scope(&d)
	if len(scope.Types) == 0 {
		return f.LeaveAlone(target, scope)
	}
	d.Entries = v.entries(f, ns.Path, ns.OpenshiftResources)
	for _, shared := range ns.SharedResources {
		d.Entries = append(d.Entries, v.entries(f, shared.Path, shared.OpenshiftResources)...)
	}
	if len(d.Entries) == 0 {
		if v.types != nil {
			scope.Types = nil // Or every namespace would be searched for every fixed type.
		}
		return f.LeaveAlone(target, scope)
	}
	if slices.ContainsFunc(d.Entries, entry.isTemplate) {
		d.Context = v.context(f, ns)
	}
	return f.WantIn(target, scope, d)
}

// surelyNamespaced spares the search for other owners of the most common kinds.
var surelyNamespaced = []string{"ConfigMap", "Secret", "Service", "ServiceAccount", "Deployment", "Role", "RoleBinding", "Route", "PrometheusRule"}

func (v *variant) scope(d *declared) spec.Scope {
	scope := spec.Scope{Admin: queries.Value(d.Admin)}
	for _, t := range v.managedTypes(d) {
		scope.Types = append(scope.Types, t.Kind)
		if kind, _, _ := strings.Cut(t.Kind, "."); !slices.Contains(surelyNamespaced, kind) {
			for _, name := range t.Names {
				scope.Named = append(scope.Named, kind+"/"+name)
			}
		}
	}
	return scope
}

// entries picks this integration's items from the list of one datafile.
func (v *variant) entries(f *compile.File, datafile string, items []queries.Entry) []entry {
	var picked []entry
	for i, item := range items {
		if !slices.Contains(v.providers, item.Provider) {
			continue
		}
		e := newEntry(f, item)
		if item.Resource == nil && item.Provider != providerSecret {
			file := cmp.Or(f.Written(datafile, "openshiftResources", i, "path"), "its file")
			e.Missing = fmt.Sprintf("%s: openshiftResources[%d]: %s does not exist below resources/", datafile, i, file)
		}
		picked = append(picked, e)
	}
	return picked
}

func newEntry(f *compile.File, item queries.Entry) entry {
	e := entry{Entry: item}
	if item.Resource != nil {
		e.Content = f.Content(item.Resource.Content)
		e.Resource = &queries.ResourceFile{Path: item.Resource.Path, Schema: item.Resource.Schema}
	}
	return e
}

func (e entry) isTemplate() bool {
	if e.Provider == providerRule {
		return queries.Value(e.Type) != "resource"
	}
	return e.Provider == providerTemplate
}

func (v *variant) context(f *compile.File, ns *queries.ResourceNamespace) *templateContext {
	c := &templateContext{Labels: ns.Labels, Delete: ns.Delete, Environment: ns.Environment}
	if ns.SharedResources != nil {
		c.Shared = [][]*entry{}
	}
	for _, shared := range ns.SharedResources {
		list := make([]*entry, len(shared.OpenshiftResources))
		for i, item := range shared.OpenshiftResources {
			if !slices.Contains(v.providers, item.Provider) {
				list[i] = new(newEntry(f, item))
			}
		}
		c.Shared = append(c.Shared, list)
	}
	var err error
	if c.Cluster, err = compile.Lookup(f, templateClusters, ns.Cluster.Path); err != nil {
		c.ClusterError = err.Error()
	}
	return c
}
