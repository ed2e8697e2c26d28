package jinja

import (
	"slices"
	"strings"
)

// Placeholder stands for a value that a trial cannot know. Any text that contains it is
// unknown too, and whatever is computed from an unknown value is a placeholder again. So a
// template may parse it, index it, loop over it or count with it. As text it is a valid
// name for any Kubernetes object, key or label.
const Placeholder = "qfz0zqf"

// Placeholder returns the value for a Func of a trial that cannot know its result.
func (r *Run) Placeholder() any {
	r.trial.placeholders = true
	return Placeholder
}

func (r *Run) hasPlaceholders() bool { return r.trial != nil && r.trial.placeholders }

// isUnknown reports whether v is text with a placeholder in it.
func (r *Run) isUnknown(v any) bool {
	if !r.hasPlaceholders() {
		return false
	}
	r.scan(v)
	text, _ := AsString(v)
	return strings.Contains(text, Placeholder)
}

// holdsUnknown is isUnknown for v and all that it contains.
func (r *Run) holdsUnknown(values ...any) bool {
	return r.hasPlaceholders() && r.searchUnknown(values, map[any]bool{})
}

func (r *Run) searchUnknown(values []any, seen map[any]bool) bool {
	r.Enter()
	defer r.Leave()
	r.Spend(len(values))
	return slices.ContainsFunc(values, func(v any) bool {
		switch v.(type) {
		case *List, *tuple, *Dict, *view, *namespace:
			if seen[v] {
				return false
			}
			seen[v] = true
			return r.searchUnknown(contents(v), seen)
		}
		return r.isUnknown(v)
	})
}

// contents leaves out what has not been imported yet, which no placeholder can have reached.
func contents(v any) (values []any) {
	switch v := v.(type) {
	case *view:
		return []any{v.dict}
	case *namespace:
		return []any{v.attributes}
	case *Dict:
		for _, e := range v.entries {
			if !e.raw {
				values = append(values, e.key, e.value)
			}
		}
		return values
	}
	items, _ := sequence(v)
	return items
}

// eitherUnknown is for the operands of an operator, which must be defined all the same.
func (r *Run) eitherUnknown(left, right any) bool {
	if !r.holdsUnknown(left, right) {
		return false
	}
	checkStrict(left)
	checkStrict(right)
	return true
}

func (a Args) values() []any {
	values := slices.Clone(a.At)
	for _, named := range a.Named {
		values = append(values, named.Value)
	}
	return values
}

// takesUnknown reports whether a filter or test has an argument that holds a placeholder.
func (r *Run) takesUnknown(a Args) bool { return r.hasPlaceholders() && r.holdsUnknown(a.values()...) }

// callIsUnknown is false for the calls that only keep their arguments, or hand them on.
func (r *Run) callIsUnknown(callee any, a Args) bool {
	if !r.hasPlaceholders() {
		return false
	}
	switch c := callee.(type) {
	case *Func:
		if c == globals["dict"] || c == globals["namespace"] {
			return r.spoils(a.At)
		}
		return r.takesUnknown(a)
	case *method:
		switch c.self.(type) {
		case *List, *Dict:
			return c.fn.name != "append" && r.spoils(a.At)
		}
		return r.takesUnknown(a)
	}
	return r.isUnknown(callee)
}

// spoils reports whether one of the values is unknown, where that leaves a list or dict in doubt.
func (r *Run) spoils(values []any) bool {
	if !r.hasPlaceholders() || !slices.ContainsFunc(values, r.isUnknown) {
		return false
	}
	r.trial.unsure, r.trial.Guessed = true, true
	return true
}
