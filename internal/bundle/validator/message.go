package validator

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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

func listed(names []string) string { return bounded(strings.Join(names, ", ")) }

// bounded is for text from a schema.
func bounded(text string) string { return words.Printable(words.Shorten(text, longestList)) }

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
