package preview

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"qfleet/internal/base/diff"
	"qfleet/internal/base/words"
	"qfleet/internal/kube/manifest"
)

// redactor decides what may be shown of an object that holds secrets, or used to.
// A new value shows only where Masked shows it, and an old one never. The nil
// redactor is for any other object, and hides nothing.
type redactor struct {
	// wanted is the masked wanted object, or nil for a delete.
	wanted manifest.Live
	// public holds it and the base's versions, masked too. Their keys may be shown.
	public []any
	// templated says that keys and names, not only values, may come from secrets.
	templated bool
	isSecret  bool
	hideName  bool
}

func newRedactor(ctx context.Context, t *trial) *redactor {
	want := t.preview.Want
	if want == nil && t.preview.After != nil {
		return nil // Labels and members come straight from the bundle.
	}
	madeFromSecrets := (want != nil && want.Sensitive) || t.past.sensitive()
	hasSecretFields := t.preview.Before.HasSecretFields() || t.preview.After.HasSecretFields()
	if !madeFromSecrets && !hasSecretFields {
		return nil
	}
	r := &redactor{templated: t.past.uncertain, isSecret: t.action.Kind == "Secret"}
	learn := func(object *manifest.Object) manifest.Live {
		body, err := object.Stamped(manifest.Stamp{}, time.Time{})
		r.templated = r.templated || object.Decoy != nil
		if err != nil {
			return nil
		}
		masked := substance(object.Masked(ctx, body))
		r.public = append(r.public, asStored(masked))
		r.hideName = r.hideName || masked.Name() == words.Hidden
		return masked
	}
	if want != nil {
		r.wanted = learn(want)
	}
	for _, version := range t.past.versions {
		learn(version)
	}
	return r
}

// asStored puts a Secret's stringData into data, as the server does.
func asStored(object manifest.Live) map[string]any {
	texts, ok := object["stringData"].(map[string]any)
	if !ok || object.Kind() != "Secret" {
		return object
	}
	old, _ := object["data"].(map[string]any)
	stored, data := maps.Clone(object), maps.Clone(texts)
	maps.Copy(data, old)
	stored["data"] = data
	return stored
}

func (r *redactor) name(name string) string {
	if r != nil && r.hideName {
		return words.Hidden
	}
	return name
}

// object is what a create shows.
func (r *redactor) object(created manifest.Live) manifest.Live {
	if r == nil {
		return created
	}
	return r.wanted
}

func (r *redactor) change(c diff.Change) diff.Change {
	if r == nil {
		return c
	}
	shown := diff.Change{Op: c.Op, Path: r.path(c.Path)}
	if c.Old != nil {
		shown.Old = words.Hidden
	}
	if c.New == nil {
		return shown
	}
	var public any = asStored(r.wanted)
	for _, step := range c.Path {
		public = step.In(public)
	}
	shown.New = words.Hidden
	switch c.New.(type) {
	case map[string]any, []any:
		if c.Op != diff.Reorder && reflect.TypeOf(public) == reflect.TypeOf(c.New) {
			shown.New = public
		}
	default:
		if public == c.New {
			shown.New = public
		}
	}
	return shown
}

// path hides the keys and names that are not known to be public.
func (r *redactor) path(path diff.Path) diff.Path {
	if !r.templated {
		return path
	}
	var shown diff.Path
	parents := r.public
	for i, step := range path {
		var children []any
		for _, parent := range parents {
			if child := step.In(parent); child != nil {
				children = append(children, child)
			}
		}
		// A Secret shows which keys go, unless its keys are known to be made from secrets.
		inData := r.isSecret && path[0].Key == "data"
		publicKey := i == 1 && !slices.ContainsFunc(parents, hasHiddenKeys)
		dataKey := inData && (i == 0 || publicKey)
		switch {
		case len(children) > 0, dataKey:
		case step.Item:
			step.Key = ""
		default:
			return append(shown, diff.Step{Key: manifest.HiddenKey})
		}
		shown, parents = append(shown, step), children
	}
	return shown
}

func hasHiddenKeys(value any) bool {
	fields, _ := value.(map[string]any)
	return slices.ContainsFunc(slices.Collect(maps.Keys(fields)), manifest.IsHiddenKey)
}
