package py

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inUTF16(order binary.AppendByteOrder, text string) (file []byte) {
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		file = order.AppendUint16(file, unit)
	}
	return file
}

// savedForms has a text with each kind of line end, in each encoding.
func savedForms(text string) (files [][]byte) {
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		text := strings.ReplaceAll(text, "\n", lineEnd)
		files = append(files, []byte(text), []byte("\ufeff"+text), inUTF16(binary.LittleEndian, text), inUTF16(binary.BigEndian, text))
	}
	return files
}

// The answers are PyYAML's.
func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "[]",
		"# only\n":                   "[]",
		"é: 🚀\ufffd":                 "[{'é': '🚀\ufffd'}]",
		"---\n---\na\n...\n--- b\n":  "['a', 'b']",
		"|\n x\n y\n--- >\n x\n y\n": `['x\ny\n', 'x y\n']`,
		"a: |\n  x":                  "[{'a': 'x'}]",
		"a: |+\n  x\n  ":             `[{'a': 'x\n'}]`,
		"# c\n%YAML 1.2\n---\nno\n...\n%YAML 1.1\n---\nb": "[False, 'b']",
	} {
		for _, file := range savedForms(text) {
			documents, err := ParseYAMLStream(file)
			require.NoError(t, err, "%q", file)
			assert.Equal(t, want, Repr(append([]any{}, documents...)), "%q", file)
		}
	}
}

func TestAnErrorHasItsPlaceHoweverTheFileIsSaved(t *testing.T) {
	for text, want := range map[string]string{
		"a\n---\nb: 1\né: d: e\n": "line 4, column 5",
		"a\n---\nb: 1\né: \x01\n": "line 4, column 4",
	} {
		for _, file := range savedForms(text) {
			_, err := ParseYAMLStream(file)
			assert.ErrorContains(t, err, want, "%q", file)
		}
	}
}

func TestUnclearEncodingsAreRefused(t *testing.T) {
	whole := inUTF16(binary.LittleEndian, "a: 1\nb: 🚀")
	for file, want := range map[string]string{
		string(whole[:len(whole)-1]): "line 2, column 4: the UTF-16 text is damaged",
		string(whole[:len(whole)-2]): "line 2, column 4: the UTF-16 text is damaged",
		string(whole[2:12]):          "line 1, column 2: the character U+0000 is not allowed",
		"a: 1\nb: caf\xe9":           "line 2, column 7: the text is not UTF-8",
	} {
		_, err := ParseYAMLStream([]byte(file))
		assert.EqualError(t, err, want)
	}
	_, err := ParseDatafile(whole)
	require.EqualError(t, err, "line 1, column 1: the text is UTF-16; save it as UTF-8")
	_, err = ParseDatafile([]byte("a: 1\n\ufeffb: 2\n"))
	assert.EqualError(t, err, "line 2, column 1: a byte order mark stands inside the file; remove it")
}

// Neither line ends nor the encoding change what a file holds, or whether it is refused.
func FuzzParseYAMLStream(f *testing.F) {
	for _, seed := range []string{"a: [0644, 1:30, no, 1.0e+3]\n---\n- |+\n x\n ", "%YAML 1.1\n--- \"é\\\n y\"\n...\n# c", "a: {\nb:[-]}\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(strings.NewReplacer("\r", "", "\ufeff", "").Replace(text), "?")
		want, refused := ParseYAMLStream([]byte(text))
		checkParsed(t, want, refused)
		for _, file := range savedForms(text)[1:] {
			got, err := ParseYAMLStream(file)
			require.Equal(t, refused == nil, err == nil, "%q: %v, %v", file, refused, err)
			require.Equal(t, Repr(want), Repr(got), "%q", file)
		}
	})
}

func TestTheDocumentsOfAFileShareTheLimitOnAliases(t *testing.T) {
	document := "---\n- &a " + strings.Repeat("x", 1<<20) + "\n" + strings.Repeat("- *a\n", 40)
	_, err := ParseYAMLStream([]byte(document))
	require.NoError(t, err)
	_, err = ParseYAMLStream([]byte(document + document))
	require.ErrorContains(t, err, "aliases expand to too much data")
}
