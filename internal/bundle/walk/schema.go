package walk

import (
	"slices"

	"qfleet/internal/bundle"
)

const resourceRef = "/common-1.json#/definitions/resourceref"

// Schema is as much of a JSON Schema as a walk follows.
type Schema struct {
	// Source is the schema as written.
	Source *bundle.Value
	// Target is its $schemaRef: the $schema of the file that a $ref must name, or a JSON
	// Schema for that file. It is nil if there is none.
	Target *bundle.Value

	ref        string
	properties map[string]*Schema
	items      *Schema
	oneOf      []*Schema
	enum       []string
}

// NamesResource reports whether values of s are the paths of resources.
func (s *Schema) NamesResource() bool { return s != nil && s.ref == resourceRef }

// newSchema returns nil for what says nothing about a value.
func newSchema(source *bundle.Value) *Schema {
	if !source.Is(bundle.Object) || len(source.Members) == 0 {
		return nil
	}
	s := &Schema{Source: source, Target: source.Get("$schemaRef"), items: newSchema(source.Get("items"))}
	if ref := source.Get("$ref"); ref.Is(bundle.String) {
		s.ref = ref.Text
	}
	if properties := membersOf(source.Get("properties"), bundle.Object); properties != nil {
		s.properties = make(map[string]*Schema, len(properties))
		for _, property := range properties {
			s.properties[property.Key] = newSchema(property.Value)
		}
	}
	for _, branch := range membersOf(source.Get("oneOf"), bundle.List) {
		s.oneOf = append(s.oneOf, newSchema(branch.Value))
	}
	for _, allowed := range membersOf(source.Get("enum"), bundle.List) {
		if allowed.Value.Is(bundle.String) {
			s.enum = append(s.enum, allowed.Value.Text)
		}
	}
	return s
}

func membersOf(v *bundle.Value, kind bundle.Kind) []bundle.Member {
	if !v.Is(kind) {
		return nil
	}
	return v.Members
}

func (s *Schema) isReference() bool { return s != nil && s.Target != nil }

// ofKey is the schema of a member. That of a reference holds for its $ref too.
func (s *Schema) ofKey(key string) *Schema {
	if s == nil || s.isReference() {
		return s
	}
	return s.properties[key]
}

func (s *Schema) ofItems() *Schema {
	if s == nil {
		return nil
	}
	return s.items
}

func (s *Schema) enumOf(key string) []string {
	if s == nil || s.properties[key] == nil {
		return nil
	}
	return s.properties[key].enum
}

// inlineOrReference returns the branches of a oneOf that lets a value be written in
// place or referred to, and whether s is such.
func (s *Schema) inlineOrReference() (inline, reference *Schema, ok bool) {
	if len(s.oneOf) != 2 || s.oneOf[0].isReference() == s.oneOf[1].isReference() {
		return nil, nil, false
	}
	if s.oneOf[0].isReference() {
		return s.oneOf[1], s.oneOf[0], true
	}
	return s.oneOf[0], s.oneOf[1], true
}

// follow takes one $ref, and only to a whole file.
func (w *Walker) follow(s *Schema) *Schema {
	if s != nil && !s.isReference() && w.schemas[s.ref] != nil {
		return w.schemas[s.ref]
	}
	return s
}

// narrow returns the schema that describes v, a value of type t; and, if that is the
// branch of a oneOf that t selects, the schema with the oneOf.
func (w *Walker) narrow(s *Schema, t *Type, v *bundle.Value) (narrowed, around *Schema) {
	s = w.follow(s)
	if s == nil || s.isReference() || len(s.oneOf) == 0 {
		return s, nil
	}
	if inline, reference, ok := s.inlineOrReference(); ok {
		if v.Get("$ref") != nil {
			return reference, nil
		}
		return w.follow(inline), nil
	}
	if selector := t.selector(v); selector != nil {
		for _, branch := range s.oneOf {
			if branch = w.follow(branch); slices.Contains(branch.enumOf(t.Resolve.Field), selector.Text) {
				return branch, s
			}
		}
		return nil, nil
	}
	if t == nil && w.typesArePartial {
		if branch := w.onlyBranchFor(s, v); branch != nil {
			return branch, s
		}
	}
	return s, nil
}

// onlyBranchFor stands in for a missing type: it returns the branch whose enums v
// satisfies, if there is just one.
func (w *Walker) onlyBranchFor(s *Schema, v *bundle.Value) *Schema {
	var found *Schema
	for _, branch := range s.oneOf {
		if branch = w.follow(branch); !branch.isSelectedBy(v) {
			continue
		}
		if found != nil {
			return nil
		}
		found = branch
	}
	return found
}

func (s *Schema) isSelectedBy(v *bundle.Value) bool {
	selected := false
	for _, m := range membersOf(v, bundle.Object) {
		enum := s.enumOf(m.Key)
		if len(enum) == 0 || m.Key == "$schema" {
			continue
		}
		if !slices.Contains(enum, m.Value.Text) {
			return false
		}
		selected = true
	}
	return selected
}
