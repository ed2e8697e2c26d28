package resources

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"qfleet/integrations"
	"qfleet/internal/base/words"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/inspection"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/lint"
)

// inspector is a maker that has no secrets, and looks for faults.
type inspector struct {
	*maker
	variant *variant
	texts   *lintedTexts
}

// inspect takes each file by itself. That two define one namespace is another integration's to say.
func (v *variant) inspect(ctx context.Context, step *integrations.Step) ([]inspection.Object, error) {
	fragments, err := integrations.Pieces[declared](step)
	if err != nil {
		return nil, err
	}
	objects := make([]inspection.Object, 0, len(fragments[0].Data.Entries))
	var errs []error
	for _, fragment := range fragments {
		m := &maker{step: step, file: fragment.File, declared: &fragment.Data, set: &apply.Set{}, placeholder: true}
		m.secret = func(context.Context, string, int) (*py.Dict, error) { return nil, nil }
		if err := v.addTypes(m.set, m.declared); err != nil {
			errs = append(errs, fault.Permanentf("%s: %w", fragment.File, err))
			m.set.Types = nil
		}
		in := inspector{maker: m, variant: v, texts: integrations.Shared(step, newLintedTexts)}
		earlier := map[inspection.Entry]int{}
		for i, e := range fragment.Data.Entries {
			object := inspection.Object{Datafile: fragment.File, Entry: e.identity()}
			object.Entry.Earlier = earlier[e.identity()]
			earlier[e.identity()]++
			errs = append(errs, in.entry(ctx, i, &object))
			objects = append(objects, object)
		}
	}
	return objects, errors.Join(errs...)
}

func (e entry) identity() inspection.Entry {
	if e.Resource != nil {
		return inspection.Entry{Provider: e.Provider, Path: e.Resource.Path}
	}
	return inspection.Entry{Provider: e.Provider, Path: e.Path}
}

// entry fills in the object of the entry at an index.
func (in inspector) entry(ctx context.Context, index int, object *inspection.Object) error {
	e := in.declared.Entries[index]
	switch {
	case e.Missing != "":
		return fault.Permanentf("%s", e.Missing)
	case e.Provider == providerSecret:
		in.secretEntry(ctx, e, object)
		return nil
	}
	object.Resource = "resources" + e.Resource.Path
	text, err := in.step.Text(ctx, e.Content)
	if err != nil {
		return err
	}
	var found *lint.Manifest
	if e.isTemplate() {
		found, err = in.template(ctx, index, text, object)
	} else {
		found = in.texts.lint(text, e, false)
		object.Faults = unrendered(e, text)
	}
	if found == nil {
		return err
	}
	for _, d := range found.Faults {
		object.Faults = append(object.Faults, inspection.Fault{Diagnostic: d})
	}
	in.identify(found, object)
	for i := range object.Faults {
		if d := &object.Faults[i]; d.Line > 0 {
			d.File = object.Resource
		}
	}
	return nil
}

func (in inspector) secretEntry(ctx context.Context, e entry, object *inspection.Object) {
	secret, err := in.vaultSecret(ctx, e)
	if err != nil {
		message := strings.TrimPrefix(err.Error(), in.file+": ")
		object.Faults = append(object.Faults, inspection.Fault{Diagnostic: faultf(diagnostic.Manifest, 0, "%s", message), InDatafile: inspection.InEntry("name")})
		return
	}
	object.ID = inspection.ID{Kind: secret.Kind(), Name: secret.Name()}
	for _, d := range lint.Body(secret.Body) {
		// The entry has the labels and annotations of the Secret's metadata.
		d.Message = strings.TrimPrefix(d.Message, "metadata.")
		object.Faults = append(object.Faults, inspection.Fault{Diagnostic: d, InDatafile: &inspection.Place{InEntry: true, At: d.At[1:]}})
	}
	in.checkName(object)
}

func faultf(code diagnostic.Code, line int, format string, args ...any) diagnostic.Diagnostic {
	return diagnostic.Diagnostic{Severity: diagnostic.Error, Code: code, Line: line, Message: fmt.Sprintf(format, args...)}
}

