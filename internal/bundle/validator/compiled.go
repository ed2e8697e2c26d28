package validator

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// longestRefChain ends a chain of $refs that is a circle.
const longestRefChain = 32

// dereference never returns nil.
func dereference(s *jsonschema.Schema) *jsonschema.Schema {
	if s == nil {
		return &jsonschema.Schema{}
	}
	for i := 0; s.Ref != nil && i < longestRefChain; i++ {
		s = s.Ref
	}
	return s
}

// keysOf returns the properties that people write, sorted.
func keysOf(s *jsonschema.Schema) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Properties)), isBundlers)
}

// valuesOf returns those of an enum or a const, or nil.
func valuesOf(s *jsonschema.Schema) []string {
	s = dereference(s)
	if s.Const != nil {
		return []string{spell(*s.Const)}
	}
	var values []string
	if s.Enum != nil {
		for _, value := range s.Enum.Values {
			values = append(values, spell(value))
		}
	}
	return values
}

func typesOf(s *jsonschema.Schema) []string {
	if s.Types == nil {
		return nil
	}
	return s.Types.ToStrings()
}
