package merge

import (
	"slices"

	"qfleet/internal/base/diff"
	"qfleet/internal/kube/manifest"
)

// Yielding returns what stays in the result without being declared, and so may give way if the
// server refuses it beside the manifest. What is most worth keeping comes first.
func (r Result) Yielding() Differences {
	found := r.Differences.Of(Addition, Leftover).Where(func(d Difference) bool {
		return d.Op == diff.Remove && d.block > 0 && d.Path[0].Key != "metadata"
	})
	byPerson := func(d Difference) bool { return d.owner.isPerson() }
	return slices.Concat(found.Where(func(d Difference) bool { return !byPerson(d) }), found.Where(byPerson))
}

// Without returns the result's object without some of Yielding, and without the undeclared
// mappings that held nothing else.
func (r Result) Without(gone Differences) manifest.Live {
	object := mapValues(map[string]any(r.Object), func(v any) (any, bool) { return v, true })
	for _, d := range gone {
		blank(object, d.Path, d.block)
	}
	rest, _ := withoutBlanks(object).(map[string]any)
	return rest
}

// blanked stands where a value has been taken out, so that the items after it keep their indexes.
type blanked struct{}

// blank takes out the value at path, and reports whether nothing is left in parent. An emptied
// value goes too, unless the path to it is shorter than block.
func blank(parent any, path diff.Path, block int) (emptied bool) {
	step := path[0]
	fields, _ := parent.(map[string]any)
	items, _ := parent.([]any)
	var child any
	switch {
	case !step.Item && fields != nil:
		child = fields[step.Key]
	case step.Item && step.Index < len(items):
		child = items[step.Index]
	default:
		return false
	}
	if len(path) > 1 && (!blank(child, path[1:], block-1) || block > 1) {
		return false
	}
	isLeft := func(value any) bool { return value != blanked{} }
	if step.Item {
		items[step.Index] = blanked{}
		return !slices.ContainsFunc(items, isLeft)
	}
	fields[step.Key] = blanked{}
	for _, value := range fields {
		if isLeft(value) {
			return false
		}
	}
	return true
}

func withoutBlanks(value any) any {
	switch value := value.(type) {
	case map[string]any:
		clone := make(map[string]any, len(value))
		for key, field := range value {
			if _, gone := field.(blanked); !gone {
				clone[key] = withoutBlanks(field)
			}
		}
		return clone
	case []any:
		clone := []any{}
		for _, item := range value {
			if _, gone := item.(blanked); !gone {
				clone = append(clone, withoutBlanks(item))
			}
		}
		return clone
	}
	return value
}
