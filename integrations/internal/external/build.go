package external

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
)

// builder makes the data of one resource. One byte's difference from what
// qontract-reconcile makes has Terraform run again.
type builder struct {
	*catalog
	*declaration
	recipe *recipe
	data   *py.Dict
	// replicas is the chain of resources that has led to this one.
	replicas []key
}

func (c *catalog) recipe(d *declaration, file *queries.ExternalModule) (_ *recipe, err error) {
	// A volume has the Job's name, and that may have no dot.
	if isLabel(d.key.jobName("")) != nil {
		return nil, errors.New("the identifier is part of a Job's name, and may have only lower-case letters, digits and '-'")
	}
	bucket, region := queries.Value(c.settings.TfStateBucket), queries.Value(c.settings.TfStateRegion)
	if bucket == "" || region == "" {
		return nil, fmt.Errorf("%s must have tf_state_bucket and tf_state_region, which say where Terraform keeps its state", c.settings.Path)
	}
	r := &recipe{Data: map[string]string{}}
	if r.Module, err = c.configure(d, file); err != nil {
		return nil, err
	}
	b := &builder{catalog: c, declaration: d, recipe: r}
	if err := b.build(); err != nil {
		return nil, err
	}
	if _, err := py.MarshalJSON(b.data); err != nil {
		return nil, err
	}
	for field, value := range b.data.All() {
		text, _ := py.MarshalJSON(value) // It has just been written as a part of the whole.
		r.Data[py.Str(field)] = string(text)
	}
	o := d.output()
	provision, err := py.MarshalJSON(py.DictOf(
		"provision_provider", d.key.Cloud, "provisioner", d.key.Account, "provider", d.key.Type, "identifier", d.key.ID,
		"target_cluster", o.Cluster, "target_namespace", o.Namespace, "target_secret_name", o.Secret,
		"module_provision_data", py.DictOf("tf_state_bucket", bucket, "tf_state_region", region, "tf_state_key", d.key.String()+"/terraform.tfstate"),
	))
	r.Provision = string(provision)
	return r, err
}

func (b *builder) build() error {
	if err := b.merge(); err != nil {
		return err
	}
	if b.key.Cloud == "cloudflare" {
		b.recipe.Account = compile.SecretRef(b.account.APICredentials)
		return nil
	}
	if rule := rules[b.key.Type]; rule != nil {
		if err := rule(b); err != nil {
			return err
		}
	}
	return errors.Join(b.tag(), b.locate())
}

var rules = map[string]func(*builder) error{
	"rds": (*builder).rds, "elasticache": (*builder).elastiCache, "msk": (*builder).msk, "msk-connect": (*builder).mskConnect,
	"vpc-endpoint": (*builder).vpcEndpoint, "vpc-endpoint-service": (*builder).vpcEndpointService,
}

var notData = []any{"provider", "defaults", "overrides", "managed_by_erv2", "delete", "module_overrides"}

// merge lays the overrides and then the declaration's own fields over the defaults.
func (b *builder) merge() (err error) {
	b.data = py.NewDict()
	if b.Defaults != "" {
		if b.data, err = b.load("defaults", b.Defaults); err != nil {
			return err
		}
	}
	if err := nestDotted(b.data); err != nil {
		return fmt.Errorf("defaults: %s: %w", b.Defaults, err)
	}
	overrides, err := parseObject("overrides", b.Overrides)
	if err != nil {
		return err
	}
	update(b.data, overrides)
	own, err := parseObject("the entry", string(b.raw))
	if err != nil {
		return err
	}
	dropTypeNames(own)
	for field, value := range own.All() {
		if value != nil && !slices.Contains(notData, field) {
			b.data.Set(field, value)
		}
	}
	return nil
}

// nestDotted turns a.b into a: {b: ...}. What follows a second dot is lost, as it is upstream.
func nestDotted(data *py.Dict) error {
	for field, value := range data.Copy().All() {
		text, ok := field.(string)
		if !ok {
			return fmt.Errorf("the key %s is not text; put it in quotes", py.Repr(field))
		}
		steps := strings.Split(text, ".")
		if len(steps) == 1 {
			continue
		}
		if !data.Has(steps[0]) {
			data.Set(steps[0], py.NewDict())
		}
		parent, ok := py.At(data, steps[0]).(*py.Dict)
		if !ok {
			return fmt.Errorf("%s cannot go into %s, which is not a mapping", text, steps[0])
		}
		parent.Set(steps[1], value)
		data.Delete(field)
	}
	return nil
}

// load reads the file that a field names.
func (b *builder) load(field string, value any) (*py.Dict, error) {
	path, ok := value.(string)
	if !ok {
		return nil, fmt.Errorf("%s is not the path of a file", field)
	}
	if b.parsed[path] == nil {
		text, found := b.Resource(path)
		if !found {
			return nil, fmt.Errorf("%s: %s does not exist below resources/", field, path)
		}
		document, err := py.ParseYAML([]byte(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", field, path, err)
		}
		fields, ok := document.(*py.Dict)
		if !ok && document != nil {
			return nil, fmt.Errorf("%s: %s is not a mapping", field, path)
		}
		b.parsed[path] = fields.Copy()
		b.parsed[path].Delete("$schema")
	}
	return py.Clone(b.parsed[path]).(*py.Dict), nil
}

// inline replaces the path in parent's parameter_group by that file's content.
func (b *builder) inline(parent *py.Dict) (group *py.Dict, err error) {
	if path := py.At(parent, "parameter_group"); path != nil {
		if group, err = b.load("parameter_group", path); err == nil {
			parent.Set("parameter_group", group)
		}
	}
	return group, err
}

// related starts on the resource that a field names.
func (b *builder) related(field, resourceType string) (*builder, error) {
	d, err := b.find(field, b.key.sibling(resourceType, py.Str(py.At(b.data, field))))
	if err != nil {
		return nil, err
	}
	other := &builder{catalog: b.catalog, declaration: d, recipe: &recipe{Module: b.recipe.Module}}
	return other, other.blame(field, other.merge())
}

// blame says that an error is about another resource than the one being built.
func (b *builder) blame(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s in %s: %w", field, b.key, b.namespace.Path, err)
}

var tagNames = map[any]any{"appCode": "app-code", "costCenter": "cost-center", "servicePhase": "service-phase"}

func (b *builder) tag() error {
	tags, err := parseObject(b.settings.Path+": default_tags", b.settings.DefaultTags)
	if err != nil {
		return err
	}
	ns := b.namespace
	update(tags, py.DictOf(
		"managed_by_integration", stamp.Integration, "cluster", ns.Cluster.Name, "namespace", ns.Name,
		"environment", ns.Environment.Name, "app", ns.App.Name,
	))
	for tag, value := range map[string]string{
		"app-code": ns.App.AppCode, "service-phase": ns.Environment.ServicePhase,
		"cost-center": cmp.Or(queries.Value(ns.Environment.CostCenter), queries.Value(ns.App.CostCenter)),
	} {
		if value != "" {
			tags.Set(tag, value)
		}
	}
	own, err := parseObject("tags", b.Tags)
	for tag, value := range own.All() {
		tags.Set(cmp.Or(tagNames[tag], tag), value)
	}
	b.data.Set("tags", tags)
	return err
}

func (b *builder) locate() error {
	region := py.At(b.data, "region")
	if !py.Truth(region) {
		b.data.Set("region", b.account.DefaultRegion)
	} else if !slices.Contains(b.account.SupportedRegions, py.Str(region)) {
		return fmt.Errorf("the region %s is not among the supportedDeploymentRegions of the account %s", py.Str(region), b.account.Name)
	}
	return nil
}
