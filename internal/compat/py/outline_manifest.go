package py

import (
	"bytes"

	"go.yaml.in/yaml/v4"
)

// OutlineManifest is ParseManifest that also says where things are written, and which keys
// are written twice. The outline is not nil if the value is not.
func OutlineManifest(text []byte) (value any, outline *Outline, repeats []Repeat, err error) {
	b := builder{dialect: kubernetes, nodes: borrowNodes()}
	if value, err = b.parse(text); err != nil {
		value, err = ParseManifest(text)
		if err == nil {
			b.root, b.overwrote = firstContent(text), true
		}
	}
	if value == nil || err != nil {
		b.nodes.release()
		return nil, nil, nil, err
	}
	if b.overwrote {
		repeats = repeatsIn(b.root)
	}
	return value, &Outline{root: b.root, members: map[*yaml.Node]map[string]pair{}, nodes: b.nodes}, repeats, nil
}

// Release lets a later text use the outline's memory. The outline must not be used again.
func (o *Outline) Release() {
	if o.nodes != nil {
		o.nodes.release()
	}
	*o = Outline{}
}

// firstContent returns the first document that is not empty, or else an empty one at the start.
func firstContent(text []byte) *yaml.Node {
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	for err == nil {
		var document yaml.Node
		if err = loader.Load(&document); err == nil && document.Content[0].Kind != yaml.ScalarNode {
			return document.Content[0]
		}
	}
	return &yaml.Node{Line: 1, Column: 1}
}
