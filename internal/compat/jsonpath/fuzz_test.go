package jsonpath_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/jinja"
	"qfleet/internal/compat/jsonpath"
	"qfleet/internal/compat/py"
)

// find returns the values that a path finds, as Python prints them, or "malformed".
func find(t *testing.T, path string, data any) (string, error) {
	template, err := (&jinja.Env{Delimiters: jinja.Short}).Parse("{{ find() }}")
	require.NoError(t, err)
	search := jinja.Define("find()", func(r *jinja.Run, _ jinja.Args) any {
		matches, ok := jsonpath.Find(r, path, r.Import(data))
		if !ok {
			return "malformed"
		}
		var values []any
		for _, m := range matches {
			require.True(t, strings.HasPrefix(m.Pointer(r), "/"))
			values = append(values, m.Value)
		}
		return r.NewList(values)
	})
	return template.Render(t.Context(), func(*jinja.Run, string) (any, bool) { return search, true }, nil)
}

// Any text is answered or refused, without a panic. In quotes, it finds the key that it spells.
func FuzzFind(f *testing.F) {
	for _, seed := range []string{
		`namespace[?(@.name=="a" & @.labels.tier=~"^w")]`, `$..name`, `namespace[*].n[-1:0:-1]`, `namespace[0,1].name,labels`,
		"(namespace[?n > 1.5]) | $.*.`len`", "namespace[*] where labels.`keys`.`parent`", `namespace[?(@.up = true)].labels[?@]`,
	} {
		f.Add(seed)
	}
	data, err := py.ParseYAML([]byte(`namespace: [{name: a, labels: {tier: web, 1: é}, n: [1, 2.5, null], up: true}, {name: b, labels: {}, n: 2}, [], x]`))
	require.NoError(f, err)
	escapes := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	f.Fuzz(func(t *testing.T, path string) {
		if _, err := find(t, path, data); err != nil {
			require.NotContains(t, err.Error(), "internal error")
			require.NotContains(t, err.Error(), "\n")
		}
		if utf8.ValidString(path) && path != "*" {
			found, err := find(t, "$.'"+escapes.Replace(path)+"'", py.DictOf(path, "wanted", path+"x", "other"))
			require.NoError(t, err)
			require.Equal(t, "['wanted']", found)
		}
	})
}
