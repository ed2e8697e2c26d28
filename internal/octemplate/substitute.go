package octemplate

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// values has the declared parameters by name.
type values map[string]string

var (
	textReference = regexp.MustCompile(`\$\{([a-zA-Z0-9_]+)\}`)
	jsonReference = regexp.MustCompile(`^\$\{\{([a-zA-Z0-9_]+)\}\}$`)
)

// expand replaces the references in a text, and reports whether the result is to be read as JSON.
func (v values) expand(text string) (_ string, isJSON bool) {
	if !strings.Contains(text, "${") {
		return text, false
	}
	if match := jsonReference.FindStringSubmatch(text); match != nil {
		if value, declared := v[match[1]]; declared {
			return value, true
		}
	}
	// Each replaces the first match in the text so far, which a value may have brought.
	for _, match := range textReference.FindAllStringSubmatch(text, -1) {
		if value, declared := v[match[1]]; declared {
			text = strings.Replace(text, match[0], value, 1)
		}
	}
	return text, false
}

// substitute returns a copy of a value with its references replaced.
func (v values) substitute(value any) (any, error) {
	switch value := value.(type) {
	case string:
		text, isJSON := v.expand(value)
		if decoded := any(nil); isJSON && json.Unmarshal([]byte(text), &decoded) == nil {
			return decoded, nil
		}
		return text, nil
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			var err error
			if items[i], err = v.substitute(item); err != nil {
				return nil, err
			} else if items[i] == nil && item != nil {
				return nil, fmt.Errorf("%s is null, and stands in a list", item)
			}
		}
		return items, nil
	case map[string]any:
		return v.substituteMapping(value)
	}
	return value, nil
}

func (v values) substituteMapping(fields map[string]any) (any, error) {
	result := make(map[string]any, len(fields))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		newKey, _ := v.substitute(key) // A string cannot fail.
		text, ok := newKey.(string)
		if !ok {
			return nil, fmt.Errorf("%s is not text, and stands as a key", key)
		}
		value, err := v.substitute(fields[key])
		if err != nil {
			return nil, err
		}
		if value != nil || fields[key] == nil {
			result[text] = value
		}
	}
	return result, nil
}
