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
	reads   map[any]*reads
	lookups map[any]any
	tables  map[any]refresher
	// joints is keyed by integration.
	joints map[string]*Joint
	blobs  map[string]string
	wants  map[spec.Target][]*want
	// targets has, by file, those of which it wants something.
	targets map[string]map[visit][]spec.Target
	gone    map[gone]bool
}

// gone is a datafile that has been removed since the last full pass.
type gone struct{ schema, path string }

// visit is one integration's use of one query.
type visit struct {
	integration string
	reads       *reads
}

type want struct {
	visit
	piece spec.Piece
}

func newMemory() *memory {
	return &memory{
		began: time.Now(), reads: map[any]*reads{}, lookups: map[any]any{}, blobs: map[string]string{},
		wants: map[spec.Target][]*want{}, targets: map[string]map[visit][]spec.Target{}, gone: map[gone]bool{},
		tables: map[any]refresher{}, joints: map[string]*Joint{},
	}
}

func (m *memory) remember(target spec.Target, w *want) {
	m.wants[target] = append(m.wants[target], w)
	if m.targets[w.piece.File] == nil {
		m.targets[w.piece.File] = map[visit][]spec.Target{}
	}
	m.targets[w.piece.File][w.visit] = append(m.targets[w.piece.File][w.visit], target)
}

// forget drops all that a file wanted.
func (m *memory) forget(path string, dirty map[spec.Target]bool) {
	for v := range m.targets[path] {
		m.retract(path, v, dirty)
	}
	delete(m.targets, path)
}

// retract drops what a file wanted in one visit.
func (m *memory) retract(path string, v visit, dirty map[spec.Target]bool) {
	for _, target := range m.targets[path][v] {
		dirty[target] = true
		m.wants[target] = slices.DeleteFunc(m.wants[target], func(w *want) bool { return w.visit == v && w.piece.File == path })
	}
	delete(m.targets[path], v)
}
