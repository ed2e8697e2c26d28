package external

import (
	"cmp"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
)

// resource is the fragment of one declaration.
type resource struct {
	Key    key  `json:"key"`
	Site   site `json:"site"`
	Delete bool `json:"delete,omitempty"`
	// Clash, unless empty, is why nothing at all may be done.
	Clash string `json:"clash,omitempty"`
	// Invalid, unless empty, is why no Job may start. The result of a running one is still collected.
	Invalid string `json:"invalid,omitempty"`

	Output    output `json:"output"`
	VaultPath string `json:"vaultPath"`
	// Sync says whether the module has outputs. It is nil if there is no module.
	Sync *bool `json:"sync,omitempty"`
	// Links are applied again after it.
	Links []key `json:"links,omitempty"`
	// Recipe is nil if it is invalid or to be deleted.
	Recipe *recipe `json:"recipe,omitempty"`
}

// site is where the state is kept and the Jobs run.
type site struct {
	Table       string         `json:"table"`
	Region      string         `json:"region"`
	Credentials spec.SecretRef `json:"credentials"`
	Namespace   string         `json:"namespace"`
}

func wantResources(reader *compile.MultiReader) error {
	c := readCatalog(reader)
	if c == nil {
		return nil
	}
	var where site
	var workersCluster string
	if s := c.settings; s != nil {
		workersCluster = cmp.Or(reader.Option(optionCluster), s.WorkersCluster.Name)
		if !reader.HasCluster(workersCluster) && workersCluster != s.WorkersCluster.Name {
			return fault.Permanentf("--option %s.%s: the bundle has no cluster %q", name, optionCluster, workersCluster)
		}
		where = site{
			Table: s.StateDynamodbTable, Region: s.StateDynamodbRegion, Credentials: *compile.SecretRef(&s.StateDynamodbAccount.AutomationToken),
			Namespace: cmp.Or(reader.Option(optionNamespace), s.WorkersNamespace.Name),
		}
		if err := c.wantInventory(where, workersCluster); err != nil {
			return err
		}
	}
	for _, d := range c.declared {
		crossCluster := spec.Span{Via: workersCluster, Serves: []spec.Target{d.output().target()}}
		f := reader.File(d.namespace.Path)
		var critical []string
		if !d.deleted() {
			critical = []string{d.key.ID}
		}
		if err := f.WantCriticalAcross(d.key.target(), crossCluster, c.resource(d, where), critical); err != nil {
			return err
		}
	}
	return nil
}

func (c *catalog) resource(d *declaration, where site) resource {
	r := resource{Key: d.key, Site: where, Delete: d.deleted(), Output: d.output()}
	if err := c.clash(d); err != nil {
		r.Clash = err.Error()
		return r
	}
	r.VaultPath = c.vaultPath(d)
	file, err := c.moduleFile(d.key)
	if err == nil {
		r.Sync = &file.OutputsSecretSync
	}
	// A Destroy runs what was last applied, so its declaration need not be valid.
	if r.Delete {
		return r
	}
	r.Links = c.linked(d.key)
	if err == nil {
		r.Recipe, err = c.recipe(d, file)
	}
	if err != nil {
		r.Invalid = err.Error()
	}
	return r
}
