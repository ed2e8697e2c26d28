package py

import "go.yaml.in/yaml/v4"

// Syntax is the language of a datafile.
type Syntax int

// The syntaxes.
const (
	YAML Syntax = iota
	JSON
)

// Parse is ParseDatafile or ParseJSON. It also returns the first keys that are written twice.
func (s Syntax) Parse(text []byte) (value any, repeats []Repeat, err error) {
	if s == JSON {
		r := jsonReader{text: text}
		if value, err = r.parse(); err == nil && r.overwrote {
			repeats = repeatsIn(outlineJSON(text))
		}
		return value, repeats, err
	}
	b := builder{dialect: libyaml, nodes: borrowNodes()}
	defer b.nodes.release()
	if value, err = b.parse(text); err == nil && b.overwrote {
		repeats = repeatsIn(b.root)
	}
	return value, repeats, err
}

// Position counts from 1. Columns are in characters.
type Position struct{ Line, Column int }

func positionOf(n *yaml.Node) Position { return Position{n.Line, n.Column} }

// Outline knows where the parts of a text are written. It is not safe for concurrent use.
type Outline struct {
	root *yaml.Node
	// members has the mappings that were looked into.
	members map[*yaml.Node]map[string]pair
	nodes   *nodeBuffer
}

type pair struct{ key, value *yaml.Node }

// Outline returns nil if the text is empty or does not parse.
func (s Syntax) Outline(text []byte) *Outline {
	var root *yaml.Node
	if s == JSON {
		if _, err := ParseJSON(text); err == nil {
			root = outlineJSON(text)
		}
	} else if len(text) <= maxYAML {
		root, _ = compose(text, libyaml, nil)
	}
	if root == nil {
		return nil
	}
	return &Outline{root: root, members: map[*yaml.Node]map[string]pair{}}
}

// Find follows keys (string), as JSON spells them, and list indexes (int). It returns the
// position of the last key or item that exists. What an alias or a merge brings in is found
// where its anchor is.
func (o *Outline) Find(path []any) Position {
	node, found := o.root, o.root
	for _, step := range path {
		next := o.step(resolved(node), step)
		if next.key == nil {
			break
		}
		node, found = next.value, next.key
	}
	return positionOf(found)
}

func (o *Outline) step(n *yaml.Node, step any) pair {
	if key, ok := step.(string); ok {
		return o.membersOf(n)[key]
	}
	if i, ok := step.(int); ok && n.Kind == yaml.SequenceNode && 0 <= i && i < len(n.Content) {
		return pair{n.Content[i], n.Content[i]}
	}
	return pair{}
}

// membersOf has the keys that count: the last of equal ones, and a mapping's own before merged ones.
func (o *Outline) membersOf(n *yaml.Node) map[string]pair {
	members, known := o.members[n]
	if known || n.Kind != yaml.MappingNode {
		return members
	}
	members = map[string]pair{}
	o.members[n] = members // An anchor may be merged into itself.
	var merged []*yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if isMergeKey(key) {
			merged = append(mergeSources(value), merged...)
			continue
		}
		_, name := readKey(key)
		members[name] = pair{key, value}
	}
	for _, source := range merged {
		for name, member := range o.membersOf(resolved(source)) {
			if _, taken := members[name]; !taken {
				members[name] = member
			}
		}
	}
	return members
}

func isMergeKey(n *yaml.Node) bool { return isSpecialKey(n, "<<", "!!merge") }

func mergeSources(n *yaml.Node) []*yaml.Node {
	if list := resolved(n); list.Kind == yaml.SequenceNode {
		return append([]*yaml.Node(nil), list.Content...)
	}
	return []*yaml.Node{n}
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// readKey returns what Python tells a key by, and its spelling in JSON.
func readKey(n *yaml.Node) (id any, name string) {
	key, err := (&builder{dialect: libyaml}).key(n, 0)
	if err != nil {
		return n, n.Value
	}
	name, unspelt := spell(key)
	if unspelt != nil {
		return n, n.Value
	}
	return identity(key), name
}
