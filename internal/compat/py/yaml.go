package py

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// ParseYAML reads one YAML 1.1 document as PyYAML's pure-Python safe loader
// does, which is how templates read their inputs. A text without a document is
// nil. Aliases become copies. Errors are of type *SyntaxError.
func ParseYAML(text []byte) (any, error) { return (&builder{dialect: purePython}).parse(text) }

// ParseDatafile is ParseYAML for the bundle's datafiles, which PyYAML reads
// through libyaml: tabs may separate tokens and '?' may stand inside a plain
// flow scalar, but escaped surrogates are errors.
func ParseDatafile(text []byte) (any, error) { return (&builder{dialect: libyaml}).parse(text) }

// dialect says whose reading of YAML is followed.
type dialect int

const (
	purePython dialect = iota
	libyaml
	// kubernetes gives purePython's values, and also accepts what only kubectl does.
	kubernetes
)

// parse may be called for each document of a file. They then share the limit on aliases.
func (b *builder) parse(text []byte) (any, error) {
	if len(text) > maxYAML {
		return nil, &SyntaxError{Line: 1, Column: 1, Problem: fmt.Sprintf("the YAML document is larger than %d MiB", maxYAML>>20)}
	}
	root, err := compose(text, b.dialect, b.nodes)
	if root == nil || err != nil {
		return nil, err
	}
	b.root = root
	clear(b.anchors)
	if err := b.check(root, false); err != nil {
		return nil, err
	}
	return b.value(root, 0)
}

// maxYAML is in bytes. The tree of a document can take a hundred times as many.
const maxYAML = 16 << 20

// Aliases may expand to about this many bytes, counting nodeCost for each node.
const (
	maxExpansion = 64 << 20
	nodeCost     = 128
)

// builder turns a node tree into values.
type builder struct {
	dialect  dialect
	anchors  map[string]bool
	aliases  int // how many aliases the current node is reached through
	expanded int

	// nodes, if set, holds the tree.
	nodes *nodeBuffer
	root  *yaml.Node
	// overwrote is set once a key has replaced another, be that a merged one.
	overwrote bool
}

