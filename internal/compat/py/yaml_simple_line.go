package py

import (
	"strings"

	"go.yaml.in/yaml/v4"
)

// inline reads a scalar or a flow collection that ends on its line.
func (r *simpleReader) inline(inFlow bool) *yaml.Node {
	switch r.peek(0) {
	case '[':
		return r.flow(yaml.SequenceNode, ']')
	case '{':
		return r.flow(yaml.MappingNode, '}')
	}
	return r.scalar(inFlow)
}

func (r *simpleReader) flow(kind yaml.Kind, closer byte) *yaml.Node {
	n := r.node(kind, yaml.FlowStyle)
	r.pos++
	if r.skipSpaces(); r.peek(0) == closer {
		r.pos++
		return n
	}
	return r.collect(n, func() bool {
		r.skipSpaces()
		if kind == yaml.MappingNode && !r.add(r.key(true)) {
			return false
		}
		r.skipSpaces()
		if !r.add(r.inline(true)) {
			return false
		}
		r.skipSpaces()
		separator := r.peek(0)
		if separator != ',' && separator != closer {
			return r.add(nil)
		}
		r.pos++
		return separator == ','
	})
}

// key reads a key and its colon.
func (r *simpleReader) key(inFlow bool) *yaml.Node {
	start := r.pos
	n := r.scalar(inFlow)
	if n == nil || r.peek(0) != ':' || r.pos-start > maxSimpleKey {
		return nil
	}
	if isJSON := inFlow && n.Style != 0; !isJSON && !r.blankAt(1) {
		return nil
	}
	r.pos++
	return n
}

func (r *simpleReader) scalar(inFlow bool) *yaml.Node {
	switch c := r.peek(0); {
	case c == '"':
		return r.quoted(yaml.DoubleQuotedStyle, c)
	case c == '\'':
		return r.quoted(yaml.SingleQuotedStyle, c)
	case isWordRune(rune(c)) && c != '-', c == '$', c == '/', c == '.' && r.peek(1) != '.':
	case c == '-' && r.column() > 0 && isWordRune(rune(r.peek(1))):
	default:
		return nil
	}
	return r.plain(inFlow)
}

var simpleEscapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\n`, "\n")

// quoted takes only simpleEscapes. A doubled single quote ends it early, before what nothing expects.
func (r *simpleReader) quoted(style yaml.Style, quote byte) *yaml.Node {
	n := r.node(yaml.ScalarNode, style)
	start, escaped := r.pos+1, false
	for r.pos++; r.peek(0) != quote; r.pos++ {
		if r.peek(0) == '\n' {
			return nil
		}
		if r.peek(0) == '\\' && quote == '"' {
			if next := r.peek(1); next != '"' && next != '\\' && next != 'n' {
				return nil
			}
			r.pos, escaped = r.pos+1, true
		}
	}
	n.Value = r.text[start:r.pos]
	if escaped {
		n.Value = simpleEscapes.Replace(n.Value)
	}
	r.pos++
	return n
}

func (r *simpleReader) plain(inFlow bool) *yaml.Node {
	n := r.node(yaml.ScalarNode, 0)
	start, end := r.pos, r.pos
	for ; ; r.pos++ {
		switch c := r.peek(0); {
		case c == '\n', c == ':' && r.blankAt(1), c == '#' && end < r.pos, inFlow && (c == ',' || c == ']' || c == '}'):
			n.Value, r.pos = r.text[start:end], end
			return n
		case inFlow && (c == '[' || c == '{' || c == '?' || c == ':' && !isWordRune(rune(r.peek(1))) && r.peek(1) != '/'):
			return nil
		case c != ' ':
			end = r.pos + 1
		}
	}
}
