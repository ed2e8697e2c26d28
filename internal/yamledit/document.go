package yamledit

import (
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// document finds nodes in the text. The parser says only where each starts.
type document struct {
	text    string
	root    *yaml.Node
	newline string
	// lines has the offset of each line.
	lines []int
}

func parse(text string) (*document, error) {
	var file yaml.Node
	if err := yaml.Unmarshal([]byte(text), &file); err != nil || len(file.Content) != 1 {
		return nil, errLayout
	}
	d := &document{text: text, root: file.Content[0], newline: "\n"}
	if strings.Contains(text, "\r\n") {
		d.newline = "\r\n"
	}
	offset := 0
	for line := range strings.Lines(text) {
		d.lines, offset = append(d.lines, offset), offset+len(line)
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

func (d *document) splice(from, to int, text string) string {
	return d.text[:from] + strings.ReplaceAll(text, "\n", d.newline) + d.text[to:]
}

func (d *document) set(holder Path, key string, value any) (string, error) {
	mapping := d.find(holder)
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return "", errLayout
	}
	w := speller{json: isFlow(d.root)}
	i := keyIndex(mapping, key)
	switch {
	case i < 0 && isFlow(mapping) && len(mapping.Content) == 0:
		return d.splice(d.start(mapping)+1, d.start(mapping)+1, w.flow(key)+": "+w.flow(value)), nil
	case i < 0 && isFlow(mapping):
		at := d.end(mapping.Content[len(mapping.Content)-1])
		return d.splice(at, at, ", "+w.flow(key)+": "+w.flow(value)), nil
	case i < 0:
		at, indent := d.lineEnd(d.end(mapping)), strings.Repeat(" ", mapping.Content[0].Column-1)
		return d.splice(at, at, "\n"+indent+w.flow(key)+":"+w.block(value, indent)), nil
	}

	name, old := mapping.Content[i], mapping.Content[i+1]
	empty := old.Kind == yaml.ScalarNode && old.Value == "" && old.Style == 0
	if isFlow(mapping) && !empty || old.Kind == yaml.ScalarNode && !empty && inline(value) {
		w.quote = old.Style
		return d.splice(d.start(old), d.end(old), w.flow(value)), nil
	}
	colon := d.end(name) + strings.IndexByte(d.text[d.end(name):], ':') + 1
	if isFlow(mapping) {
		return d.splice(colon, colon, " "+w.flow(value)), nil
	}
	// A comment on the key's line stays there.
	from, to := colon, d.lineEnd(max(colon, d.end(old)))
	if !empty && old.Line == name.Line {
		from = d.end(old)
	}
	comment := d.text[from:d.lineEnd(from)]
	if empty {
		to = d.lineEnd(colon)
	}
	text := w.block(value, strings.Repeat(" ", name.Column-1))
	if inline(value) {
		return d.splice(colon, to, text+comment), nil
	}
	return d.splice(colon, to, comment+text), nil
}

func (d *document) remove(list Path, index int) (string, error) {
	sequence := d.find(list)
	if sequence == nil || sequence.Kind != yaml.SequenceNode || index >= len(sequence.Content) {
		return "", errLayout
	}
	item := sequence.Content[index]
	switch key, _ := list[len(list)-1].(string); {
	case len(sequence.Content) == 1:
		return d.set(list[:len(list)-1], key, []any{})
	case isFlow(sequence) && index == 0:
		return d.splice(d.start(item), d.start(sequence.Content[1]), ""), nil
	case isFlow(sequence):
		return d.splice(d.end(sequence.Content[index-1]), d.end(item), ""), nil
	}
	for _, line := range slices.Backward(d.lines[:item.Line]) {
		if strings.HasPrefix(strings.TrimLeft(d.text[line:], " "), "-") {
			return d.splice(max(0, line-len(d.newline)), d.lineEnd(d.end(item)), ""), nil
		}
	}
	return "", errLayout
}
