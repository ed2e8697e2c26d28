package py

import (
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// outlineJSON returns the tree of a text that ParseJSON accepts. Of scalars only strings have a value.
func outlineJSON(text []byte) *yaml.Node {
	o := jsonOutliner{jsonReader: jsonReader{text: text}, at: Position{1, 1}}
	return o.node()
}

type jsonOutliner struct {
	jsonReader
	// at is the position of the offset counted.
	at      Position
	counted int
}

func (o *jsonOutliner) node() *yaml.Node {
	o.skipSpace()
	o.count()
	n := &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Line: o.at.Line, Column: o.at.Column}
	switch {
	case o.take("{"):
		n.Kind, n.Content = yaml.MappingNode, o.nodesUntil("}")
	case o.take("["):
		n.Kind, n.Content = yaml.SequenceNode, o.nodesUntil("]")
	default:
		value, _ := o.value(0)
		n.Value, _ = value.(string)
	}
	return n
}

func (o *jsonOutliner) nodesUntil(end string) (nodes []*yaml.Node) {
	for !o.token(end) {
		_ = o.token(",") || o.token(":")
		nodes = append(nodes, o.node())
	}
	return nodes
}

func (o *jsonOutliner) count() {
	for ; o.counted < o.pos; o.counted++ {
		c := o.text[o.counted]
		switch {
		case c == '\n', c == '\r' && o.text[o.counted+1] != '\n':
			o.at = Position{o.at.Line + 1, 1}
		case utf8.RuneStart(c):
			o.at.Column++
		}
	}
}
