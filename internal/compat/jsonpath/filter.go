package jsonpath

import (
	"regexp"
	"slices"
	"strings"

	"qfleet/internal/compat/jinja"
)

func filter(conditions []path) path {
	return func(r *jinja.Run, from *Match) []*Match {
		if d, ok := from.Value.(*jinja.Dict); ok {
			from.listValues(r, d)
		}
		return slices.DeleteFunc(from.children(r), func(m *Match) bool {
			// Every condition is tried, as any of them may fail the render.
			rejected := false
			for _, condition := range conditions {
				r.Spend(1)
				rejected = len(condition(r, &Match{Value: m.Value})) == 0 || rejected
			}
			return rejected
		})
	}
}

// listValues puts the list of a dict's values in its place. jsonpath-ng does so
// in the data itself, where the template can see it afterwards.
func (m *Match) listValues(r *jinja.Run, d *jinja.Dict) {
	m.Value = r.NewList(r.Items(r.Method(d, "values")))
	if m.parent == nil {
		return
	}
	owner, ok := m.parent.Value.(*jinja.Dict)
	if !ok || !m.field || m.key == "*" {
		jinja.Fail("not implemented: a JSONPath filter on a dict that is an item of a list")
	}
	r.Set(owner, m.key, m.Value)
}

func comparison(subject path, operator string, operand any) path {
	if operator == "=" {
		operator = "=="
	}
	var pattern *regexp.Regexp
	holds := func(r *jinja.Run, v any) bool {
		if jinja.TypeName(operand) == "int" {
			n, ok := r.Int(v)
			if _, text := jinja.AsString(v); !ok && !text && jinja.TypeName(v) != "float" {
				jinja.Fail("a JSONPath compares a value of type %s with an integer", jinja.TypeName(v))
			}
			if v = n; !ok {
				return false
			}
		}
		if operator != "=~" {
			return r.Compare(operator, v, operand)
		}
		text, ok := jinja.AsString(v)
		if !ok {
			return false
		}
		if pattern == nil {
			pattern = compile(r, jinja.WantString(operand, "a regular expression"))
		}
		return search(r, pattern, text)
	}
	return func(r *jinja.Run, from *Match) []*Match {
		return slices.DeleteFunc(subject(r, from), func(m *Match) bool { return !holds(r, m.Value) })
	}
}

var (
	// Syntax that Go accepts, and reads otherwise than Python.
	foreignSyntax = regexp.MustCompile(`\[:|\{,|\\[QpP]|\\x\{|\(\?[a-z]*U`)
	// Syntax whose meaning differs beyond printable ASCII.
	asciiSyntax = regexp.MustCompile(`\\[dDwWsSbB]|\$|\(\?[a-z]*i`)
)

func compile(r *jinja.Run, text string) *regexp.Regexp {
	r.Spend(100 * len(text))
	pattern, err := regexp.Compile(text)
	if err != nil || foreignSyntax.MatchString(text) {
		jinja.Fail("not implemented: the regular expression %s, which is malformed or beyond RE2", r.Quote(text))
	}
	return pattern
}

func search(r *jinja.Run, pattern *regexp.Regexp, text string) bool {
	r.Spend(len(text) * (1 + len(pattern.String())/8))
	unusual := func(c rune) bool { return c < ' ' || c > '~' }
	if strings.ContainsFunc(text+pattern.String(), unusual) && asciiSyntax.MatchString(pattern.String()) {
		jinja.Fail(`not implemented: \d, \w, \s, \b, $ or (?i) on text that is not printable ASCII`)
	}
	return pattern.MatchString(text)
}