// check refuses what the parser accepts and PyYAML does not.
func (b *builder) check(n *yaml.Node, inFlow bool) error {
	if n.Anchor != "" {
		if b.anchors[n.Anchor] && b.dialect != kubernetes {
			return errorOn(n, "an anchor name is used twice")
		}
		if strings.ContainsFunc(n.Anchor, func(r rune) bool { return !isWordRune(r) }) {
			return errorOn(n, "an anchor name may hold only letters, digits, '-' and '_'")
		}
		if b.anchors == nil {
			b.anchors = map[string]bool{}
		}
		b.anchors[n.Anchor] = true
	}
	if b.dialect == libyaml && n.Column == 1 && isPlain(n) && strings.HasPrefix(n.Value, "\ufeff") {
		return errorOn(n, "a byte order mark stands inside the file; remove it")
	}
	if inFlow && isPlain(n) && n.Value != "" {
		if n.Value[0] == '?' || b.dialect == purePython && strings.Contains(n.Value, "?") {
			return errorOn(n, "text with '?' must be quoted inside [] or {}")
		}
		if n.Value[0] == ':' {
			return errorOn(n, "text that starts with ':' must be quoted inside [] or {}")
		}
	}
	for _, child := range n.Content {
		if err := b.check(child, inFlow || n.Style&yaml.FlowStyle != 0); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) value(n *yaml.Node, depth int) (any, error) {
	if depth > maxDepth {
		return nil, errorOn(n, tooDeep)
	}
	if b.aliases > 0 {
		if b.expanded += nodeCost + len(n.Value); b.expanded > maxExpansion {
			return nil, errorOn(n, fmt.Sprintf("aliases expand to too much data: the limit is %d MiB", maxExpansion>>20))
		}
	}
	switch tag := writtenTag(n); {
	case n.Kind == yaml.AliasNode:
		b.aliases++
		defer func() { b.aliases-- }()
		return b.value(n.Alias, depth)
	case n.Kind == yaml.ScalarNode && b.dialect == libyaml && n.Tag == "!" && n.Value == "":
		return "", nil // null without libyaml
	case b.dialect == kubernetes && tag == "" && isPlain(n) && (n.Value == "=" || n.Value == "<<"):
		return n.Value, nil
	case n.Kind == yaml.ScalarNode:
		return scalar(n)
	case n.Kind == yaml.MappingNode && (tag == "" || tag == "!!map"):
		return b.mapping(n, depth)
	case n.Kind == yaml.SequenceNode && (tag == "" || tag == "!!seq"):
		return b.list(n.Content, depth)
	case n.Kind == yaml.SequenceNode && (tag == "!!omap" || tag == "!!pairs"):
		return b.pairs(n, depth)
	}
	return nil, errorOn(n, unsupportedTag)
}

func (b *builder) list(nodes []*yaml.Node, depth int) (any, error) {
	list := make([]any, len(nodes))
	for i, n := range nodes {
		var err error
		if list[i], err = b.value(n, depth+1); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (b *builder) pairs(n *yaml.Node, depth int) (any, error) {
	pairs := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		if item.Kind != yaml.MappingNode || len(item.Content) != 2 {
			return nil, errorOn(item, "expected a mapping with one key")
		}
		pairs[i] = &yaml.Node{Kind: yaml.SequenceNode, Content: item.Content, Line: item.Line, Column: item.Column}
	}
	return b.list(pairs, depth)
}

// mapping sets merged keys first, so that its own win wherever they stand.
func (b *builder) mapping(n *yaml.Node, depth int) (any, error) {
	dict := &Dict{entries: make([]entry, 0, len(n.Content)/2)}
	for i := 0; i < len(n.Content); i += 2 {
		if isMergeKey(n.Content[i]) {
			if err := b.merge(dict, n.Content[i+1], depth); err != nil {
				return nil, err
			}
		}
	}
	for i := 0; i < len(n.Content); i += 2 {
		if isMergeKey(n.Content[i]) {
			continue
		}
		key, err := b.key(n.Content[i], depth)
		if err != nil {
			return nil, err
		}
		value, err := b.value(n.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		size := dict.Len()
		dict.Set(key, value)
		b.overwrote = b.overwrote || dict.Len() == size
	}
	return dict, nil
}

func (b *builder) key(n *yaml.Node, depth int) (any, error) {
	if isSpecialKey(n, "=", "!!value") {
		return n.Value, nil
	}
	if n.Kind == yaml.ScalarNode && n.Style == 0 && n.Value == "" && n.Anchor == "" {
		return nil, errorOn(n, "a key is missing")
	}
	key, err := b.value(n, depth+1)
	switch key.(type) {
	case *Dict, []any:
		return nil, errorOn(n, "a mapping or list cannot be a key; is this an unrendered template?")
	}
	return key, err
}

func (b *builder) merge(into *Dict, n *yaml.Node, depth int) error {
	v, err := b.value(n, depth+1)
	if err != nil {
		return err
	}
	sources, ok := v.([]any)
	if !ok {
		sources = []any{v}
	}
	for i := len(sources) - 1; i >= 0; i-- { // the earlier wins
		source, ok := sources[i].(*Dict)
		if !ok {
			return errorOn(n, "only a mapping or a list of mappings can be merged")
		}
		for key, value := range source.All() {
			into.Set(key, value)
		}
	}
	return nil
}

func isSpecialKey(n *yaml.Node, text, tag string) bool {
	if written := writtenTag(n); written != "" {
		return written == tag && n.Kind == yaml.ScalarNode
	}
	return n.Value == text && isPlain(n)
}

// writtenTag ignores the tags that the parser infers, which follow YAML 1.2.
func writtenTag(n *yaml.Node) string {
	if n.Style&yaml.TaggedStyle == 0 {
		return ""
	}
	return n.Tag
}

func isPlain(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Style&^yaml.TaggedStyle == 0
}

func errorOn(n *yaml.Node, problem string) error {
	return &SyntaxError{Line: n.Line, Column: n.Column, Problem: problem}
}
