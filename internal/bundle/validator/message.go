package validator

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"qfleet/internal/base/words"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
)

// Longest texts in a message, in bytes.
const (
	longestValue = 200
	longestPath  = 200
	longestList  = 1200
)

// faultAt returns an error whose message starts with the path, as a bundle.json has no lines.
func faultAt(at diagnostic.Path, code diagnostic.Code, subject, problem string) diagnostic.Diagnostic {
	return diagnostic.Diagnostic{Severity: diagnostic.Error, Code: code, At: at, Subject: subject, Message: prefix(at) + problem}
}

func prefix(at diagnostic.Path) string {
	if len(at) == 0 {
		return ""
	}
	return words.Printable(words.Shorten(at.String(), longestPath)) + ": "
}

func inFile(file string, list []diagnostic.Diagnostic) []diagnostic.Diagnostic {
	for i := range list {
		list[i].File = file
	}
	return list
}

// spell is a scalar as it would be typed, without quotes.
func spell(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case map[string]any, []any:
		return typeOf(value)
	case py.Timestamp, py.Binary:
		return py.Str(value)
	case nil:
		return "null"
	}
	return fmt.Sprint(value)
}

func show(value any) string {
	if text, ok := value.(string); ok {
		return words.Quote(text)
	}
	return words.Shorten(spell(value), longestValue)
}

func listed(names []string) string {
	return words.Printable(words.Shorten(strings.Join(names, ", "), longestList))
}

var typeWords = map[string]string{
	"null": "null", "boolean": "true or false", "number": "a number", "integer": "a whole number",
	"string": "text", "array": "a list", "object": "a mapping",
}

func typeOf(value any) string {
	switch value.(type) {
	case nil:
		return "empty"
	case bool:
		return "a boolean"
	case json.Number, int64, float64:
		return "a number"
	case string:
		return "text"
	case []any:
		return "a list"
	case map[string]any:
		return "a mapping"
	case py.Timestamp:
		return "a date"
	}
	return "binary data"
}

func wrongType(at diagnostic.Path, value any, wanted []string) fault {
	var names []string
	for _, name := range wanted {
		names = append(names, typeWords[name])
	}
	problem := fmt.Sprintf("must be %s, but is %s", strings.Join(names, " or "), typeOf(value))
	if len(wanted) == 0 {
		problem = "cannot be " + typeOf(value)
	}
	switch value.(type) {
	case bool, json.Number, int64, float64, py.Timestamp:
		if slices.Contains(wanted, "string") {
			problem += "; put it in quotes"
		}
	}
	return fault{Diagnostic: faultAt(at, diagnostic.WrongType, "", problem), valid: wanted}
}

func unknownValue(at diagnostic.Path, value any, valid []string) fault {
	problem := "unknown value " + show(value) + choices(spell(value), valid)
	isOnlyMistyped := slices.Contains(valid, spell(value))
	switch value.(type) {
	case map[string]any, []any:
		problem = "is " + typeOf(value) + ", and none of the valid values: " + listed(valid)
	case string:
		if isOnlyMistyped {
			problem = show(value) + " must be written without quotes"
		}
	default:
		if isOnlyMistyped {
			problem = show(value) + " must be written in quotes"
		}
	}
	f := fault{Diagnostic: faultAt(at, diagnostic.UnknownValue, words.Shorten(spell(value), longestValue), problem), valid: valid}
	f.Meant = nearest(spell(value), valid)
	return f
}

func unknownField(mapping diagnostic.Path, key string, valid []string) fault {
	problem := "unknown field " + words.Quote(key) + choices(key, valid)
	f := fault{Diagnostic: faultAt(mapping, diagnostic.UnknownField, key, problem), valid: valid}
	f.At, f.Meant = mapping.Key(key), nearest(key, valid)
	return f
}

func missingField(mapping diagnostic.Path, key, why string) fault {
	return fault{Diagnostic: faultAt(mapping, diagnostic.MissingField, key, "the field "+words.Quote(key)+" is missing"+why)}
}

// choices ends a message about a word that is none of the valid ones.
func choices(word string, valid []string) string {
	if len(valid) == 0 {
		return ""
	}
	if hint := words.DidYouMean(word, valid); hint != "" {
		return hint + " The valid ones are: " + listed(valid)
	}
	return "; the valid ones are: " + listed(valid)
}

func nearest(word string, candidates []string) []string {
	if found := words.Nearest(word, candidates); found != "" {
		return []string{found}
	}
	return nil
}

// describe puts a failed keyword of s into words.
func describe(failed jsonschema.ErrorKind, s *jsonschema.Schema) string {
	switch k := failed.(type) {
	case *kind.Pattern:
		if p, ok := s.Pattern.(*pattern); ok && p.givesUpOn(k.Got) {
			return fmt.Sprintf("%s takes too long to match against the pattern %s", words.Quote(k.Got), listed([]string{k.Want}))
		}
		return fmt.Sprintf("%s does not match the pattern %s", words.Quote(k.Got), listed([]string{k.Want}))
	case *kind.MinLength:
		return fmt.Sprintf("must have at least %s, but has %d", words.Count(k.Want, "character"), k.Got)
	case *kind.MaxLength:
		return fmt.Sprintf("must have at most %s, but has %d", words.Count(k.Want, "character"), k.Got)
	case *kind.MinItems:
		return fmt.Sprintf("must have at least %s, but has %d", words.Count(k.Want, "item"), k.Got)
	case *kind.MaxItems:
		return fmt.Sprintf("must have at most %s, but has %d", words.Count(k.Want, "item"), k.Got)
	case *kind.MinProperties:
		return fmt.Sprintf("must have at least %s, but has %d", words.Count(k.Want, "field"), k.Got)
	case *kind.MaxProperties:
		return fmt.Sprintf("must have at most %s, but has %d", words.Count(k.Want, "field"), k.Got)
	case *kind.AdditionalItems:
		return fmt.Sprintf("has %s too many", words.Count(k.Count, "item"))
	case *kind.Minimum:
		return "must be at least " + decimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.Contains:
		if values := valuesOf(s.Contains); len(values) > 0 {
			return "must have the item " + strings.Join(values, " or ")
		}
		return "lacks an item that the schema asks for"
	case *kind.Not:
		return describeNot(s)
	case *kind.FalseSchema:
		return "is not allowed here"
	case *kind.Format:
		return "is not a valid regular expression: " + words.Shorten(k.Err.Error(), longestList)
	case *kind.RefCycle:
		return "cannot be checked: its schema refers to itself without end"
	}
	return "does not satisfy " + strings.Join(failed.KeywordPath(), ".") + " of its schema"
}

func describeNot(s *jsonschema.Schema) string {
	if s.Title == gapTitle {
		return "cannot be checked: " + s.Description
	}
	forbidden := dereference(s.Not)
	switch keys := slices.Concat(forbidden.Required, keysOf(forbidden)); {
	case len(keys) > 0:
		slices.Sort(keys)
		return "the schema forbids this use of " + listed(slices.Compact(keys))
	case forbidden.Pattern != nil:
		return "must not match the pattern " + listed([]string{forbidden.Pattern.String()})
	case len(valuesOf(forbidden)) > 0:
		return "must not be one of " + listed(valuesOf(forbidden))
	}
	return "is not allowed here"
}

func decimal(n *big.Rat) string {
	f, _ := n.Float64()
	return strconv.FormatFloat(f, 'f', -1, 64)
}
