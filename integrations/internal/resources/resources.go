package resources

import (
	"context"
	"errors"
	"slices"
	"strings"

	"qfleet/integrations"
	"qfleet/internal/apply"
	"qfleet/internal/estate"
	"qfleet/internal/fault"
	"qfleet/internal/manifest"
	"qfleet/internal/queries"
)

// Integration is openshift-resources.
var Integration = (&variant{
	stamp:     manifest.Stamp{Integration: "openshift_resources", Version: "1.9.3"},
	providers: []string{"resource", "resource-template"},
}).integration()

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
		Desired: []estate.Reader{estate.Read(query, v.desired)},
		Stamp:   v.stamp.Integration,
		Render:  v.render,
	}
}

func (v *variant) render(ctx context.Context, step *integrations.Step) (*apply.Set, error) {
	pieces, err := integrations.Pieces[declared](step)
	if err != nil {
		return nil, err
	}
	set := &apply.Set{Stamp: v.stamp, Namespace: step.Target.Name, Declared: true}
	for _, piece := range pieces {
		set.Admin = set.Admin || piece.Data.Admin
		if err := v.addTypes(set, &piece.Data); err != nil {
			return nil, fault.Permanent("%s: %w", piece.File, err)
		}
	}
	var errs []error
	for _, piece := range pieces {
		for _, e := range piece.Data.Entries {
			object, err := (&maker{step: step, file: piece.File, declared: &piece.Data, entry: e, set: set}).make(ctx)
			if err == nil {
				err = set.Add(object)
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

func (v *variant) addTypes(set *apply.Set, d *declared) error {
	kinds := v.types
	if kinds == nil {
		kinds = d.Types
		for _, names := range d.Names {
			if !slices.Contains(kinds, names.Resource) {
				return errors.New("managedResourceNames: " + names.Resource + " is not in managedResourceTypes")
			}
		}
		for _, override := range d.Overrides {
			if !slices.Contains(kinds, override.Resource) {
				return errors.New("managedResourceTypeOverrides: " + override.Resource + " is not in managedResourceTypes")
			}
		}
	}
	for _, kind := range kinds {
		t := integrations.ManagedType(kind, d.Names)
		for _, override := range d.Overrides {
			if override.Resource == kind {
				t.Kind = override.Override
			}
		}
		if err := set.Manage(t); err != nil {
			return err
		}
	}
	return nil
}

// maker makes the object of one entry.
type maker struct {
	step     *integrations.Step
	file     string
	declared *declared
	entry    entry
	set      *apply.Set
}

func (m *maker) make(ctx context.Context) (*manifest.Object, error) {
	if m.entry.Missing != "" {
		return nil, fault.Permanent("%s", m.entry.Missing)
	}
	source := "resources" + m.entry.Resource.Path
	if m.entry.Provider != "resource" {
		return nil, fault.Permanent("%s: the provider %s is not supported", source, m.entry.Provider)
	}
	text, err := m.step.Text(ctx, m.entry.Content)
	if err != nil {
		return nil, err
	}
	object, err := m.parse(text, source)
	if err != nil {
		return nil, fault.Permanent("%s: %w", source, err)
	}
	return object, nil
}

func (m *maker) parse(text, source string) (*manifest.Object, error) {
	body, err := manifest.ParseBody([]byte(text))
	if err != nil {
		return nil, err
	}
	if queries.Value(m.entry.ValidateJSON) {
		if err := validateJSON(body); err != nil {
			return nil, err
		}
	}
	linkRules(body, m.declared.RepoURL+"/blob/master/"+source)
	object, err := manifest.New(body, source)
	if err == nil {
		_, err = object.Hash()
	}
	return object, err
}
