// Package diff compares two JSON documents field by field, and writes the
// differences as lines. It knows nothing of secrets.
package diff

import (
	"maps"
	"reflect"
	"slices"
)

// Op is what happens to a field.
type Op string

// The things that happen to fields. For Reorder, Old and New list the items' names.
const (
	Add     Op = "add"
	Remove  Op = "remove"
	Replace Op = "replace"
	Reorder Op = "reorder"
)

// Change is one difference.
type Change struct {
	Op       Op
	Path     Path
	Old, New any
}

// Fields returns the differences in order of key. A null is the same as no field.
func Fields(before, after map[string]any) []Change { return inMappings(nil, before, after) }

func compare(path Path, before, after any) []Change {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	// An empty mapping that comes or goes is a change in itself: podSelector: {}.
	case wasMap && isMap, before == nil && len(newMap) > 0, after == nil && len(oldMap) > 0:
		return inMappings(path, oldMap, newMap)
	case before == nil:
		return []Change{{Op: Add, Path: path, New: after}}
	case after == nil:
		return []Change{{Op: Remove, Path: path, Old: before}}
	case wasList && isList && named(oldList) && named(newList):
		return byName(path, oldList, newList)
	case wasList && isList && len(oldList) == len(newList) && mappings(oldList) && mappings(newList):
		var changes []Change
		for i := range oldList {
			changes = append(changes, compare(path.with(Step{Item: true, Index: i}), oldList[i], newList[i])...)
		}
		return changes
	}
	return []Change{{Op: Replace, Path: path, Old: before, New: after}}
}

func inMappings(path Path, before, after map[string]any) (changes []Change) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		changes = append(changes, compare(path.with(Step{Key: key}), before[key], after[key])...)
	}
	return changes
}

func byName(path Path, before, after []any) (changes []Change) {
	var oldOrder, newOrder []any
	for i, item := range before {
		if step := (Step{Item: true, Index: i, Key: nameOf(item)}); step.In(after) == nil {
			changes = append(changes, Change{Op: Remove, Path: path.with(step), Old: item})
		} else {
			oldOrder = append(oldOrder, step.Key)
		}
	}
	for i, item := range after {
		step := Step{Item: true, Index: i, Key: nameOf(item)}
		if old := step.In(before); old == nil {
			changes = append(changes, Change{Op: Add, Path: path.with(step), New: item})
		} else {
			changes, newOrder = append(changes, compare(path.with(step), old, item)...), append(newOrder, step.Key)
		}
	}
	// The order of init containers and of variables matters.
	if !slices.Equal(oldOrder, newOrder) {
		changes = append(changes, Change{Op: Reorder, Path: path, Old: oldOrder, New: newOrder})
	}
	return changes
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// named reports whether each item has a name of its own.
func named(list []any) bool {
	seen := map[string]bool{"": true}
	for _, item := range list {
		if seen[nameOf(item)] {
			return false
		}
		seen[nameOf(item)] = true
	}
	return true
}

func mappings(list []any) bool {
	return !slices.ContainsFunc(list, func(item any) bool {
		_, ok := item.(map[string]any)
		return !ok
	})
}