// identify checks that the namespace may have the object.
func (in inspector) identify(found *lint.Manifest, object *inspection.Object) {
	if found.Kind == "" {
		return
	}
	id := inspection.ID{Group: found.Group, Kind: found.Kind, Name: found.Name}
	object.NameLine = found.NameLine
	before := len(object.Faults)
	if namespace := found.Namespace; namespace != "" && namespace != in.step.Target.Name && lint.Namespaced(id.Group, id.Kind) {
		d := faultf(diagnostic.Manifest, found.NamespaceLine, "metadata.namespace is %s, but the object is applied to another namespace; leave it out", namespace)
		d.Subject = "namespace"
		object.Faults = append(object.Faults, inspection.Fault{Diagnostic: d})
	}
	object.ID = id
	in.checkType(object, found.KindLine)
	in.checkName(object)
	if found.Guessed {
		for i := before; i < len(object.Faults); i++ {
			object.Faults[i].Diagnostic = lint.Doubt(object.Faults[i].Diagnostic)
		}
	}
	if found.Guessed || id.Name == "" {
		object.ID = inspection.ID{}
	}
}

func (in inspector) checkType(object *inspection.Object, line int) {
	id, managed := object.ID, in.set.TypeOf(object.ID.Group, object.ID.Kind)
	place := inspection.InField("managedResourceTypes")
	var d diagnostic.Diagnostic
	switch {
	case in.set.Types == nil:
		return
	case managed == nil && in.variant.types != nil:
		d = faultf(diagnostic.Unmanaged, line, "the provider %s is only for %s, not for a %s", object.Entry.Provider, strings.Join(in.variant.types, " and "), id.Kind)
		place = inspection.InEntry("provider")
	case managed == nil:
		d = faultf(diagnostic.Unmanaged, line, "%s is not in managedResourceTypes", id.Kind)
		if near := words.Nearest(id.Kind, in.declared.Types); near != "" && !slices.Contains(lint.Kinds(), near) {
			d.Message += fmt.Sprintf(", which has %q; did you mean %q?", near, id.Kind)
			place.At = place.At.Index(slices.Index(in.declared.Types, near))
		}
	case !managed.Named && lint.ClusterScoped(id.Group, id.Kind):
		d = faultf(diagnostic.Unmanaged, line, "%s is cluster-scoped, so managedResourceNames must list the objects of it that the namespace manages", id.Kind)
	default:
		return
	}
	d.Subject = id.Kind
	object.Faults = append(object.Faults, inspection.Fault{Diagnostic: d, InDatafile: place})
}

func (in inspector) checkName(object *inspection.Object) {
	id, managed := object.ID, in.set.TypeOf(object.ID.Group, object.ID.Kind)
	if id.Name == "" || managed == nil || !managed.Named || slices.Contains(managed.Names, id.Name) {
		return
	}
	d := faultf(diagnostic.Unmanaged, object.NameLine, "%s is not in managedResourceNames", id)
	if near := words.Nearest(id.Name, managed.Names); near != "" {
		d.Message += fmt.Sprintf(", which has %q", near)
	}
	d.Subject = id.String()
	object.Faults = append(object.Faults, inspection.Fault{Diagnostic: d, InDatafile: inspection.InField("managedResourceNames")})
}

// unrendered spots a template that an entry applies as it is.
func unrendered(e entry, text string) []inspection.Fault {
	tag := strings.Index(text, "{{")
	if tag < 0 || e.Provider != providerResource || !strings.HasSuffix(e.Resource.Path, ".j2") {
		return nil
	}
	d := faultf(diagnostic.Template, 1+strings.Count(text[:tag], "\n"), "this looks like a template, but the provider %s does not render it; did you mean %q?", e.Provider, providerTemplate)
	d.Severity = diagnostic.Warning
	return []inspection.Fault{{Diagnostic: d, InDatafile: inspection.InEntry("provider")}}
}
