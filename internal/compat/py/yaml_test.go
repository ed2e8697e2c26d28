package py

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The recorded YAML cases run in package manifest, which can also hash them.

func TestParseYAML(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  `None`,
		"{b: 1, a: 2, b: 3}":                `{'b': 3, 'a': 2}`,
		"{1: a, 1.0: b, true: c}":           `{1: 'c'}`,
		"{z: 0, <<: [{a: 1}, {b: 2}]}":      `{'b': 2, 'a': 1, 'z': 0}`,
		"[-0x_f, 0_, 1_:5, ! '7', 1.e+400]": `[-15, 0, 65, 7, inf]`,
		"-9223372036854775808":              `-9223372036854775808`,
		"!!omap [a: 1]":                     `[['a', 1]]`,
		"!!binary /2E=":                     `b'\xffa'`,
		"2031-01-31":                        `datetime.date(2031, 1, 31)`,

		// Where the parser and PyYAML disagree.
		"a: |\n  x\n    ":                    `{'a': 'x\n  '}`,
		"a: |+\n  x\n\n  ":                   `{'a': 'x\n\n'}`,
		"a: |-\n  x\n   ":                    `{'a': 'x\n '}`,
		"a: 'x'# c\nb: [1]# c":               `{'a': 'x', 'b': [1]}`,
		"[-f, -]":                            `['-f', '-']`,
		"{verbs:[get]}":                      `{'verbs': ['get']}`,
		"a:\n    b: {\nc: 1,\nd: 2}":         `{'a': {'b': {'c': 1, 'd': 2}}}`,
		"a: \"x\\\t\n\ty\" # \tc\nb: \ue000": `{'a': 'x\t y', 'b': '\ue000'}`,

		`["\ud83d\uDE80", "\\ud83d", '\uD83D', "\ue83d\ud83d"]`: `['🚀', '\\ud83d', '\\uD83D', '\ue83d\ud83d']`,
	} {
		v, err := ParseYAML([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, Repr(v), text)
	}
}

func TestYAMLErrorsGiveThePlaceAndNoText(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb: *hunter2":            "line 2, column 4: the alias has no anchor",
		"a: &hunter2 1\nb: &hunter2 2": "line 2, column 4: an anchor name is used twice",
		"a: &hunter2.x 1":              "line 1, column 4: an anchor name may",
		"a: !hunter2 x":                "line 1, column 4: the tag is unknown",
		"a: !hunter2!x y":              "undefined tag handle",
		"a: !!int hunter2":             "line 1, column 4: not a valid int",
		"a: !!str [hunter2]":           "line 1, column 4: the tag is unknown",
		"a: 2031-02-30":                "line 1, column 4: not a valid timestamp",
		"a: 0x_":                       "line 1, column 4: not a valid int",
		"a: \"hunter2\nb: c\n":         "line 1, column 4: found unexpected end of stream",
		"a: hunter2: x":                "line 1, column 11: mapping values are not allowed",
		"a: 'x\ty'\nb: hunter2\tx":     "line 2, column 11: a tab",
		"a:\n\thunter2: x":             "line 2, column 1: a tab",
		"a: 'x\ty'\nb: @hunter2":       "line 2, column 4: found character",
		"a: 'x\ty'\nb: c: hunter2":     "line 2, column 5: mapping values",
		"a: [::1, hunter2]":            "line 1, column 5: text that starts with ':'",
		"a: 1\n: hunter2":              "line 2",
		"é: hunter2\x7f":               "line 1, column 11: the character U+007F",
		"a: hunter2\xff":               "line 1, column 11: the text is not UTF-8",
		"a: 1\n---\nhunter2":           "line 2, column 1: a second document",
	} {
		_, err := ParseYAML([]byte(text))
		var syntax *SyntaxError
		require.ErrorAs(t, err, &syntax, text)
		assert.Contains(t, err.Error(), want, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestParseDatafile(t *testing.T) {
	text := []byte("a:\tno\t\nb: [http://h/?q]\nc: !\n")
	v, err := ParseDatafile(text)
	require.NoError(t, err)
	assert.Equal(t, `{'a': False, 'b': ['http://h/?q'], 'c': ''}`, Repr(v))

	for _, text := range []string{"[&a 1, &a 2]", `"\ud83d\ude80"`, "a:\n\tb: 1", "a\n---\nb"} {
		_, err := ParseDatafile([]byte(text))
		assert.Error(t, err, text)
	}
}

func TestAliasesAreCopies(t *testing.T) {
	v, err := ParseYAML([]byte("[&a {k: 1}, *a]"))
	require.NoError(t, err)
	v.([]any)[0].(*Dict).Delete("k")
	assert.Equal(t, `[{}, {'k': 1}]`, Repr(v))
}

func TestYAMLIsBounded(t *testing.T) {
	doubling := func(first, next string) string {
		var text strings.Builder
		text.WriteString("- &a0 " + first + "\n")
		for i := range 40 {
			fmt.Fprintf(&text, "- &a%d "+next+"\n", i+1, i, i)
		}
		return text.String()
	}
	for text, want := range map[string]string{
		doubling("x", "[*a%d, *a%d]"):                        "too much data",
		doubling("{}", "{<<: [*a%d, *a%d]}"):                 "too much data",
		doubling(strings.Repeat("x", 1<<20), "[*a%d, *a%d]"): "too much data",
		"&a {<<: *a}": "contains itself",
		strings.Repeat("[", 2000) + strings.Repeat("]", 2000): "nested too deeply",
		strings.Repeat("9", 5000):                             "not a valid int",
	} {
		_, err := ParseYAML([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParseYAML(f *testing.F) {
	for _, seed := range []string{"a: &x [1, 0x1F, 1:30.5]\n<<: {b: *x}", "a: |+\n \tx\n  ", `"\ud83d\ude80"# c`, "- a: {\nb:[-]}", "2031-01-31 1:00:00 -5"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, parse := range []func([]byte) (any, error){ParseYAML, ParseDatafile} {
			v, err := parse(text)
			checkParsed(t, v, err)
		}
	})
}

// checkParsed requires a one-line error, or a value whose JSON can be read back.
func checkParsed(t *testing.T, v any, err error) {
	t.Helper()
	if err != nil {
		var syntax *SyntaxError
		require.ErrorAs(t, err, &syntax)
		require.NotContains(t, err.Error(), "\n")
		require.Positive(t, min(syntax.Line, syntax.Column))
		return
	}
	require.Equal(t, Repr(v), Repr(Clone(v)))
	if encoded, err := MarshalJSON(v); err == nil && len(encoded) < MaxDigits {
		_, err = ParseJSON(encoded)
		require.NoError(t, err)
	}
}

func TestParseYAMLStream(t *testing.T) {
	for text, want := range map[string]string{
		"": "[]", "a\n---\n---\nb": "['a', 'b']", "--- a\r\n...\r\n--- |\r\n b\r\n ---\r\n": `['a', 'b\n---\n']`, "\ufeff---\na\n---b": "['a ---b']",
		"%YAML 1.1\n---\na\n---\nb\n...\n": "['a', 'b']", "# only\n---\n# comments": "[]",
	} {
		documents, err := ParseYAMLStream([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, Repr(append([]any{}, documents...)), text)
	}
	_, err := ParseYAMLStream([]byte("a: 1\n---\nb: 1\n---\nc: d: e\n"))
	assert.ErrorContains(t, err, "line 5")
}
