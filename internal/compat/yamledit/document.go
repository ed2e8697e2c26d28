package yamledit

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// document finds nodes in the text. The parser says only where each starts.
type document struct {
	text string
	root *yaml.Node
	// lines has the offset of each line.
	lines []int
}

// lineBreak is what the parser counts lines by.
var lineBreak = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")

func parse(text string) (*document, error) {
	var file yaml.Node
	if err := yaml.Unmarshal([]byte(text), &file); err != nil || len(file.Content) != 1 {
		return nil, errLayout
	}
	d := &document{text: text, root: file.Content[0], lines: []int{0}}
	for _, at := range lineBreak.FindAllStringIndex(text, -1) {
		d.lines = append(d.lines, at[1])
	}
	return d, nil
}

func (d *document) find(path Path) *yaml.Node {
	node := d.root
	for _, step := range path {
		if index, ok := step.(int); ok && node.Kind == yaml.SequenceNode && index < len(node.Content) {
			node = node.Content[index]
		} else if key, _ := step.(string); keyIndex(node, key) >= 0 {
			node = node.Content[keyIndex(node, key)+1]
		} else {
			return nil
		}
	}
	return node
}

// keyIndex finds the last of equal keys, as that one counts.
func keyIndex(mapping *yaml.Node, key string) int {
	for i := len(mapping.Content) - 2; i >= 0 && mapping.Kind == yaml.MappingNode; i -= 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }

func (d *document) start(node *yaml.Node) int {
	if node.Line > len(d.lines) {
		return len(d.text)
	}
	offset := d.lines[node.Line-1]
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(d.text[offset:])
		offset += size
	}
	return offset
}

// end is the offset after a node's last character.
func (d *document) end(node *yaml.Node) int {
	start := d.start(node)
	switch {
	case node.Kind == yaml.AliasNode:
		return start + 1 + len(node.Value)
	case isFlow(node):
		at := start + 1
		if len(node.Content) > 0 {
			at = d.end(node.Content[len(node.Content)-1])
		}
		for ; at < len(d.text) && d.text[at] != '}' && d.text[at] != ']'; at++ {
			if d.text[at] == '#' {
				at = d.lineEnd(at) - 1
			}
		}
		return min(at+1, len(d.text))
	case len(node.Content) > 0:
		return d.end(node.Content[len(node.Content)-1])
	case node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return d.quoteEnd(start)
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		start = d.lineEnd(start)
	}
	// The words of any other scalar stand in the text as they are.
	for word := range strings.FieldsSeq(node.Value) {
		if at := strings.Index(d.text[start:], word); at >= 0 {
			start += at + len(word)
		}
	}
	return start
}

func (d *document) quoteEnd(start int) int {
	start += max(0, strings.IndexAny(d.text[start:], `'"`))
	for at, quote := start+1, d.text[start]; at < len(d.text); at++ {
		if quote == '"' && d.text[at] == '\\' || quote == '\'' && strings.HasPrefix(d.text[at:], "''") {
			at++
		} else if d.text[at] == quote {
			return at + 1
		}
	}
	return len(d.text)
}

// lineEnd is where the line of an offset breaks.
func (d *document) lineEnd(offset int) int {
	if at := strings.IndexAny(d.text[offset:], "\r\n"); at >= 0 {
		return offset + at
	}
	return len(d.text)
}

// newline is that of the line before an offset's, as a file may mix them.
func (d *document) newline(offset int) string {
	at := strings.LastIndexByte(d.text[:offset], '\n')
	if at < 0 {
		at = strings.IndexByte(d.text, '\n')
	}
	if at > 0 && d.text[at-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// belowComments is the end of a value's last line, or of the comments below it
// that are indented more than its key.
func (d *document) belowComments(value *yaml.Node, indent int) int {
	end := d.lineEnd(d.end(value))
	at := end
	for line := range strings.Lines(d.text[end:]) {
		content := strings.TrimLeft(line, " \t")
		if strings.HasPrefix(content, "#") && len(line)-len(content) > indent {
			end = d.lineEnd(at)
		} else if strings.TrimSpace(content) != "" {
			break
		}
		at += len(line)
	}
	return end
}

// openEnded reports whether a value ends in a block scalar that a line after it would change.
func (d *document) openEnded(value *yaml.Node) bool {
	for len(value.Content) > 0 {
		value = value.Content[len(value.Content)-1]
	}
	if value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 {
		return false
	}
	header, _, _ := strings.Cut(d.text[d.start(value):d.lineEnd(d.start(value))], "#")
	return strings.Contains(header, "+") || !strings.Contains(header, "-") && d.lineEnd(d.end(value)) == len(d.text)
}
