package bundle

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"qfleet/internal/core/diagnostic"
)

// savings are the ways in which one text may be saved.
func savings(t *testing.T, text string) map[string][]byte {
	t.Helper()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return map[string][]byte{
		"LF": []byte(text), "CRLF": []byte(strings.ReplaceAll(text, "\n", "\r\n")), "CR": []byte(strings.ReplaceAll(text, "\n", "\r")),
		"BOM": []byte("\ufeff" + text), "UTF-16": []byte(wide),
	}
}

// at reads "a/#0/b".
func at(text string) (path diagnostic.Path) {
	for step := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' }) {
		if i, err := strconv.Atoi(strings.TrimPrefix(step, "#")); err == nil && step[0] == '#' {
			path = path.Index(i)
		} else {
			path = path.Key(step)
		}
	}
	return path
}

func TestLocate(t *testing.T) {
	const yaml = `# a comment
first: &first {a: 1, b: 1}
second: &second
  b: 2
  c: [x, y]
list:
- <<: [*first, *second]
  a: 3
- *second
- {"é": 1, z: 2}
twice: {old: 1}
twice: {new: 1}
ports: {0x10: a, on: b}
`
	const json = "{\n\t\"é\": 1, \"a\\u0062\": [\n\t\t{}, [],\n\t\t{\"k\": \"}\", \"k\": NaN}\n\t]\n}\n"
	for name, test := range map[string]struct {
		text string
		want map[string]string
	}{
		"/a.yml": {yaml, map[string]string{
			"": "2:1", "second": "3:1", "second/c/#1": "5:10", "list/#0": "7:3", "list/#2/z": "10:12",
			"list/#0/a": "8:3", "list/#0/b": "2:22", "list/#0/c": "5:3", "list/#1": "9:3", "list/#1/b": "4:3",
			"twice/new": "12:9", "ports/16": "13:9", "ports/true": "13:18",
			"second/absent/deeper": "3:1", "list/#9": "6:1", "list/key": "6:1", "second/#0": "3:1",
		}},
		"/a.json": {json, map[string]string{"": "1:1", "ab": "2:10", "ab/#1": "3:7", "ab/#2/k": "4:14", "ab/#0/k": "3:3"}},
	} {
		for saving, text := range savings(t, test.text) {
			locator := NewLocator(name, text)
			for path, want := range test.want {
				line, column := locator.Locate(at(path))
				assert.Equal(t, want, fmt.Sprintf("%d:%d", line, column), "%s in %s, %s", path, name, saving)
			}
		}
	}
	for name, text := range map[string]string{"/a.yml": "a: [", "/a.json": `{"a"`, "/none.yml": "", "/none.json": ""} {
		line, _ := NewLocator(name, []byte(text)).Locate(at("a"))
		assert.Zero(t, line, name)
	}
}

func TestAKeyThatIsWrittenTwiceIsAnErrorAndTheLastCounts(t *testing.T) {
	for _, test := range []struct {
		name, text string
		want       []string
	}{
		{"a.yml", "a: 1\nb: 2\n'a': 3\n", []string{"a 4:1"}},
		{"a.yml", "l:\n- {k: 1}\n- k: 1\n  k: 2\n  k: 3\n", []string{"l[1].k 5:3", "l[1].k 6:3"}},
		{"a.yml", "m: {yes: 1, on: 2}\n", []string{"m.true 2:13"}},
		{"a.yml", "m: &m {k: 1, k: 2}\nn: *m\no: {<<: *m}\n", []string{"m.k 2:14"}},
		{"a.yml", "m: &m {k: 1}\nn: {<<: *m, k: 2, k: 3}\n", []string{"n.k 3:19"}},
		{"a.yml", "n: {<<: [{k: 1, k: 2}]}\n", []string{"n.k 2:17"}},
		{"a.yml", "m: &m {k: 1}\nn: {k: 2, <<: *m, <<: {k: 3}}\no: {k: 1, K: 2}\n", nil},
		{"a.json", `{"$schema": "/a.yml", "l": [{"k": 1,` + "\n" + `"\u006b": 2}]}`, []string{"l[0].k 2:1"}},
		{"a.json", `{"$schema": "/a.yml", "1": 1, "1.0": 2, "<<": 1, "l": [{"k": 1}, {"k": 2}]}`, nil},
	} {
		if strings.HasSuffix(test.name, ".yml") {
			test.text = "$schema: /a.yml\n" + test.text
		}
		for saving, text := range savings(t, test.text) {
			var got []string
			for _, d := range NewEntry("data/"+test.name, text).diagnostics {
				assert.Equal(t, diagnostic.DuplicateKey, d.Code, d.Message)
				got = append(got, fmt.Sprintf("%s %d:%d", d.At, d.Line, d.Column))
			}
			assert.Equal(t, test.want, got, "%s, %s", test.text, saving)
		}
	}
	assert.Contains(t, string(NewEntry("data/a.yml", []byte("$schema: /a.yml\na: 1\na: 2")).json), `"a":2`)
	many := NewEntry("data/a.yml", []byte(strings.Repeat("$schema: /a.yml\n", 5000)))
	assert.Len(t, many.diagnostics, diagnostic.MostPerFile)
}

func TestUseOf(t *testing.T) {
	for want, names := range map[Use][]string{
		Included: {"data/a.yml", "data/a b.yaml", "data/a.json", "resources/a.YML", "resources/a"},
		Misnamed: {"data/a.YML", "data/a.Json", "data/a.ym", "data/a.yam", "data/a.ymal", "data/a.yalm", "data/a.yml ", "data/a.yml.txt"},
		Ignored:  {"data/.a.yml", "data/README.md", "data/OWNERS", "data/a.yml~", "data/a.yml.orig", "data/a.xml", "data/a.js", "data/a.txt", "data/a.yml/b"},
	} {
		for _, name := range names {
			assert.Equal(t, want, UseOf(name), name)
		}
	}
}
