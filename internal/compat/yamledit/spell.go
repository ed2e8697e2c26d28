package yamledit

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"qfleet/internal/compat/py"
)

// speller writes values as people do.
type speller struct {
	// json quotes all text, for a file that may be JSON.
	json bool
	// quote is the style of the scalar that is replaced.
	quote yaml.Style
}

var (
	simple = regexp.MustCompile(`^[\w/$][\w./@-]*$`)
	// YAML 1.2 has numbers that are text to YAML 1.1, and a commit can look like one.
	numeric = regexp.MustCompile(`^(0o)?[0-9][0-9._]*([eE][0-9]+)?$`)
)

// inline reports whether a value stands on the line of its key.
func inline(value any) bool {
	switch v := value.(type) {
	case *py.Dict:
		return v.Len() == 0
	case []any:
		return len(v) == 0
	}
	return true
}

func (s speller) flow(value any) string {
	var parts []string
	switch v := value.(type) {
	case *py.Dict:
		for key, inner := range v.All() {
			parts = append(parts, s.flow(key)+": "+s.flow(inner))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range v {
			parts = append(parts, s.flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case string:
		if !s.json && s.quote&yaml.DoubleQuotedStyle == 0 && simple.MatchString(v) {
			if read, _ := py.ParseDatafile([]byte(v)); read == v && !numeric.MatchString(v) && s.quote&yaml.SingleQuotedStyle == 0 {
				return v
			}
			return "'" + v + "'"
		}
	}
	text, _ := py.MarshalJSON(value) // What cannot be spelled fails the check of the result.
	return string(text)
}

// block is what follows the colon of a key that has the indent.
func (s speller) block(value any, indent string) (text string) {
	if inline(value) {
		return " " + s.flow(value)
	}
	if dict, ok := value.(*py.Dict); ok {
		for key, inner := range dict.All() {
			text += "\n" + indent + "  " + s.flow(key) + ":" + s.block(inner, indent+"  ")
		}
		return text
	}
	list, _ := value.([]any)
	for _, item := range list {
		if dict, ok := item.(*py.Dict); ok {
			text += "\n" + indent + "- " + strings.TrimSpace(s.block(dict, indent))
		} else {
			text += "\n" + indent + "- " + s.flow(item)
		}
	}
	return text
}
