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

// veil decides what may be shown of an object that holds secrets, or used to.
// A new value shows only where Masked shows it, and an old one never. The nil
// veil is for any other object, and hides nothing.
type veil struct {
	// wanted is the masked wanted object, or nil for a delete.
	wanted manifest.Live
	// public holds it and the base's versions, masked too. Their keys may be shown.
	public []any
	// templated says that keys and names, not only values, may come from secrets.
	templated bool
	isSecret  bool
	hideName  bool
}

func newVeil(ctx context.Context, t *trial) *veil {
	want := t.preview.Want
	if want == nil && t.preview.After != nil {
		return nil // Labels and members come straight from the bundle.
	}
	if (want == nil || !want.Sensitive) && !t.past.sensitive() && !t.preview.Before.HasSecretFields() && !t.preview.After.HasSecretFields() {
		return nil
	}
	v := &veil{templated: t.past.doubtful, isSecret: t.action.Kind == "Secret"}
	learn := func(object *manifest.Object) manifest.Live {
		body, err := object.Stamped(manifest.Stamp{}, time.Time{})
		if v.templated = v.templated || object.Decoy != nil; err != nil {
			return nil
		}
		masked := substance(object.Masked(ctx, body))
		v.public, v.hideName = append(v.public, asStored(masked)), v.hideName || masked.Name() == words.Hidden
		return masked
	}
	if want != nil {
		v.wanted = learn(want)
	}
	for _, version := range t.past.versions {
		learn(version)
	}
	return v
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

func (v *veil) name(name string) string {
	if v != nil && v.hideName {
		return words.Hidden
	}
	return name
}

// object is what a create shows.
func (v *veil) object(created manifest.Live) manifest.Live {
	if v == nil {
		return created
	}
	return v.wanted
}

func (v *veil) change(c diff.Change) diff.Change {
	if v == nil {
		return c
	}
	shown := diff.Change{Op: c.Op, Path: v.path(c.Path)}
	if c.Old != nil {
		shown.Old = words.Hidden
	}
	if c.New == nil {
		return shown
	}
	var public any = asStored(v.wanted)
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
func (v *veil) path(path diff.Path) diff.Path {
	if !v.templated {
		return path
	}
	var shown diff.Path
	parents := v.public
	for i, step := range path {
		var children []any
		for _, parent := range parents {
			if child := step.In(parent); child != nil {
				children = append(children, child)
			}
		}
		// A Secret shows which keys go, unless its keys are known to be made from secrets.
		dataKey := v.isSecret && i < 2 && path[0].Key == "data" && (i == 0 || !slices.ContainsFunc(parents, hasHiddenKeys))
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
