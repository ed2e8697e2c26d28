package external

import (
	"cmp"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
)

// resource is the piece of one declaration.
type resource struct {
	Key    key  `json:"key"`
	Site   site `json:"site"`
	Delete bool `json:"delete,omitempty"`
	// Clash is why nothing at all may be done. Invalid is why no Job may start.
	Clash   string `json:"clash,omitempty"`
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
	var via string
	if s := c.settings; s != nil {
		via = cmp.Or(reader.Option(optionCluster), s.WorkersCluster.Name)
		if !reader.HasCluster(via) && via != s.WorkersCluster.Name {
			return fault.Permanentf("--option %s.%s: the bundle has no cluster %q", name, optionCluster, via)
		}
		where = site{
			Table: s.StateDynamodbTable, Region: s.StateDynamodbRegion, Credentials: *compile.SecretRef(&s.StateDynamodbAccount.AutomationToken),
			Namespace: cmp.Or(reader.Option(optionNamespace), s.WorkersNamespace.Name),
		}
		if err := c.wantInventory(where, via); err != nil {
			return err
		}
	}
	for _, d := range c.declared {
		span := spec.Span{Via: via, Serves: []spec.Target{d.output().target()}}
		f := reader.File(d.namespace.Path)
		var critical []string
		if !d.deleted() {
			critical = []string{d.key.ID}
		}
		if err := f.WantAcross(d.key.target(), span, c.resource(d, where), critical...); err != nil {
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
	if r.Links = c.linked(d.key); err == nil {
		r.Recipe, err = c.recipe(d, file)
	}
	if err != nil {
		r.Invalid = err.Error()
	}
	return r
}
