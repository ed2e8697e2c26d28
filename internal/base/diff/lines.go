package diff

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"
)

// Line is one line of a diff. Sign is '+', '-' or a space.
type Line struct {
	Sign byte
	Text string
}

// Lines writes what happens to the field at a path.
func Lines(op Op, path string, before, after any) []Line {
	switch op {
	case Add:
		return field('+', path, after)
	case Remove:
		return field('-', path, before)
	case Reorder:
		path += " (order)"
	}
	_, wasText := before.(string)
	_, isText := after.(string)
	oldText, wasBlock := block(before)
	newText, isBlock := block(after)
	if wasBlock && isBlock && wasText == isText && oldText != newText {
		return append([]Line{{' ', path + ":"}}, unified(oldText, newText)...)
	}
	return append(field('-', path, before), field('+', path, after)...)
}

// Whole writes a document as YAML, with the same sign on each line.
func Whole(sign byte, value any) []Line { return signed(sign, "", YAML(value)) }

// YAML writes a value that came from JSON.
func YAML(value any) string {
	text, err := yaml.Marshal(value)
	if err != nil { // The library refuses some control characters. JSON is YAML too.
		text, _ = json.MarshalIndent(value, "", "  ")
		text = append(text, '\n')
	}
	return string(text)
}

// block returns a value's text, and whether it needs lines of its own.
func block(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, strings.Contains(v, "\n")
	case map[string]any:
		return YAML(v), len(v) > 0
	case []any:
		return YAML(v), len(v) > 0
	}
	return YAML(value), false
}

func field(sign byte, path string, value any) []Line {
	text, isBlock := block(value)
	_, isText := value.(string)
	switch {
	case isBlock && isText && strings.HasSuffix(text, "\n"):
		return append([]Line{{sign, path + ": |"}}, signed(sign, "  ", text)...)
	case isBlock && isText:
		return append([]Line{{sign, path + ": |-"}}, signed(sign, "  ", text)...)
	case isBlock:
		return append([]Line{{sign, path + ":"}}, signed(sign, "  ", text)...)
	}
	inline := strings.TrimSuffix(YAML(value), "\n")
	if strings.Contains(inline, "\n") { // It was folded.
		inline = strconv.Quote(text)
	}
	return []Line{{sign, path + ": " + inline}}
}

func signed(sign byte, indent, text string) (lines []Line) {
	for line := range strings.Lines(text) {
		lines = append(lines, Line{sign, indent + strings.TrimSuffix(line, "\n")})
	}
	return lines
}

func unified(before, after string) (lines []Line) {
	// A missing last newline is worth a line only where it is a difference.
	if !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") {
		before, after = before+"\n", after+"\n"
	}
	for i, line := range strings.Split(strings.TrimSuffix(udiff.Unified("old", "new", before, after), "\n"), "\n") {
		switch {
		case i < 2, i == 2 && strings.HasPrefix(line, "@@ -1,"): // The labels, and the start of the text.
		case line[0] == '@', line[0] == '\\':
			lines = append(lines, Line{' ', "  " + line})
		default:
			lines = append(lines, Line{line[0], "  " + line[1:]})
		}
	}
	return lines
}
