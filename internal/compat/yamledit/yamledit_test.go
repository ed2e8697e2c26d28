package yamledit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
	"qfleet/internal/compat/yamledit"
)

// saved calls check with the texts in each of the ways that editors save them.
func saved(t *testing.T, before, after string, check func(before string) (string, error)) {
	t.Helper()
	for name, save := range map[string]func(string) string{
		"plain":            func(s string) string { return s },
		"CRLF":             func(s string) string { return strings.ReplaceAll("# x\n"+s, "\n", "\r\n") },
		"byte order mark":  func(s string) string { return "\uFEFF" + s },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
	} {
		got, err := check(save(before))
		require.NoError(t, err, name)
		assert.Equal(t, save(after), got, name)
	}
}

func TestSet(t *testing.T) {
	ref := py.DictOf("path", "a/b", "field", "token")
	for _, c := range []struct {
		name, before string
		path         yamledit.Path
		value        any
		after        string
	}{
		{"a new key", "---\n# head\na:   1  # one\n\nb:\n    - x\n\n# foot\n", yamledit.Path{"t"}, ref,
			"---\n# head\na:   1  # one\n\nb:\n    - x\nt:\n  path: a/b\n  field: token\n\n# foot\n"},
		{"after a block scalar", "a: |\n  x\n  # y\nl:\n- n: >-\n    é x\n\n    # z\n- m\n", yamledit.Path{"l", 0, "k"}, "v",
			"a: |\n  x\n  # y\nl:\n- n: >-\n    é x\n\n    # z\n  k: v\n- m\n"},
		{"after an empty value", "l:\n- n:\n\n- m\n", yamledit.Path{"l", 0, "k"}, "v", "l:\n- n:\n  k: v\n\n- m\n"},
		{"a scalar", "é: {é: 1, ref: abc}  # c\n", yamledit.Path{"é", "ref"}, "def", "é: {é: 1, ref: def}  # c\n"},
		{"keeps its quotes", "a: 'it''s' # c\nb: 1\n", yamledit.Path{"a"}, "x", "a: 'x' # c\nb: 1\n"},
		{"and double ones", "a: \"\\\"\" # c\n", yamledit.Path{"a"}, "x", "a: \"x\" # c\n"},
		{"text that looks like a number", "a: x\n", yamledit.Path{"a"}, "12e45", "a: '12e45'\n"},
		{"a null", "t:  # later\nb: 1\n", yamledit.Path{"t"}, ref, "t:  # later\n  path: a/b\n  field: token\nb: 1\n"},
		{"a spelled null", "t: null # later\nb: 1\n", yamledit.Path{"t"}, ref, "t: # later\n  path: a/b\n  field: token\nb: 1\n"},
		{"a mapping", "t: # c\n    path: old\n    version: 2\n# b\nb: 1\n", yamledit.Path{"t"}, ref, "t: # c\n  path: a/b\n  field: token\n# b\nb: 1\n"},
		{"a list of mappings", "a: 1\n", yamledit.Path{"l"}, []any{py.DictOf("k", []any{ref})}, "a: 1\nl:\n- k:\n  - path: a/b\n    field: token\n"},
		{"in flow style", "l:\n- {name: x}  # c\n", yamledit.Path{"l", 0, "t"}, ref, "l:\n- {name: x, t: {path: a/b, field: token}}  # c\n"},
		{"in JSON", "{\n \"a\": [1]\n}\n", yamledit.Path{"t"}, ref, "{\n \"a\": [1], \"t\": {\"path\": \"a/b\", \"field\": \"token\"}\n}\n"},
		{"after the comments of the last value", "s:\n  a: 1  # one,\n        # at length\n\n  # b: 2\n# foot\n", yamledit.Path{"k"}, "v",
			"s:\n  a: 1  # one,\n        # at length\n\n  # b: 2\nk: v\n# foot\n"},
		{"before text that keeps its blank lines", "a: 1\n# b\nb: |+\n  x\n\n\n# foot\n", yamledit.Path{"k"}, "v", "a: 1\nk: v\n# b\nb: |+\n  x\n\n\n# foot\n"},
		{"after a line separator", "a: \"x\u2028 y\"\nl:\n- n: 1\n- n: 2\n", yamledit.Path{"l", 0, "k"}, "v", "a: \"x\u2028 y\"\nl:\n- n: 1\n  k: v\n- n: 2\n"},
		{"a mapping in flow style", "t: {path: old, version: 2}  # c\n", yamledit.Path{"t"}, ref, "t: {path: a/b, field: token}  # c\n"},
		{"what is there already", "t: {field: token,   path: a/b}\n", yamledit.Path{"t"}, ref, "t: {field: token,   path: a/b}\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			saved(t, c.before, c.after, func(text string) (string, error) { return yamledit.Set(text, c.path, c.value) })
		})
	}
}

