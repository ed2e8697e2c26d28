package yamledit_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
	"qfleet/internal/compat/yamledit"
)

// An edit of any text is refused, or is what a reader then finds.
func FuzzEdit(f *testing.F) {
	for _, seed := range []string{
		"a: 1 # c\nl:\n- a: |+\n   x\n\n- 'y'\n", "\ufeffl: &x\r\n  - {a: }\r\na:\r\n", `{"a": [], "l": [{"a": "\""}, 2]}`, "l: [\n  !!str a, # c\n]\n? a\n",
	} {
		f.Add(seed, "v")
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		at := func(text string, path yamledit.Path) any {
			root, err := py.ParseDatafile([]byte(text))
			require.NoError(t, err)
			return path.Get(root)
		}
		for _, path := range []yamledit.Path{{"a"}, {"l", 0, "a"}} {
			for _, want := range []any{value, py.DictOf("k", []any{value})} {
				if edited, err := yamledit.Set(text, path, want); err == nil {
					require.Equal(t, py.Repr(want), py.Repr(at(edited, path)))
				}
			}
		}
		list := yamledit.Path{"l"}
		if edited, err := yamledit.Remove(text, list, 0); err == nil {
			require.Len(t, at(edited, list), len(at(text, list).([]any))-1)
		}
	})
}
