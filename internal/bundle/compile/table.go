package compile

import (
	"maps"
	"reflect"
	"slices"
)

// table is a query's answer, kept from pass to pass.
type table[T any] struct {
	query *Query[T]
	rows  map[string]row[T]
	// keep picks the items of a table of the whole root. A table without it has
	// only the files that were asked for.
	keep func(*T) bool
}

// row is an item, or why its file cannot be read.
type row[T any] struct {
	item    *T
	problem error
}

type refresher interface {
	refresh(p *pass) (altered bool, err error)
}

// refresh reads again what the pass's changes may have touched.
func (t *table[T]) refresh(p *pass) (altered bool, err error) {
	s := p.stale[readSetOf(p, t.query)]
	if t.keep != nil && s.whole {
		before := t.rows
		err = t.readAll(p)
		return !reflect.DeepEqual(before, t.rows), err
	}
	var paths []string
	for path := range t.rows {
		switch {
		case p.isGone(t.query.root, path):
			delete(t.rows, path)
			altered = true
		case s.whole || s.paths[path]:
			paths = append(paths, path)
		}
	}
	for path := range s.paths {
		if _, known := t.rows[path]; t.keep != nil && !known && !p.isGone(t.query.root, path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	differs, err := t.read(p, paths)
	return altered || differs, err
}

func (t *table[T]) readAll(p *pass) error {
	found, err := t.query.all(p.ctx, recording{p.client, readSetOf(p, t.query)}, p.client, nil)
	t.rows = map[string]row[T]{}
	if err == nil {
		t.take(found)
	}
	return err
}

func (t *table[T]) read(p *pass, paths []string) (altered bool, err error) {
	found := &answer[T]{broken: map[string]error{}}
	if err := t.query.narrow(p.ctx, recording{p.client, readSetOf(p, t.query)}, paths, found); err != nil {
		return false, err
	}
	return t.take(found), nil
}

func (t *table[T]) take(found *answer[T]) (altered bool) {
	put := func(path string, r row[T]) {
		altered = altered || !reflect.DeepEqual(t.rows[path], r)
		if r.item == nil && r.problem == nil {
			delete(t.rows, path)
		} else {
			t.rows[path] = r
		}
	}
	for path, err := range found.broken {
		put(path, row[T]{problem: err})
	}
	for _, item := range found.items {
		if t.keep == nil || t.keep(&item) {
			put(t.query.path(&item), row[T]{item: &item})
		} else {
			put(t.query.path(&item), row[T]{})
		}
	}
	return altered
}

// items returns the sound items in order of path, and reports the other files.
func (t *table[T]) items(m *MultiReader) (items []*T) {
	m.queries = append(m.queries, t.query)
	for _, path := range slices.Sorted(maps.Keys(t.rows)) {
		if r := t.rows[path]; r.item != nil {
			items = append(items, r.item)
		} else {
			m.broken[path] = brokenFile{root: t.query.root, err: r.problem, combined: true}
		}
	}
	return items
}
