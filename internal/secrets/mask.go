package secrets

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"qfleet/internal/base/words"
	"qfleet/internal/compat/py"
)

// Shorter values would match ordinary words, and so give themselves away.
const shortestMasked = 5

// Mask remembers secret values and takes them out of text. It is the second
// line of defence: messages are written not to quote such values at all.
type Mask struct {
	mu     sync.Mutex
	values map[string]struct{}
}

// Add remembers a value, or everything inside a list or mapping.
func (m *Mask) Add(value any) {
	switch v := value.(type) {
	case nil, bool:
	case *py.Dict:
		for _, inner := range v.All() {
			m.Add(inner)
		}
	case []any:
		for _, inner := range v {
			m.Add(inner)
		}
	default:
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.values == nil {
			m.values = map[string]struct{}{}
		}
		m.values[py.Str(v)] = struct{}{}
	}
}

// Within returns what text contains of the remembered values, but for what is
// short enough to be there by chance.
func (m *Mask) Within(text string) []string {
	return slices.DeleteFunc(m.find(text), func(form string) bool { return len(form) < 2*shortestMasked })
}

// Hide replaces every remembered value in text, in each spelling that it knows.
func (m *Mask) Hide(text string) string {
	for _, form := range m.find(text) {
		text = strings.ReplaceAll(text, form, words.Hidden)
	}
	return text
}

// find returns the spellings that occur in text, longest first.
func (m *Mask) find(text string) []string {
	if text == "" {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var found []string
	for value := range m.values {
		if len(value) < shortestMasked {
			continue
		}
		for _, form := range spellings(value) {
			if len(form) >= shortestMasked && strings.Contains(text, form) {
				found = append(found, form)
			}
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return found
}

func spellings(value string) []string {
	unquote := func(s string) string { return s[1 : len(s)-1] }
	asJSON, _ := json.Marshal(value)
	forms := []string{
		value, unquote(strconv.Quote(value)), unquote(string(asJSON)), unquote(py.Repr(value)),
		url.QueryEscape(value), url.PathEscape(value), strings.ToUpper(value), strings.ToLower(value),
		base64.StdEncoding.EncodeToString([]byte(value)),
	}
	// Inside a longer base64 text the value starts at any of three offsets.
	for skip := range 3 {
		middle := value[skip:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(middle[:len(middle)/3*3])))
	}
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) >= 4*shortestMasked {
			forms = append(forms, line)
		}
	}
	return forms
}
