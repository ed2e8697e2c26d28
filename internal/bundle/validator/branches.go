package validator

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"qfleet/internal/base/words"
	"qfleet/internal/core/diagnostic"
)

// branch is one of a oneOf or anyOf, and how a value has failed it.
type branch struct {
	schema  *jsonschema.Schema
	failure *jsonschema.ValidationError
}

// explainBranches explains a value that fits no branch by the one that was meant.
func (e explainer) explainBranches(schemas []*jsonschema.Schema, failures []*jsonschema.ValidationError, value any, at diagnostic.Path) []fault {
	if len(schemas) != len(failures) {
		return nil
	}
	branches := make([]branch, len(schemas))
	for i := range schemas {
		branches[i] = branch{dereference(schemas[i]), failures[i]}
	}
	mapping, _ := value.(map[string]any)
	isWritten := func(key string) bool { _, ok := mapping[key]; return ok }
	if key := discriminator(schemas, isWritten); key != "" {
		var valid []string
		if branches, valid = selectedBy(branches, key, spell(mapping[key])); len(branches) == 0 {
			return []fault{unknownValue(at.Key(key), mapping[key], valid)}
		}
	}
	outcomes := make([][]fault, len(branches))
	for i, b := range branches {
		outcomes[i] = distinct(e.explain(b.failure))
	}
	return closest(outcomes, value, at)
}

// ambiguity is the fault of a value that fits several branches of a oneOf.
func ambiguity(branches []*jsonschema.Schema, value any, at diagnostic.Path) fault {
	problem := "fits more than one of the forms that the schema allows"
	if mapping, ok := value.(map[string]any); ok {
		key := discriminator(branches, func(key string) bool { return key != "$schema" })
		if _, isWritten := mapping[key]; key != "" && !isWritten {
			problem += "; say which with " + words.Quote(key)
		}
	}
	return fault{Diagnostic: faultAt(at, diagnostic.Schema, "oneOf", problem), isAmbiguity: true}
}

// discriminator returns the key that tells branches apart, such as "provider": of those
// that count, the one for which they list the most different sets of values. It is "" if
// none has two such sets.
func discriminator(branches []*jsonschema.Schema, counts func(key string) bool) string {
	sets := map[string]map[string]bool{}
	for _, s := range branches {
		s = dereference(s)
		for key := range s.Properties {
			if !counts(key) {
				continue
			}
			values := allowedAt(s, key)
			if len(values) == 0 {
				continue
			}
			if sets[key] == nil {
				sets[key] = map[string]bool{}
			}
			sets[key][strings.Join(values, "\x00")] = true
		}
	}
	best, most := "", 1
	for _, key := range slices.Sorted(maps.Keys(sets)) {
		if len(sets[key]) > most {
			best, most = key, len(sets[key])
		}
	}
	return best
}

// allowedAt returns the values that s lists for a key, itself or else in its own branches.
func allowedAt(s *jsonschema.Schema, key string) []string {
	values := valuesOf(s.Properties[key])
	if values != nil {
		return values
	}
	for _, inner := range oneOf(s) {
		values = append(values, valuesOf(dereference(inner).Properties[key])...)
	}
	return values
}

// selectedBy returns the branches that list a value for the key, or else those that take
// any value there. With them come all the values that are listed.
func selectedBy(branches []branch, key, value string) (selected []branch, valid []string) {
	var open []branch
	for _, b := range branches {
		values := allowedAt(b.schema, key)
		valid = append(valid, values...)
		if slices.Contains(values, value) {
			selected = append(selected, b)
		} else if values == nil && b.schema.Properties[key] != nil {
			open = append(open, b)
		}
	}
	if selected == nil {
		selected = open
	}
	return selected, sortedSet(valid)
}

// closest takes the faults of a value by each of several branches. It returns those by the
// branch that is least to mend, or one fault that names the choices.
func closest(outcomes [][]fault, value any, at diagnostic.Path) []fault {
	if types, ok := alternatives(outcomes, diagnostic.WrongType, at); ok {
		return []fault{wrongType(at, value, types)}
	}
	outcomes = slices.DeleteFunc(outcomes, func(faults []fault) bool { return isOnly(faults, diagnostic.WrongType, at) })
	if values, ok := alternatives(outcomes, diagnostic.UnknownValue, at); ok {
		return []fault{unknownValue(at, value, values)}
	}
	slices.SortStableFunc(outcomes, func(a, b []fault) int { return cmp.Compare(distance(a, at), distance(b, at)) })

	var missing []string
	for _, faults := range outcomes {
		if isOnly(faults, diagnostic.MissingField, at) {
			missing = append(missing, strings.Split(faults[0].Subject, ", ")...)
		}
	}
	if missing = sortedSet(missing); len(missing) > 1 && isOnly(outcomes[0], diagnostic.MissingField, at) {
		return []fault{missingOneOf(at, missing, value)}
	}
	return outcomes[0]
}

func missingOneOf(at diagnostic.Path, keys []string, value any) fault {
	problem := "one of these fields is needed: " + listed(keys) + misspelling(keys, value, nil)
	return fault{Diagnostic: faultAt(at, diagnostic.MissingField, strings.Join(keys, ", "), problem)}
}

// alternatives returns all that would have been valid, if each outcome is just one such fault.
func alternatives(outcomes [][]fault, code diagnostic.Code, at diagnostic.Path) ([]string, bool) {
	var valid []string
	for _, faults := range outcomes {
		if !isOnly(faults, code, at) {
			return nil, false
		}
		valid = append(valid, faults[0].valid...)
	}
	return sortedSet(valid), true
}

func isOnly(faults []fault, code diagnostic.Code, at diagnostic.Path) bool {
	return len(faults) == 1 && faults[0].Code == code && len(faults[0].At) == len(at)
}

// How strongly a fault says that another branch was meant.
const (
	weightOfDetail       = 1  // It lies deeper, or is a slip of the finger.
	weightOfMissingField = 4  // The branch wants more.
	weightOfForeignField = 16 // What is written belongs elsewhere.
)

func distance(faults []fault, at diagnostic.Path) int {
	total := 0
	for _, f := range faults {
		isOfMember := len(f.At) == len(at)+1
		switch {
		case isOfMember && f.Meant == nil && (f.Code == diagnostic.UnknownField || f.Code == diagnostic.UnknownValue):
			total += weightOfForeignField
		case len(f.At) == len(at):
			total += weightOfMissingField
		default:
			total += weightOfDetail
		}
	}
	return total
}

func sortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}
