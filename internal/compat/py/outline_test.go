package py

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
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

func TestAnOutlineOutlivesTheReadingOfOtherTexts(t *testing.T) {
	for _, keys := range []int{1, 400, 3000} {
		var text strings.Builder
		for i := range keys {
			fmt.Fprintf(&text, "key%d: [a]\n", i)
		}
		last := fmt.Sprint("key", keys-1)
		value, outline, _, err := OutlineManifest([]byte(text.String()))
		require.NoError(t, err)

		_, _, err = YAML.Parse([]byte("other:\n  - b: c\n"))
		require.NoError(t, err)
		assert.Equal(t, Position{keys, len(last) + 4}, outline.Find([]any{last, 0}))

		outline.Release()
		assert.Equal(t, []any{"a"}, At(value, last), "the value needs no outline")
	}
}
