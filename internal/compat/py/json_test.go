package py

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseJSON(t *testing.T) {
	v, err := ParseJSON([]byte(` {"b": [1, 1.0, -0, 1e3, 1E400, 18446744073709551616, NaN, -Infinity],
		"a": {"x": null, "y": true, "x": false}, "s": "é\n\/\ud83d\ude80\ud83d!", "e": [[], {}]} `))
	require.NoError(t, err)
	assert.Equal(t, `{'b': [1, 1.0, 0, 1000.0, inf, 18446744073709551616, nan, -inf], `+
		`'a': {'x': False, 'y': True}, 's': 'é\n/🚀\ud83d!', 'e': [[], {}]}`, Repr(v))
}

func TestParseJSONErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "line 1, column 1: expected a value",
		"[1,\n ]":                 "line 2, column 2: expected a value",
		"[01]":                    "line 1, column 3: expected ',' or ']'",
		"1.":                      "line 1, column 1: expected a value",
		`{"a": 1,}`:               "line 1, column 9: expected a key",
		`{"é" 1}`:                 "line 1, column 6: expected ':'",
		`"\x"`:                    "line 1, column 2: invalid escape",
		"\"\t\"":                  "line 1, column 2: a control character",
		`"a`:                      "not closed",
		"1 2":                     "line 1, column 3: more text",
		strings.Repeat("[", 2000): "nested too deeply",
		strings.Repeat("1", 5000): "too many digits",
	} {
		_, err := ParseJSON([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestMarshalJSON(t *testing.T) {
	v, err := ParseYAML([]byte(`[{10: a, 2.5: b, true: c, 18446744073709551616: d}, {~: "\ud83d<\x7f"}]`))
	require.NoError(t, err)
	text, err := MarshalJSON(v)
	require.NoError(t, err)
	assert.Equal(t, `[{"true": "c", "2.5": "b", "10": "a", "18446744073709551616": "d"}, {"null": "\ud83d<\u007f"}]`, string(text)) //nolint:testifylint // the bytes matter
}

func TestWriteErrorsNameThePath(t *testing.T) {
	cycle := NewDict()
	cycle.Set("self", cycle)
	for want, v := range map[string]any{
		"spec.expires: a date cannot be written as JSON; quote it": DictOf("spec", DictOf("expires", Timestamp{})),
		`data["a.b"][1].c: !!binary`:                               DictOf("data", DictOf("a.b", []any{nil, DictOf("c", Binary{})})),
		"[0]: keys of different types":                             []any{DictOf(nil, "a", true, "b")},
		"a: in a key: a date":                                      DictOf("a", DictOf(Timestamp{}, "b")),
		"contains itself":                                          cycle,
	} {
		_, err := MarshalJSON(v)
		require.ErrorContains(t, err, want)
		_, err = Plain(v)
		require.ErrorContains(t, err, want)
	}
}

func TestPlain(t *testing.T) {
	plain, err := Plain(DictOf("b", []any{1.0, int64(2), nil, "s"}, "a", DictOf(true, false)))
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"a": map[string]any{"true": false}, "b": []any{json.Number("1.0"), json.Number("2"), nil, "s"}}, plain)
	assert.Equal(t, `{'a': {'true': False}, 'b': [1.0, 2, None, 's']}`, Repr(FromPlain(plain)))

	_, err = Plain([]any{math.Inf(1)})
	require.ErrorContains(t, err, "[0]: a number that is not finite")

	text, err := MarshalJSON(FromPlain([]any{7, uint64(math.MaxUint64), []string{"s"}, map[string]string{"k": "v"}}))
	require.NoError(t, err)
	assert.JSONEq(t, `[7, 18446744073709551615, ["s"], {"k": "v"}]`, string(text))
}

func FuzzParseJSON(f *testing.F) {
	for _, seed := range []string{`{"a": [1, -2.5e3, null], "b": "\ud83d\ude80\n"}`, "NaN", "[1,]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := ParseJSON(text)
		checkParsed(t, v, err)
		if len(text) < maxDepth && utf8.Valid(text) && !strings.ContainsAny(string(text), "NI") {
			require.Equal(t, json.Valid(text), err == nil)
		}
	})
}
