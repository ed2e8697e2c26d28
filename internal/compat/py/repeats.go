package py

import (
	"slices"

	"go.yaml.in/yaml/v4"
)

// Repeat is a key that its mapping already has. Overriding a merged key is none.
type Repeat struct {
	// Path has keys (string) and list indexes (int), and ends with the key.
	Path           []any
	Earlier, Again Position
}

const mostRepeats = 100

func repeatsIn(root *yaml.Node) []Repeat {
	var s repeatSearch
	s.visit(root)
	return s.found
}

type repeatSearch struct {
	path  []any
	found []Repeat
}

// visit does not follow aliases, as their anchors are visited where they stand.
func (s *repeatSearch) visit(n *yaml.Node) {
	if n.Kind == yaml.MappingNode {
		s.visitMapping(n)
		return
	}
	for i, item := range n.Content {
		s.path = append(s.path, i)
		s.visit(item)
		s.path = s.path[:len(s.path)-1]
	}
}

func (s *repeatSearch) visitMapping(n *yaml.Node) {
	seen := map[any]*yaml.Node{}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if isMergeKey(key) {
			s.visitMerged(value)
			continue
		}
		id, name := readKey(key)
		s.path = append(s.path, name)
		if earlier := seen[id]; earlier != nil && len(s.found) < mostRepeats {
			s.found = append(s.found, Repeat{slices.Clone(s.path), positionOf(earlier), positionOf(key)})
		}
		seen[id] = key
		s.visit(value)
		s.path = s.path[:len(s.path)-1]
	}
}

func (s *repeatSearch) visitMerged(n *yaml.Node) {
	if n.Kind != yaml.SequenceNode {
		s.visit(n)
		return
	}
	for _, source := range n.Content {
		s.visit(source)
	}
}
