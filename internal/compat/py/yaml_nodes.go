package py

import (
	"sync"

	"go.yaml.in/yaml/v4"
)

// nodeBuffer has room for the tree of a usual file. A tree is some twenty times
// its text and is soon dropped, so one buffer serves file after file.
type nodeBuffer struct {
	nodes [1024]yaml.Node
	used  int
}

var nodeBuffers = sync.Pool{New: func() any { return new(nodeBuffer) }}

func borrowNodes() *nodeBuffer { return nodeBuffers.Get().(*nodeBuffer) }

// take returns empty nodes. They are new ones if b is full, or nil.
func (b *nodeBuffer) take(count int) []yaml.Node {
	if b == nil || b.used+count > len(b.nodes) {
		return make([]yaml.Node, count)
	}
	b.used += count
	return b.nodes[b.used-count : b.used]
}

// release ends the life of every node that was taken.
func (b *nodeBuffer) release() {
	clear(b.nodes[:b.used])
	b.used = 0
	nodeBuffers.Put(b)
}
