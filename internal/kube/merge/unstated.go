package merge

import (
	"maps"
	"slices"

	"qfleet/internal/kube/manifest"
)

// WithoutDefaults is for comparing a live object with a merge that no server has seen, and
// whose new parts therefore lack their defaults. It returns both without the defaults that
// only one of them spells out.
func WithoutDefaults(live, merged manifest.Live) (before, after manifest.Live) {
	root := rootOf(live, history{})
	return root.mappingWithoutDefaults(live, merged), root.mappingWithoutDefaults(merged, live)
}

// withoutDefaults copies a value. Other is its counterpart, or nil.
func (p place) withoutDefaults(value, other any) any {
	switch value := value.(type) {
	case map[string]any:
		fields, _ := other.(map[string]any)
		return p.mappingWithoutDefaults(value, fields)
	case []any:
		others, _ := other.([]any)
		items := slices.Clone(value)
		for i, item := range value {
			items[i] = p.item(i, item).withoutDefaults(item, counterpart(i, value, others))
		}
		return items
	}
	return value
}

func (p place) mappingWithoutDefaults(fields, other map[string]any) map[string]any {
	clone := maps.Clone(fields)
	for key, value := range fields {
		member := p.member(key, fields)
		if other[key] == nil && value != nil && !member.entry && member.defaulting(value) == isDefault {
			delete(clone, key)
		} else {
			clone[key] = member.withoutDefaults(value, other[key])
		}
	}
	return clone
}

// counterpart pairs items as a diff does: by name, or in lists of one length by position.
func counterpart(i int, items, others []any) any {
	name := nameOf(items[i])
	if name == "" && len(items) == len(others) {
		return others[i]
	}
	if j := slices.IndexFunc(others, func(other any) bool { return name != "" && nameOf(other) == name }); j >= 0 {
		return others[j]
	}
	return nil
}
