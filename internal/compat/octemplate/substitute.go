package octemplate

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	maxInserted = 16 << 20
	// Each replacement copies its whole text.
	maxReferences = 2000
)

// substitution has the declared parameters by name, and counts the bytes that they have added.
type substitution struct {
	values   map[string]string
	inserted int
}

var (
	textReference = regexp.MustCompile(`\$\{([a-zA-Z0-9_]+)\}`)
	jsonReference = regexp.MustCompile(`^\$\{\{([a-zA-Z0-9_]+)\}\}$`)
)

// expand replaces the references in a text, and reports whether the result is to be read as JSON.
func (s *substitution) expand(text string) (_ string, isJSON bool, _ error) {
	if !strings.Contains(text, "${") {
		return text, false, nil
	}
	if match := jsonReference.FindStringSubmatch(text); match != nil {
		if value, declared := s.values[match[1]]; declared {
			return value, true, s.count(value)
		}
	}
	matches := slices.DeleteFunc(textReference.FindAllStringSubmatch(text, -1), func(match []string) bool {
		_, declared := s.values[match[1]]
		return !declared
	})
	if len(matches) > maxReferences {
		return "", false, fmt.Errorf("a string has more than %d references to parameters", maxReferences)
	}
	for _, match := range matches {
		if err := s.count(s.values[match[1]]); err != nil {
			return "", false, err
		}
	}
	// Each replaces the first match in the text so far, which a value may have brought.
	for _, match := range matches {
		text = strings.Replace(text, match[0], s.values[match[1]], 1)
	}
	return text, false, nil
}

func (s *substitution) count(value string) error {
	if s.inserted += len(value); s.inserted > maxInserted {
		return fmt.Errorf("parameters add more than %d MiB to the template", maxInserted>>20)
	}
	return nil
}

// substitute returns a copy of a value with its references replaced.
func (s *substitution) substitute(value any) (any, error) {
	switch value := value.(type) {
	case string:
		text, isJSON, err := s.expand(value)
		if err != nil {
			return nil, err
		}
		if decoded := any(nil); isJSON && json.Unmarshal([]byte(text), &decoded) == nil {
			return decoded, nil
		}
		return text, nil
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			var err error
			if items[i], err = s.substitute(item); err != nil {
				return nil, err
			} else if items[i] == nil && item != nil {
				return nil, fmt.Errorf("%s is null, and stands in a list", item)
			}
		}
		return items, nil
	case map[string]any:
		return s.substituteMapping(value)
	}
	return value, nil
}

func (s *substitution) substituteMapping(fields map[string]any) (any, error) {
	result := make(map[string]any, len(fields))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		newKey, err := s.substitute(key)
		if err != nil {
			return nil, err
		}
		text, ok := newKey.(string)
		if !ok {
			return nil, fmt.Errorf("%s is not text, and stands as a key", key)
		}
		value, err := s.substitute(fields[key])
		if err != nil {
			return nil, err
		}
		if value != nil || fields[key] == nil {
			result[text] = value
		}
	}
	return result, nil
}
