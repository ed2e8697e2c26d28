package py

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzOutline(f *testing.F) {
	for _, seed := range []string{"a: &x {b: 1, b: 2}\nc: {<<: [*x], b: 3}", "a: &x {<<: *x}", "{\"a\": [1, {\"b\": 1,\r\"b\": NaN}], \"a\": {}}", "? [a]\n: 1"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, syntax := range []Syntax{YAML, JSON} {
			outline := syntax.Outline(text)
			if outline != nil {
				require.Positive(t, outline.Find([]any{"a", "b", 0}).Line)
			}
			_, repeats, _ := syntax.Parse(text)
			for _, repeat := range repeats {
				require.LessOrEqual(t, repeat.Earlier.Line, repeat.Again.Line)
				require.Positive(t, outline.Find(repeat.Path).Line)
			}
		}
	})
}
