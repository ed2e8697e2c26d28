package external

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/spec"
)

var (
	settingsRoot = compile.NewRoot("/external-resources/settings-1.yml", queries.ExternalSettingsPaths, (*queries.ExternalSettingsPathsResponse).GetItems)
	modulesRoot  = compile.NewRoot("/external-resources/module-1.yml", queries.ExternalModulePaths, (*queries.ExternalModulePathsResponse).GetItems)
	roots        = []*compile.Root{compile.Namespaces, settingsRoot, modulesRoot}

	settingsQuery  = compile.NewQuery(settingsRoot, queries.ExternalSettingsFiles, (*queries.ExternalSettingsFilesResponse).GetItems)
	modulesQuery   = compile.NewQuery(modulesRoot, queries.ExternalModules, (*queries.ExternalModulesResponse).GetItems)
	switchQuery    = compile.NewQuery(compile.Namespaces, queries.ExternalSwitches, (*queries.ExternalSwitchesResponse).GetItems)
	namespaceQuery = compile.NewQuery(compile.Namespaces, queries.ExternalNamespaces, (*queries.ExternalNamespacesResponse).GetItems)
)

// catalog is all that a bundle says about external resources.
type catalog struct {
	*compile.MultiReader
	// settings is nil if the bundle has none.
	settings *queries.ExternalSettings
	modules  []*queries.ExternalModule
	// declared is in order of file.
	declared []*declaration
	byKey    map[key][]*declaration
	byOutput map[output][]*declaration
	// links has, for a resource, those that are applied again after it.
	links  map[key][]key
	parsed map[string]*py.Dict
}

// declaration is one entry of a namespace's externalResources.
type declaration struct {
	key       key
	namespace *queries.ExternalNamespace
	account   *queries.Provisioner
	raw       json.RawMessage
	entry
}

// entry has the fields of a declaration that mean something to us, not only to its module.
type entry struct {
	Provider        string          `json:"provider"`
	Identifier      string          `json:"identifier"`
	Managed         bool            `json:"managed_by_erv2"`
	Delete          bool            `json:"delete"`
	Defaults        string          `json:"defaults"`
	Overrides       string          `json:"overrides"`
	Tags            string          `json:"tags"`
	Annotations     string          `json:"annotations"`
	OutputName      string          `json:"output_resource_name"`
	OutputFormat    outputFormat    `json:"output_format"`
	ReplicaSource   string          `json:"replica_source"`
	MSKCluster      string          `json:"msk_cluster"`
	ModuleOverrides *moduleOverride `json:"module_overrides"`
}

type outputFormat struct {
	Data string `json:"data"`
}

// output is the Secret that a resource's outputs end up in.
type output struct {
	Cluster   string `json:"target_cluster"`
	Namespace string `json:"target_namespace"`
	Secret    string `json:"target_secret_name"`
}

func (o output) target() spec.Target { return spec.NamespaceTarget(o.Cluster, o.Namespace) }

func (d *declaration) output() output {
	return output{Cluster: d.namespace.Cluster.Name, Namespace: d.namespace.Name, Secret: cmp.Or(d.OutputName, d.key.outputPrefix())}
}

func (d *declaration) deleted() bool { return d.Delete || queries.Value(d.namespace.Delete) }

// readCatalog returns nil if the settings cannot be read, and all stays as it was.
func readCatalog(reader *compile.MultiReader) *catalog {
	c := &catalog{MultiReader: reader, byKey: map[key][]*declaration{}, byOutput: map[output][]*declaration{}, links: map[key][]key{}, parsed: map[string]*py.Dict{}}
	for _, settings := range compile.All(reader, settingsQuery, nil) {
		if c.settings != nil {
			reader.Break(settingsRoot, settings.Path, fmt.Errorf("%s has the settings for external resources too", c.settings.Path))
		}
		c.settings = settings
	}
	if len(reader.Broken(settingsRoot)) > 0 {
		reader.Freeze()
		return nil
	}
	c.modules = compile.All(reader, modulesQuery, nil)
	if c.settings == nil && len(c.modules) == 0 {
		return c // A site that has only terraform-resources may have a schema that is too old for more.
	}
	var paths []string
	for _, namespace := range compile.All(reader, switchQuery, func(n *queries.ExternalSwitch) bool { return queries.Value(n.ManagedExternalResources) }) {
		paths = append(paths, namespace.Path)
	}
	for _, namespace := range compile.Some(reader, namespaceQuery, paths) {
		if err := c.declare(namespace); err != nil {
			reader.Break(compile.Namespaces, namespace.Path, err)
		}
	}
	return c
}

func (c *catalog) declare(namespace *queries.ExternalNamespace) error {
	for i := range namespace.ExternalResources {
		group := &namespace.ExternalResources[i]
		for _, raw := range group.Resources {
			d := &declaration{namespace: namespace, account: &group.Provisioner, raw: raw}
			if err := json.Unmarshal(raw, &d.entry); err != nil {
				return fmt.Errorf("externalResources[%d]: %w", i, err)
			}
			if !d.Managed {
				continue
			}
			d.key = key{Cloud: group.Provider, Account: group.Provisioner.Name, Type: d.Provider, ID: d.Identifier}
			c.declared = append(c.declared, d)
			c.byKey[d.key] = append(c.byKey[d.key], d)
			c.byOutput[d.output()] = append(c.byOutput[d.output()], d)
			for resourceType, id := range map[string]string{"rds": d.ReplicaSource, "msk": d.MSKCluster} {
				source := d.key.sibling(resourceType, id)
				if id != "" && !d.deleted() && source != d.key {
					c.links[source] = append(c.links[source], d.key)
				}
			}
		}
	}
	return nil
}

// linked leaves out the links that are left alone, as nobody would see their Jobs end.
func (c *catalog) linked(k key) []key {
	return slices.DeleteFunc(slices.Clone(c.links[k]), func(link key) bool {
		return len(c.byKey[link]) > 1 || c.clash(c.byKey[link][0]) != nil
	})
}

// find returns the resource that a field refers to.
func (c *catalog) find(field string, k key) (*declaration, error) {
	found := c.byKey[k]
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("%s: %s is %s", field, k, twice(found[0].namespace.Path, found[1].namespace.Path))
	}
	return nil, fmt.Errorf("%s: no namespace declares %s with managed_by_erv2%s", field, k, c.unless(compile.Namespaces))
}

func twice(file, other string) string {
	if file == other {
		return "declared twice, in " + file
	}
	return "declared twice, by " + file + " and " + other
}

// unless names a broken file in which something that is missing may be.
func (c *catalog) unless(root *compile.Root) string {
	if broken := c.Broken(root); len(broken) > 0 {
		return ", unless it is " + broken[0] + ", which cannot be read"
	}
	return ""
}

// clash says why a declaration must be left alone, if it must.
func (c *catalog) clash(d *declaration) error {
	if c.settings == nil {
		return errors.New("the bundle has no settings for external resources ($schema: /external-resources/settings-1.yml)")
	}
	for _, other := range c.byOutput[d.output()] {
		if other.key != d.key {
			return fmt.Errorf("%s has the output name %s too; set output_resource_name", other.key, d.output().Secret)
		}
	}
	return nil
}

func (c *catalog) vaultPath(d *declaration) string {
	o := d.output()
	return strings.Join([]string{c.settings.VaultSecretsPath, o.Cluster, o.Namespace, o.Secret}, "/")
}
