package executor

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/schema"
)

// predicate tests a datafile or, in a nested filter, any value.
type predicate func(v *bundle.Value) (bool, error)

type unknownFilterField struct{ name, typeName string }

func (e *unknownFilterField) Error() string {
	return fmt.Sprintf("filter: %s has no field %q", e.typeName, e.name)
}

// datafiles returns the files that a root field lists.
func (r *run) datafiles(f *field) ([]*bundle.File, error) {
	files := r.bundle.Datafiles.OfSchema(f.conf.DatafileSchema)
	hasAny := len(files) > 0
	if path := r.argument(f.node.Arguments, "path"); path != nil {
		files = r.bundle.Datafiles.Select(f.conf.DatafileSchema, []string{path.Text})
	} else if paths, ok := onlyPaths(r.argument(f.node.Arguments, "filter")); ok {
		files = r.bundle.Datafiles.Select(f.conf.DatafileSchema, paths)
	}
	if !hasAny && len(files) == 0 {
		return nil, nil
	}
	var tests []predicate
	for _, def := range f.def.Arguments {
		arg := r.argument(f.node.Arguments, def.Name)
		if arg == nil {
			continue
		}
		if def.Name != "filter" {
			tests = append(tests, equals(def.Name, arg))
			continue
		}
		test, err := r.filter(r.bundle.Schema.Type(f.conf.Type), arg)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}

	if len(tests) == 0 {
		return files, nil
	}
	var kept []*bundle.File
	test := all(tests)
	for _, file := range files {
		if ok, err := test(file.Value()); err != nil {
			return nil, err
		} else if ok {
			kept = append(kept, file)
		}
	}
	return kept, nil
}

// onlyPaths returns the paths that a filter is limited to, so that no other
// file need be decoded. It gives up at an entry that could fail on one of those.
func onlyPaths(filter *bundle.Value) ([]string, bool) {
	if !filter.Is(bundle.Object) {
		return nil, false
	}
	for _, entry := range filter.Members {
		operator, operand := operatorOf(entry.Value)
		switch {
		case operator == "filter" || (operator == "in" && !operand.Is(bundle.List)):
			return nil, false
		case entry.Key == "path" && entry.Value.Is(bundle.String):
			return []string{entry.Value.Text}, true
		case entry.Key == "path" && operator == "in":
			paths := make([]string, len(operand.Members))
			for i, item := range operand.Members {
				paths[i] = scalarText(item.Value)
			}
			return paths, true
		}
	}
	return nil, false
}

// operatorOf returns the one operator of a condition that counts, if it has any.
func operatorOf(condition *bundle.Value) (string, *bundle.Value) {
	if condition.Is(bundle.Object) {
		for _, operator := range []string{"in", "filter", "ne"} {
			for _, m := range condition.Members {
				if m.Key == operator {
					return operator, m.Value
				}
			}
		}
	}
	return "", nil
}

func all(tests []predicate) predicate {
	return func(v *bundle.Value) (bool, error) {
		for _, test := range tests {
			if ok, err := test(v); !ok {
				return false, err
			}
		}
		return true, nil
	}
}

// filter compiles a filter on values of type t.
func (r *run) filter(t *schema.Type, filter *bundle.Value) (predicate, error) {
	switch {
	case t == nil:
		return nil, errors.New("filter: a scalar has no fields to filter on")
	case filter.Is(bundle.Null):
		return nil, errors.New("filter: a nested filter is null")
	case filter.Is(bundle.List) && len(filter.Members) > 0:
		return nil, &unknownFilterField{"0", t.Name}
	case !filter.Is(bundle.Object) && !filter.Is(bundle.List):
		return func(*bundle.Value) (bool, error) { return false, nil }, nil
	}
	var tests []predicate
	for _, entry := range filter.Members {
		conf := r.filterField(t, entry.Key)
		if conf == nil {
			return nil, &unknownFilterField{entry.Key, t.Name}
		}
		tests = append(tests, r.condition(conf, entry.Value))
	}
	return all(tests), nil
}

// filterField finds a field of t or, for an interface with a field map, of any of its types.
func (r *run) filterField(t *schema.Type, name string) *schema.Field {
	found := t.Field(name)
	for _, key := range slices.Sorted(maps.Keys(t.Resolve.FieldMap)) {
		if mapped := r.bundle.Schema.Type(t.Resolve.FieldMap[key]); mapped != nil && mapped.Field(name) != nil {
			found = mapped.Field(name)
		}
	}
	return found
}

