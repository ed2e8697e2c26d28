package compile

import (
	"slices"
	"time"

	"qfleet/internal/core/spec"
)

// memory is what one pass leaves to the next.
type memory struct {
	began    time.Time
	clusters map[string]cluster
	// reads and lookups are keyed by query.
	reads   map[any]*readSet
	lookups map[any]any
	tables  map[any]refresher
	// multiReaders is keyed by integration.
	multiReaders map[string]*MultiReader
	blobs        map[string]string
	wants        map[spec.Target][]*want
	// targets has, by file, those of which it wants something.
	targets map[string]map[reading][]spec.Target
	gone    map[gone]bool
}

// gone is a datafile that has been removed since the last full pass.
type gone struct{ schema, path string }

func (m *memory) isGone(root *Root, path string) bool { return m.gone[gone{root.schema, path}] }

// reading is one integration's use of one query.
type reading struct {
	integration string
	reads       *readSet
}

type want struct {
	reading
	fragment spec.Piece
}

func newMemory() *memory {
	return &memory{
		began:        time.Now(),
		reads:        map[any]*readSet{},
		lookups:      map[any]any{},
		tables:       map[any]refresher{},
		multiReaders: map[string]*MultiReader{},
		blobs:        map[string]string{},
		wants:        map[spec.Target][]*want{},
		targets:      map[string]map[reading][]spec.Target{},
		gone:         map[gone]bool{},
	}
}

func (m *memory) remember(target spec.Target, w *want) {
	m.wants[target] = append(m.wants[target], w)
	if m.targets[w.fragment.File] == nil {
		m.targets[w.fragment.File] = map[reading][]spec.Target{}
	}
	m.targets[w.fragment.File][w.reading] = append(m.targets[w.fragment.File][w.reading], target)
}

// forget drops all that a file wanted.
func (m *memory) forget(path string, dirty map[spec.Target]bool) {
	for by := range m.targets[path] {
		m.retract(path, by, dirty)
	}
	delete(m.targets, path)
}

// retract drops what a file wanted in one reading.
func (m *memory) retract(path string, by reading, dirty map[spec.Target]bool) {
	for _, target := range m.targets[path][by] {
		dirty[target] = true
		m.wants[target] = slices.DeleteFunc(m.wants[target], func(w *want) bool { return w.reading == by && w.fragment.File == path })
	}
	delete(m.targets[path], by)
}