func TestRemove(t *testing.T) {
	for _, c := range []struct {
		name, before string
		index        int
		after        string
	}{
		{"the first", "l:\n- a: 1 # x\n  b: 2\n# second\n- a: 3\n", 0, "l:\n# second\n- a: 3\n"},
		{"the last", "l:\n  - a: 1\n  -\n    a: [2,\n      3]\n", 1, "l:\n  - a: 1\n"},
		{"the only one", "l: # c\n- a: 1\n\nb: 2\n", 0, "l: [] # c\n\nb: 2\n"},
		{"the only one, below a comment", "l:\n# how to rotate\n- a: 1\nb: 2\n", 0, "l: []\n# how to rotate\nb: 2\n"},
		{"the only one, with an anchor", "l: &all # c\n- a: 1\n", 0, "l: &all [] # c\n"},
		{"a line in flow style", "l: [\n  {a: 1}, # one\n  {a: 2}, # two\n]\n", 1, "l: [\n  {a: 1}, # one\n]\n"},
		{"the last in JSON", "{\"l\": [\n  1,\n  2\n]}\n", 1, "{\"l\": [\n  1\n]}\n"},
		{"in flow style", "l: [{a: 1}, {a: 2}, {a: 3}]\n", 1, "l: [{a: 1}, {a: 3}]\n"},
		{"the first in flow style", "l: [{a: 1}, {a: 2}]\n", 0, "l: [{a: 2}]\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			saved(t, c.before, c.after, func(text string) (string, error) { return yamledit.Remove(text, yamledit.Path{"l"}, c.index) })
		})
	}
}

func TestAnEditThatWouldChangeMoreIsRefused(t *testing.T) {
	_, err := yamledit.Set("a: &shared\n  k: 1\nb: *shared\n", yamledit.Path{"a", "k"}, "2")
	assert.EqualError(t, err, "a.k: it cannot be edited without changing more; does it use an anchor?")
	_, err = yamledit.Set("a: 1\n", yamledit.Path{"b", "k"}, "2")
	assert.EqualError(t, err, "b.k: there is no mapping to hold it")
}

func TestMixedLineEndingsStay(t *testing.T) {
	const text = "a: 1\r\nl:\n- n: 1 # one\n- n: 2\n"
	got, err := yamledit.Remove(text, yamledit.Path{"l"}, 1)
	require.NoError(t, err)
	assert.Equal(t, "a: 1\r\nl:\n- n: 1 # one\n", got)
	got, err = yamledit.Set(text, yamledit.Path{"k"}, "v")
	require.NoError(t, err)
	assert.Equal(t, text+"k: v\n", got)
}

func TestTextThatEndsTheFileGainsNoNewline(t *testing.T) {
	got, err := yamledit.Set("a: 1\nb: |\n  x", yamledit.Path{"k"}, "v")
	require.NoError(t, err)
	assert.Equal(t, "a: 1\nk: v\nb: |\n  x", got)
}
