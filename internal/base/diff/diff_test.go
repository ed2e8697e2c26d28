package diff

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestFieldsAsLines(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"null is no field", "{a: null}", "{}", ""},
		{"types differ", "{a: 1, b: false}", "{a: '1', b: ''}", `-a: 1|+a: "1"|-b: false|+b: ""`},
		{"mappings come key by key", "{}", "{a: {b.c: 1}, d: {}}", `+a["b.c"]: 1|+d: {}`},
		{"by name", "{l: [{name: a, v: 1}]}", "{l: [{name: b}, {name: a, v: 2}]}", "+l[name=b]:|+  name: b|-l[name=a].v: 1|+l[name=a].v: 2"},
		{"order", "{l: [{name: a}, {name: b}]}", "{l: [{name: b}, {name: a}]}", " l (order):|+  - b|   - a|-  - b"},
		{"a name twice", "{l: [{name: a, v: 1}, {name: a}]}", "{l: [{name: a, v: 2}, {name: a}]}", "-l[0].v: 1|+l[0].v: 2"},
		{"scalars", "{l: [a, c]}", "{l: [a, b, c]}", " l:|   - a|+  - b|   - c"},
		{"far lines", `{t: "1\n2\n3\n4\n5\n6"}`, `{t: "1\n2\n3\n4\n5\n7"}`, " t:|   @@ -3,4 +3,4 @@|   3|   4|   5|-  6|+  7"},
		{"last newline", `{t: "a\nb"}`, `{t: "a\nb\n"}`, ` t:|   a|-  b|   \ No newline at end of file|+  b`},
	} {
		t.Run(c.name, func(t *testing.T) {
			var before, after map[string]any
			require.NoError(t, yaml.Unmarshal([]byte(c.before), &before))
			require.NoError(t, yaml.Unmarshal([]byte(c.after), &after))
			var lines []string
			for _, change := range Fields(before, after) {
				for _, line := range Lines(change.Op, change.Path.String(), change.Old, change.New) {
					lines = append(lines, string(line.Sign)+line.Text)
				}
			}
			assert.Equal(t, c.want, strings.Join(lines, "|"))
		})
	}
}
