// Package jsonpath finds values in a template's data as jsonpath-ng 1.8 does.
// It leaves out that library's arithmetic, sorting and text functions.
//
// It works within a render: it spends the render's budgets, and fails it.
package jsonpath

import (
	"slices"
	"strings"

	"qfleet/internal/compat/jinja"
)

// Match is a value that a path has led to.
type Match struct {
	Value  any
	parent *Match
	key    any
	field  bool // key is a dict's
}

// path leads from one match to any number of others.
type path func(r *jinja.Run, from *Match) []*Match

// Find returns the matches of a path in data. It is false if the path is
// malformed or uses what is left out.
func Find(r *jinja.Run, text string, data any) ([]*Match, bool) {
	p, ok := parse(r, text)
	if !ok {
		return nil, false
	}
	return p(r, &Match{Value: data}), true
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer returns the match's RFC 6901 pointer, except that the root's is "/".
func (m *Match) Pointer(r *jinja.Run) string {
	var segments []string
	for ; m.parent != nil; m = m.parent {
		segment := pointerEscapes.Replace(r.Str(m.key))
		r.Spend(1 + len(segment)/8)
		segments = append(segments, segment)
	}
	slices.Reverse(segments)
	return "/" + strings.Join(segments, "/")
}

func (m *Match) child(r *jinja.Run, key, value any) *Match {
	const cost = 4 // a match is larger than what a step may allocate
	r.Spend(cost)
	_, field := m.Value.(*jinja.Dict)
	return &Match{Value: value, parent: m, key: key, field: field}
}

// children are the items of a list, or the values of a dict.
func (m *Match) children(r *jinja.Run) (found []*Match) {
	switch v := m.Value.(type) {
	case *jinja.List:
		for i, item := range v.Items {
			found = append(found, m.child(r, int64(i), item))
		}
	case *jinja.Dict:
		for key, value := range r.Pairs(v) {
			found = append(found, m.child(r, key, value))
		}
	}
	return found
}

// requireData refuses the values on which jsonpath-ng's behaviour is an accident.
func (m *Match) requireData() {
	if slices.Contains([]string{"undefined", "namespace", "bytes"}, jinja.TypeName(m.Value)) {
		jinja.Fail("a JSONPath cannot look into a value of type %s", jinja.TypeName(m.Value))
	}
}

func combine(operator string, left, right path) path {
	return func(r *jinja.Run, from *Match) (found []*Match) {
		r.Enter()
		defer r.Leave()
		switch operator {
		case "&":
			jinja.Fail("& cannot join two JSONPaths; in a filter, compare the left one with something")
		case "|":
			return slices.Concat(left(r, from), right(r, from))
		}
		for _, m := range left(r, from) {
			r.Spend(1)
			switch operator {
			case ".":
				found = append(found, right(r, m)...)
			case "..":
				found = descend(r, right, m, found)
			default:
				if (len(right(r, m)) > 0) == (operator == "where") {
					found = append(found, m)
				}
			}
		}
		return found
	}
}

func descend(r *jinja.Run, p path, from *Match, found []*Match) []*Match {
	r.Enter()
	defer r.Leave()
	found = append(found, p(r, from)...)
	for _, m := range from.children(r) {
		found = descend(r, p, m, found)
	}
	return found
}

func this(_ *jinja.Run, from *Match) []*Match { return []*Match{from} }

func root(r *jinja.Run, from *Match) []*Match {
	for ; from.parent != nil; from = from.parent {
		r.Spend(1)
	}
	return []*Match{from}
}

func fields(names []string) path {
	return func(r *jinja.Run, from *Match) (found []*Match) {
		from.requireData()
		d, ok := from.Value.(*jinja.Dict)
		if !ok {
			return nil
		}
		if r.Spend(len(names)); slices.Contains(names, "*") {
			return from.children(r)
		}
		for _, name := range names {
			if v, ok := r.Get(d, name); ok {
				found = append(found, from.child(r, name, v))
			}
		}
		return found
	}
}

func (m *Match) at(r *jinja.Run, index any) *Match {
	v, ok := r.Index(m.Value, index)
	if !ok {
		jinja.Fail("an index of the JSONPath is not in the %s", jinja.TypeName(m.Value))
	}
	found := m.child(r, index, v)
	found.field = false
	return found
}

func indexes(numbers []any) path {
	return func(r *jinja.Run, from *Match) (found []*Match) {
		r.Spend(len(numbers))
		for _, n := range numbers {
			if jinja.Truth(from.Value) && r.Compare(">", int64(r.Len(from.Value)), n) {
				found = append(found, from.at(r, n))
			}
		}
		return found
	}
}

func slice(start, stop, step any) path {
	return func(r *jinja.Run, from *Match) (found []*Match) {
		switch jinja.TypeName(from.Value) {
		case "NoneType":
			return nil
		case "dict", "str", "Markup", "int", "float", "bool":
			wrapped := *from
			wrapped.Value = r.NewList([]any{from.Value})
			from = &wrapped
		}
		for _, i := range r.Positions(r.Len(from.Value), start, stop, step) {
			found = append(found, from.at(r, int64(i)))
		}
		return found
	}
}

var basicFunctions = map[string]path{
	"this": this,
	"parent": func(_ *jinja.Run, from *Match) []*Match {
		if from.parent == nil {
			jinja.Fail("the root of a JSONPath has no parent")
		}
		return []*Match{from.parent}
	},
}

var extendedFunctions = map[string]path{
	"len": func(r *jinja.Run, from *Match) []*Match {
		if slices.Contains([]string{"NoneType", "int", "float", "bool"}, jinja.TypeName(from.Value)) {
			return nil
		}
		return []*Match{{Value: int64(r.Len(from.Value))}}
	},
	"keys": func(r *jinja.Run, from *Match) (found []*Match) {
		from.requireData()
		for _, m := range fields([]string{"*"})(r, from) {
			found = append(found, &Match{Value: m.key})
		}
		return found
	},
	"str()": func(r *jinja.Run, from *Match) []*Match { return []*Match{{Value: r.Str(from.Value)}} },
}