func (r *run) condition(conf *schema.Field, condition *bundle.Value) predicate {
	name := conf.Name
	if conf.IsList && condition.Is(bundle.List) {
		return func(v *bundle.Value) (bool, error) {
			stored := v.Get(name)
			return stored.Is(bundle.List) && slices.EqualFunc(stored.Members, condition.Members,
				func(a, b bundle.Member) bool { return same(a.Value, b.Value) }), nil
		}
	}
	switch operator, operand := operatorOf(condition); operator {
	case "in":
		return everyItem(isIn(name, operand))
	case "filter":
		return everyItem(r.nested(conf, operand))
	case "ne":
		return everyItem(func(v *bundle.Value) (bool, error) {
			if isDangling(v) {
				return false, errors.New(v.Text)
			}
			return !same(memberOrNull(v, name), operand), nil
		})
	}
	return equals(name, condition)
}

func equals(name string, want *bundle.Value) predicate {
	return func(v *bundle.Value) (bool, error) { return same(memberOrNull(v, name), want), nil }
}

// everyItem applies an operator to each item where it meets a list.
func everyItem(test predicate) predicate {
	return func(v *bundle.Value) (bool, error) {
		if v.Kind != bundle.List {
			return test(v)
		}
		for _, item := range v.Members {
			if ok, err := test(item.Value); !ok {
				return false, err
			}
		}
		return true, nil
	}
}

func isIn(name string, operand *bundle.Value) predicate {
	set := map[identity]bool{}
	switch {
	case operand == nil || operand.Kind == bundle.Null:
	case operand.Kind == bundle.String: // JavaScript takes it for a list of characters
		for _, c := range operand.Text {
			set[identity{bundle.String, string(c)}] = true
		}
	case operand.Kind == bundle.List:
		for _, item := range operand.Members {
			if id, ok := identify(item.Value); ok {
				set[id] = true
			}
		}
	default:
		return func(*bundle.Value) (bool, error) { return false, fmt.Errorf(`filter: %s: "in" takes a list`, name) }
	}
	return func(v *bundle.Value) (bool, error) {
		if isDangling(v) {
			return false, errors.New(v.Text)
		}
		if v.Kind != bundle.Object && v.Kind != bundle.List {
			return false, fmt.Errorf("%s is %s, not an object", v.Place(""), v.Kind)
		}
		id, ok := identify(v.Get(name))
		return ok && set[id], nil
	}
}

// nested follows a field and filters its value. The inner filter is compiled,
// and so found at fault, only once there is a value to test.
func (r *run) nested(conf *schema.Field, filter *bundle.Value) predicate {
	t := r.bundle.Schema.Type(conf.Type)
	var inner predicate
	return func(v *bundle.Value) (bool, error) {
		if !r.mayFollow() {
			return false, r.stopped
		}
		value, err := r.stored(v, conf.Name)
		if err == nil {
			err = r.checkStrict(value)
		}
		if err != nil || (t != nil && value.Is(bundle.Null)) {
			return false, err
		}
		if inner == nil {
			if inner, err = r.filter(t, filter); err != nil {
				return false, err
			}
		}
		return inner(value)
	}
}

func memberOrNull(v *bundle.Value, name string) *bundle.Value {
	if member := v.Get(name); member != nil {
		return member
	}
	return null
}

// identity is equal for two values where JavaScript's === is true.
type identity struct {
	kind bundle.Kind
	text string
}

// identify fails for lists, objects and absent values, which equal nothing.
func identify(v *bundle.Value) (identity, bool) {
	switch {
	case v == nil || v.Kind == bundle.List || v.Kind == bundle.Object:
		return identity{}, false
	case v.Kind == bundle.Number && v.Float() == 0: // or -0
		return identity{bundle.Number, "0"}, true
	case v.Kind == bundle.Number:
		return identity{bundle.Number, strconv.FormatFloat(v.Float(), 'g', -1, 64)}, true
	}
	return identity{v.Kind, v.Text}, true
}

func same(a, b *bundle.Value) bool {
	first, ok := identify(a)
	second, alsoOK := identify(b)
	return ok && alsoOK && first == second
}
