package validator

import (
	"encoding/json"
	"math/big"
	"strconv"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/walk"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
)

// plain returns v in the form that the JSON Schema library takes. It leaves out what a
// bundler has added, so that a checkout and its bundle.json are judged alike.
func plain(v *bundle.Value) any {
	switch v.Kind {
	case bundle.String:
		return v.Text
	case bundle.Number:
		return json.Number(v.Text)
	case bundle.Boolean:
		return v.Text == "true"
	case bundle.List:
		items := make([]any, len(v.Members))
		for i, m := range v.Members {
			items[i] = plain(m.Value)
		}
		return items
	case bundle.Object:
		members := make(map[string]any, len(v.Members))
		for _, m := range v.Members {
			if !isBundlers(m.Key) {
				members[m.Key] = plain(m.Value)
			}
		}
		return members
	}
	return nil
}

func isBundlers(key string) bool { return key == walk.IdentifierKey || key == walk.ChecksumKey }

// plainYAML is plain for parsed YAML. What JSON lacks, such as a date, stays as it is.
func plainYAML(v any) any {
	switch v := v.(type) {
	case *big.Int:
		return json.Number(v.String())
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = plainYAML(item)
		}
		return items
	case *py.Dict:
		members := make(map[string]any, v.Len())
		for key, value := range v.All() {
			members[py.Str(key)] = plainYAML(value)
		}
		return members
	}
	return v
}

// locate follows the tokens of a JSON pointer, and reports whether they lead anywhere.
func locate(top any, tokens []string) (value any, at diagnostic.Path, found bool) {
	value = top
	for _, token := range tokens {
		switch container := value.(type) {
		case map[string]any:
			if value, found = container[token]; !found {
				return nil, at, false
			}
			at = append(at, diagnostic.Step{Key: token})
		case []any:
			i, err := strconv.Atoi(token)
			if err != nil || i < 0 || i >= len(container) {
				return nil, at, false
			}
			value = container[i]
			at = append(at, diagnostic.Step{Index: i, InList: true})
		default:
			return nil, at, false
		}
	}
	return value, at, true
}
