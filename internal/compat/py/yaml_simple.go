package py

import (
	"strings"

	"go.yaml.in/yaml/v4"
)

// Most files use little of YAML: block mappings and lists, literal blocks, and scalars and
// flow collections that end on their line. This reader gives the parser's own nodes for
// those, several times as fast. It gives up at anything else, faults included, and the
// parser then has the last word. FuzzSimpleYAML holds the two to the same result.

const (
	maxSimpleDepth = 50
	// maxSimpleKey is below the length at which the parser stops looking for a key's colon.
	maxSimpleKey = 500
)

type simpleReader struct {
	text string
	// pos is in the line that starts at lineStart.
	pos, line, lineStart int
	depth                int
	nodes                *nodeBuffer
	spare                []yaml.Node
	// pending has the children of the collections that are open.
	pending []*yaml.Node
}

// composeSimple returns nil unless the text is one simple mapping or list.
func composeSimple(text []byte, nodes *nodeBuffer) *yaml.Node {
	for _, c := range text {
		if c > '~' || c < ' ' && c != '\n' {
			return nil
		}
	}
	r := &simpleReader{text: string(text), line: 1, nodes: nodes, pending: make([]*yaml.Node, 0, 32)}
	r.skipBlankLines()
	if r.column() == 0 && strings.HasPrefix(r.text[r.pos:], "---\n") {
		r.pos += len("---")
		r.endLine()
	}
	var root *yaml.Node
	if c := r.peek(0); c == '{' || c == '[' {
		root = r.restOfLine()
	} else {
		root = r.block()
	}
	if r.pos < len(r.text) {
		return nil
	}
	return root
}

// peek gives a line break beyond the end.
func (r *simpleReader) peek(ahead int) byte {
	if r.pos+ahead >= len(r.text) {
		return '\n'
	}
	return r.text[r.pos+ahead]
}

func (r *simpleReader) blankAt(ahead int) bool { return r.peek(ahead) == ' ' || r.peek(ahead) == '\n' }

// column counts from 0, and is -1 at the end of the text.
func (r *simpleReader) column() int {
	if r.pos >= len(r.text) {
		return -1
	}
	return r.pos - r.lineStart
}

func (r *simpleReader) skipSpaces() {
	for r.peek(0) == ' ' {
		r.pos++
	}
}

// atLineEnd skips spaces, and reports whether at most a comment follows.
func (r *simpleReader) atLineEnd() bool {
	r.skipSpaces()
	return r.peek(0) == '\n' || r.peek(0) == '#' && (r.pos == r.lineStart || r.text[r.pos-1] == ' ')
}

func (r *simpleReader) nextLine() {
	if end := strings.IndexByte(r.text[r.pos:], '\n'); end < 0 {
		r.pos = len(r.text)
	} else {
		r.pos += end + 1
	}
	r.line, r.lineStart = r.line+1, r.pos
}

func (r *simpleReader) skipBlankLines() {
	for r.pos < len(r.text) && r.atLineEnd() {
		r.nextLine()
	}
}

// endLine moves on to the next content, unless this line has more.
func (r *simpleReader) endLine() bool {
	ended := r.atLineEnd()
	r.skipBlankLines()
	return ended
}

// node starts one at the present position.
func (r *simpleReader) node(kind yaml.Kind, style yaml.Style) *yaml.Node {
	if len(r.spare) == 0 {
		r.spare = r.nodes.take(min(4+(len(r.text)-r.pos)/8, 32))
	}
	n := &r.spare[0]
	r.spare = r.spare[1:]
	n.Kind, n.Style, n.Line, n.Column = kind, style, r.line, r.pos-r.lineStart+1
	return n
}

// collect fills a collection with what next adds, until that says that there is no more.
func (r *simpleReader) collect(n *yaml.Node, next func() (more bool)) *yaml.Node {
	first := len(r.pending)
	if r.depth++; r.depth > maxSimpleDepth {
		return nil
	}
	for next() {
	}
	r.depth--
	n.Content = append([]*yaml.Node(nil), r.pending[first:]...)
	r.pending = r.pending[:first]
	if len(n.Content) > 0 && n.Content[len(n.Content)-1] == nil {
		return nil
	}
	return n
}

// add is false for nil, which stands for giving up.
func (r *simpleReader) add(child *yaml.Node) bool {
	r.pending = append(r.pending, child)
	return child != nil
}

func (r *simpleReader) atItem() bool { return r.peek(0) == '-' && r.blankAt(1) }

// block reads a mapping or a list. Like all that ends a line, it leaves r at the next content.
func (r *simpleReader) block() *yaml.Node {
	indent := r.column()
	if r.atItem() {
		return r.collect(r.node(yaml.SequenceNode, 0), func() bool {
			return r.add(r.item(indent)) && r.continues(indent) && r.atItem()
		})
	}
	return r.collect(r.node(yaml.MappingNode, 0), func() bool {
		return r.add(r.key(false)) && r.add(r.member(indent)) && r.continues(indent)
	})
}

// continues reports whether the next line is as far in. It gives up at one that is further.
func (r *simpleReader) continues(indent int) bool {
	return r.column() == indent || r.column() > indent && r.add(nil)
}

func (r *simpleReader) item(indent int) *yaml.Node {
	r.pos++
	if r.atLineEnd() {
		return nil
	}
	start := r.pos
	isKey := r.key(false) != nil
	r.pos = start
	if isKey {
		return r.block()
	}
	return r.value(indent)
}

// member reads what follows a key's colon.
func (r *simpleReader) member(indent int) *yaml.Node {
	afterColon := r.pos
	if !r.atLineEnd() {
		return r.value(indent)
	}
	line, column := r.line, afterColon-r.lineStart+1
	r.endLine()
	if r.column() > indent || r.column() == indent && r.atItem() {
		return r.block()
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Line: line, Column: column}
}

func (r *simpleReader) value(indent int) *yaml.Node {
	if r.peek(0) == '|' {
		return r.literal(indent)
	}
	return r.restOfLine()
}

func (r *simpleReader) restOfLine() *yaml.Node {
	if n := r.inline(false); n != nil && r.endLine() {
		return n
	}
	return nil
}

// literal reads a block after | or |-, if its first line is not blank.
func (r *simpleReader) literal(indent int) *yaml.Node {
	n := r.node(yaml.ScalarNode, yaml.LiteralStyle)
	strip := r.peek(1) == '-'
	if !strip && r.peek(1) != '\n' || strip && r.peek(2) != '\n' {
		return nil
	}
	r.nextLine()
	r.skipSpaces()
	margin := r.column()
	if margin <= indent || r.peek(0) == '\n' {
		return nil
	}
	var text strings.Builder
	for ; r.pos < len(r.text); r.skipSpaces() {
		if r.column() < margin && r.peek(0) != '\n' {
			break
		}
		start := min(r.lineStart+margin, r.pos)
		r.nextLine()
		text.WriteString(r.text[start:r.pos])
	}
	if r.pos == len(r.text) && strings.HasSuffix(r.text, " ") {
		return nil
	}
	if n.Value = strings.TrimRight(text.String(), "\n"); !strip && n.Value != text.String() {
		n.Value += "\n"
	}
	r.skipBlankLines()
	return n
}
