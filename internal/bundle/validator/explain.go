package validator

import (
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

// mostFaults ends the search in one list or mapping. Far fewer are shown.
const mostFaults = 10 * diagnostic.MostPerFile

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

// misspelling ends the message about missing keys, if the mapping has another that is near
// one of them. A schema that takes any key says nothing of that one.
func misspelling(missing []string, value any, known map[string]*jsonschema.Schema) string {
	mapping, _ := value.(map[string]any)
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(mapping)), func(key string) bool { return known[key] != nil })
	for _, key := range missing {
		if near := words.Nearest(key, others); near != "" {
			return "; is " + words.Quote(near) + " a slip for " + words.Quote(key) + "?"
		}
	}
	return ""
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
			if len(faults) < mostFaults {
				faults = append(faults, e.explain(cause)...)
			}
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
		slices.Sort(k.Properties)
		for _, key := range k.Properties[:min(len(k.Properties), mostFaults)] {
			faults = append(faults, unknownField(at, key, valid))
		}
	case *kind.PropertyNames:
		return []fault{unknownField(at, k.Property, valuesOf(s))}
	case *kind.Required:
		for _, key := range k.Missing {
			faults = append(faults, missingField(at, key, misspelling([]string{key}, value, s.Properties)))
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
