package resources

import (
	"context"
	"errors"
	"slices"
	"strings"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
)

const (
	providerResource = "resource"
	providerTemplate = "resource-template"
	providerSecret   = "vault-secret"
	providerRoute    = "route"
	providerRule     = "prometheus-rule"
)

// The integrations.
var (
	Resources = (&variant{
		stamp:     manifest.Stamp{Integration: "openshift_resources", Version: "1.9.3"},
		providers: []string{providerResource, providerTemplate},
	}).integration()
	VaultSecrets = (&variant{
		stamp:     manifest.Stamp{Integration: "openshift-vault-secrets", Version: "1.9.3"},
		providers: []string{providerSecret},
		types:     []string{"Secret"},
	}).integration()
	Routes = (&variant{
		stamp:     manifest.Stamp{Integration: "openshift-routes", Version: "1.9.3"},
		providers: []string{providerRoute},
		types:     []string{"Route"},
	}).integration()
	PrometheusRules = (&variant{
		stamp:     manifest.Stamp{Integration: "openshift-prometheus-rules", Version: "1.0.0"},
		providers: []string{providerRule},
		types:     []string{"PrometheusRule.monitoring.coreos.com", "PrometheusRule.monitoring.rhobs"},
	}).integration()
)

// variant is one of the integrations.
type variant struct {
	stamp     manifest.Stamp
	providers []string
	// types is nil for the one that manages the namespace's managedResourceTypes.
	types []string
}

func (v *variant) integration() *integrations.Integration {
	return &integrations.Integration{
		Name:    strings.ReplaceAll(v.stamp.Integration, "_", "-"),
		Desired: []compile.Reader{compile.Read(query, v.desired)},
		Stamp:   v.stamp.Integration,
		Render:  v.render,
		Inspect: v.inspect,
	}
}

func (v *variant) render(ctx context.Context, step *integrations.Step) (*apply.Set, error) {
	fragments, err := integrations.Pieces[declared](step)
	if err != nil {
		return nil, err
	}
	set := &apply.Set{Stamp: v.stamp, Namespace: step.Target.Name, Declared: true}
	for _, fragment := range fragments {
		set.Admin = set.Admin || queries.Value(fragment.Data.Admin)
		if err := v.addTypes(set, &fragment.Data); err != nil {
			return nil, fault.Permanentf("%s: %w", fragment.File, err)
		}
	}
	var errs []error
	for _, fragment := range fragments {
		m := &maker{step: step, file: fragment.File, declared: &fragment.Data, set: set, secret: step.Secret}
		for i, e := range fragment.Data.Entries {
			object, err := m.make(ctx, i)
			switch {
			case err == nil:
				err = set.Add(object)
			case e.Provider == providerSecret:
				set.Kept = append(set.Kept, e.secretName())
			default:
				set.Incomplete = true
			}
			errs = append(errs, err)
		}
	}
	if err = errors.Join(errs...); err == nil && v.types == nil {
		for _, kind := range set.Unused() {
			set.Notes = append(set.Notes, "no object is of the managed type "+kind+"; once its old objects are pruned, take it out of managedResourceTypes")
		}
	}
	return set, err
}

func (v *variant) managedTypes(d *declared) (types []apply.Type) {
	kinds := v.types
	if kinds == nil {
		kinds = d.Types
	}
	for _, kind := range kinds {
		t := integrations.ManagedType(kind, d.Names)
		for _, override := range d.Overrides {
			if override.Resource == kind {
				t.Kind = override.Override
			}
		}
		types = append(types, t)
	}
	return types
}

func (v *variant) addTypes(set *apply.Set, d *declared) error {
	// A misspelt entry would leave its type unrestricted. Fixed types share
	// these lists with the others, and so pass over what is not theirs.
	for _, names := range d.Names {
		if v.types == nil && !slices.Contains(d.Types, names.Resource) {
			return errors.New("managedResourceNames: " + names.Resource + " is not in managedResourceTypes")
		}
	}
	for _, override := range d.Overrides {
		if v.types == nil && !slices.Contains(d.Types, override.Resource) {
			return errors.New("managedResourceTypeOverrides: " + override.Resource + " is not in managedResourceTypes")
		}
	}
	for _, t := range v.managedTypes(d) {
		if err := set.Manage(t); err != nil {
			return err
		}
	}
	return nil
}
