package validator

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"qfleet/internal/base/words"
	"qfleet/internal/core/diagnostic"
)

// fault is a diagnostic, with what it takes to merge it with others.
type fault struct {
	diagnostic.Diagnostic
	// valid has the fields, values or types that would have been right.
	valid []string
	// isAmbiguity is set where several branches of a oneOf match.
	isAmbiguity bool
}

// validate returns each way in which a document fails a schema of this library, once.
func (l *library) validate(s *jsonschema.Schema, document any) []diagnostic.Diagnostic {
	failure, ok := errors.AsType[*jsonschema.ValidationError](s.Validate(document))
	if !ok {
		return nil
	}
	var found []diagnostic.Diagnostic
	for _, f := range distinct(explainer{l, document}.explain(failure)) {
		found = append(found, f.Diagnostic)
	}
	return found
}

// explainer turns the library's tree of errors into faults. It finds at least one in any error.
type explainer struct {
	library  *library
	document any
}

func (e explainer) explain(failure *jsonschema.ValidationError) []fault {
	faults := e.explainKeyword(failure)
	if key := dependencyAt(failure.SchemaURL); key != "" && len(failure.Causes) == 0 {
		for i := range faults {
			faults[i].Message += " (since " + words.Quote(key) + " is set)"
		}
	}
	return faults
}

// dependencyAt returns the key whose presence brings in the schema at a location, or "".
func dependencyAt(location string) string {
	parsed, err := url.Parse(location)
	if err != nil {
		return ""
	}
	tokens := address{pointer: parsed.Fragment}.tokens()
	for i := 0; i+1 < len(tokens); i++ {
		if tokens[i] == "dependencies" {
			return tokens[i+1]
		}
		if slices.Contains(keywordsOfMaps, tokens[i]) {
			i++ // The next is a name, not a keyword.
		}
	}
	return ""
}

func (e explainer) explainKeyword(failure *jsonschema.ValidationError) []fault {
	value, at, _ := locate(e.document, failure.InstanceLocation)
	s := e.library.at(failure.SchemaURL)
	var faults []fault
	switch k := failure.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range failure.Causes {
			faults = append(faults, e.explain(cause)...)
		}
	case *kind.AnyOf:
		faults = e.explainBranches(s.AnyOf, failure.Causes, value, at)
	case *kind.OneOf:
		if k.Subschemas != nil {
			return []fault{ambiguity(s.OneOf, value, at)}
		}
		faults = e.explainBranches(s.OneOf, failure.Causes, value, at)
	case *kind.Type:
		return []fault{wrongType(at, value, k.Want)}
	case *kind.InvalidJsonValue:
		return []fault{wrongType(at, value, typesOf(s))}
	case *kind.Enum, *kind.Const:
		return []fault{unknownValue(at, value, valuesOf(s))}
	case *kind.AdditionalProperties:
		valid := keysOf(s)
		for _, key := range k.Properties {
			faults = append(faults, unknownField(at, key, valid))
		}
	case *kind.PropertyNames:
		return []fault{unknownField(at, k.Property, valuesOf(s))}
	case *kind.Required:
		for _, key := range k.Missing {
			faults = append(faults, missingField(at, key, ""))
		}
	case *kind.Dependency:
		for _, key := range k.Missing {
			faults = append(faults, missingField(at, key, " (since "+words.Quote(k.Prop)+" is set)"))
		}
	case *kind.UniqueItems:
		problem := fmt.Sprintf("is the same as item [%d]", k.Duplicates[0])
		return []fault{{Diagnostic: faultAt(at.Index(k.Duplicates[1]), diagnostic.Schema, "uniqueItems", problem)}}
	}
	if len(faults) > 0 {
		return faults
	}
	keyword := strings.Join(failure.ErrorKind.KeywordPath(), ".")
	if _, ok := failure.ErrorKind.(*kind.Contains); ok {
		keyword += " " + strings.Join(valuesOf(s.Contains), " ") // A list may lack several items.
	}
	return []fault{{Diagnostic: faultAt(at, diagnostic.Schema, keyword, describe(failure.ErrorKind, s))}}
}

// distinct sorts faults, and drops those that only repeat or follow from another. A value
// is often checked twice: by the properties beside a oneOf, and by those of its branch.
func distinct(faults []fault) []fault {
	slices.SortStableFunc(faults, func(a, b fault) int {
		// Of two that are the same, the one with fewer choices comes from the narrower schema.
		return cmp.Or(comparePaths(a.At, b.At), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Subject, b.Subject),
			cmp.Compare(len(a.valid), len(b.valid)), cmp.Compare(a.Message, b.Message))
	})
	faults = slices.CompactFunc(faults, func(a, b fault) bool {
		return a.Code == b.Code && a.Subject == b.Subject && slices.Equal(a.At, b.At)
	})
	misspelt, mistyped, ofWrongFields := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, f := range faults {
		switch f.Code {
		case diagnostic.UnknownField:
			mapping := f.At[:len(f.At)-1]
			ofWrongFields[mapping.String()] = true
			for _, key := range f.Meant {
				misspelt[mapping.Key(key).String()] = true
			}
		case diagnostic.MissingField:
			ofWrongFields[f.At.String()] = true
		case diagnostic.WrongType:
			mistyped[f.At.String()] = true
		}
	}
	return slices.DeleteFunc(faults, func(f fault) bool {
		switch f.Code {
		case diagnostic.MissingField:
			return slices.ContainsFunc(strings.Split(f.Subject, ", "), func(key string) bool { return misspelt[f.At.Key(key).String()] })
		case diagnostic.UnknownValue, diagnostic.Schema:
			return mistyped[f.At.String()] || (f.isAmbiguity && ofWrongFields[f.At.String()])
		}
		return false
	})
}

func comparePaths(a, b diagnostic.Path) int {
	return slices.CompareFunc(a, b, func(a, b diagnostic.Step) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Index, b.Index))
	})
}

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
