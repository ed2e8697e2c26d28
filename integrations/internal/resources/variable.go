package resources

import (
	"context"
	"encoding/json"
	"slices"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
)

func (m *maker) resourceVariable(ctx context.Context, index int) (*py.Dict, error) {
	if m.variables == nil {
		variables, err := m.resourceVariables(ctx)
		if err != nil {
			return nil, err
		}
		m.variables = variables
	}
	return m.variables[index], nil
}

// resourceVariables rebuilds, for each entry, what upstream's query gives a
// template as "resource": the same members in the same order.
func (m *maker) resourceVariables(ctx context.Context) ([]*py.Dict, error) {
	d, c := m.declared, m.declared.Context
	namespace, err := ordered(struct {
		Name         string                   `json:"name"`
		Path         string                   `json:"path"`
		Labels       *string                  `json:"labels"`
		Delete       *bool                    `json:"delete"`
		ClusterAdmin *bool                    `json:"clusterAdmin"`
		Types        []string                 `json:"managedResourceTypes"`
		Overrides    []queries.TypeOverride   `json:"managedResourceTypeOverrides"`
		Names        []queries.ManagedNames   `json:"managedResourceNames"`
		Shared       *struct{}                `json:"sharedResources"`
		Entries      *struct{}                `json:"openshiftResources"`
		Environment  queries.Environment      `json:"environment"`
		Cluster      *queries.TemplateCluster `json:"cluster"`
	}{m.step.Target.Name, m.file, c.Labels, c.Delete, d.Admin, d.Types, d.Overrides, d.Names, nil, nil, c.Environment, c.Cluster})
	if err != nil {
		return nil, err
	}
	cluster, _ := py.At(namespace, "cluster").(*py.Dict)
	cluster.Delete("path")
	auth := py.ListAt(cluster, "auth")
	for _, object := range append(slices.Clone(auth), py.At(cluster, "spec")) {
		if members, ok := object.(*py.Dict); ok {
			members.Delete("__typename")
		}
	}

	variables, entries := make([]*py.Dict, len(d.Entries)), make([]any, len(d.Entries))
	for i, e := range d.Entries {
		if variables[i], err = m.asQueried(ctx, e); err != nil {
			return nil, err
		}
		entries[i] = variables[i]
		if e.isTemplate() || e.Provider == providerRule {
			variables[i].Set("namespace", namespace)
		}
	}
	namespace.Set("openshiftResources", entries)
	if c.Shared == nil {
		return variables, nil
	}
	shared, err := m.sharedFiles(ctx, entries)
	namespace.Set("sharedResources", shared)
	return variables, err
}

func (m *maker) sharedFiles(ctx context.Context, entries []any) ([]any, error) {
	lists, own := m.declared.Context.Shared, len(entries)
	for _, e := range slices.Concat(lists...) {
		if e == nil {
			own--
		}
	}
	files, rest := []any{}, entries[own:]
	for _, list := range lists {
		items := make([]any, len(list))
		for i, e := range list {
			if e == nil {
				items[i], rest = rest[0], rest[1:]
				continue
			}
			var err error
			if items[i], err = m.asQueried(ctx, *e); err != nil {
				return nil, err
			}
		}
		files = append(files, py.DictOf("openshiftResources", items))
	}
	return files, nil
}

// members lists what upstream selects of each provider's entries, after "provider".
var members = map[string][]string{
	providerResource: {"resource", "validate_json", "validate_alertmanager_config", "alertmanager_config_key", "enable_query_support"},
	providerTemplate: {"resource", "type", "variables", "validate_alertmanager_config", "alertmanager_config_key", "enable_query_support"},
	providerSecret:   {"path", "version", "name", "labels", "annotations", "type", "validate_alertmanager_config", "alertmanager_config_key"},
	providerRoute:    {"resource", "vault_tls_secret_path", "vault_tls_secret_version"},
	providerRule:     {"resource", "type", "variables", "enable_query_support", "tests", "promtool_version"},
}

func (m *maker) asQueried(ctx context.Context, e entry) (*py.Dict, error) {
	queried := py.DictOf("provider", e.Provider)
	for _, name := range members[e.Provider] {
		queried.Set(name, e.member(name))
	}
	if e.Resource != nil && queried.Has("resource") {
		text, err := m.step.Text(ctx, e.Content)
		if err != nil {
			return nil, err
		}
		queried.Set("resource", py.DictOf("content", text, "path", e.Resource.Path, "schema", queries.Nullable(e.Resource.Schema)))
	}
	return queried, nil
}

// member returns one of members, or nil for one that is not set. The resource is not among them.
func (e entry) member(name string) any {
	switch name {
	case "type":
		return queries.Nullable(e.Type)
	case "variables":
		return queries.Nullable(e.Variables)
	case "validate_json":
		return queries.Nullable(e.ValidateJSON)
	case "validate_alertmanager_config":
		return queries.Nullable(e.ValidateAlertmanager)
	case "alertmanager_config_key":
		return queries.Nullable(e.AlertmanagerConfigKey)
	case "enable_query_support":
		return queries.Nullable(e.EnableQuerySupport)
	case "promtool_version":
		return queries.Nullable(e.PromtoolVersion)
	case "path":
		return e.Path
	case "version":
		return int64(e.Version)
	case "name":
		return queries.Nullable(e.Name)
	case "labels":
		return queries.Nullable(e.Labels)
	case "annotations":
		return queries.Nullable(e.Annotations)
	case "vault_tls_secret_path":
		return queries.Nullable(e.TLSSecretPath)
	case "vault_tls_secret_version":
		return py.FromPlain(queries.Nullable(e.TLSSecretVersion))
	case "tests":
		if e.Tests != nil {
			return py.FromPlain(e.Tests)
		}
	}
	return nil
}

// ordered turns a struct into a mapping with its fields in order.
func ordered[T any](value T) (*py.Dict, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	parsed, err := py.ParseJSON(text)
	mapping, _ := parsed.(*py.Dict)
	return mapping, err
}
