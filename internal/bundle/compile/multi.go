package compile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/bundle/source"
)

// MultiReader reads many datafiles at once, and collects what they want of one integration.
type MultiReader struct {
	pass    *pass
	reading reading
	options map[string]string

	// What it has read, and what it found.
	queries   []any
	resources map[string]*string
	files     map[string]bool
	broken    map[string]brokenFile
	frozen    bool
}

// Combine makes a reader for work in which files refer to each other by name, so
// that none can be read alone. A later pass calls combine again only if something
// that it read has changed. An integration can have one such reader.
func Combine(combine func(*MultiReader) error, roots ...*Root) Reader {
	return Reader{roots: roots, read: func(p *pass, integration Integration) error {
		if err := p.refreshTables(); err != nil {
			return err
		}
		m := p.multiReaders[integration.Name]
		if m == nil || m.outdated(p) {
			if m != nil {
				m.retractAll(p)
			}
			m = newMultiReader(p, integration)
			err := combine(m)
			if err != nil || p.failure != nil {
				return cmp.Or(p.failure, err)
			}
			m.pass = nil // It outlives the pass, which refers to the whole bundle.
			p.multiReaders[integration.Name] = m
		}
		for path, file := range m.broken {
			p.markBroken(path, file)
		}
		p.frozen[integration.Name] = m.frozen
		return nil
	}}
}

func newMultiReader(p *pass, integration Integration) *MultiReader {
	return &MultiReader{
		pass:      p,
		reading:   reading{integration: integration.Name},
		options:   integration.Options,
		resources: map[string]*string{},
		files:     map[string]bool{},
		broken:    map[string]brokenFile{},
	}
}

func (m *MultiReader) retractAll(p *pass) {
	for path := range m.files {
		p.retract(path, m.reading, p.dirty)
	}
}

func (p *pass) refreshTables() (err error) {
	if p.altered != nil {
		return nil
	}
	p.altered = map[any]bool{}
	for query, t := range p.tables {
		if p.altered[query], err = t.refresh(p); err != nil {
			return err
		}
	}
	return nil
}

func (m *MultiReader) outdated(p *pass) bool {
	return slices.ContainsFunc(m.queries, func(query any) bool { return p.altered[query] }) ||
		slices.ContainsFunc(p.changes, func(c source.Change) bool {
			_, read := m.resources[c.Path]
			return c.Resource && read
		})
}

// All returns the files of a root that keep picks, or all if it is nil. Every call
// with one query must pick alike. A schema that lacks the root has no such files.
func All[T any](m *MultiReader, q *Query[T], keep func(*T) bool) []*T {
	p := m.pass
	t, known := p.tables[q].(*table[T])
	if !known {
		if keep == nil {
			keep = func(*T) bool { return true }
		}
		t = &table[T]{query: q, keep: keep}
		err := t.readAll(p)
		if lacksRoot(err) {
			delete(p.reads, q)
			return nil
		}
		p.failure = cmp.Or(p.failure, err)
		p.tables[q] = t
	}
	return t.items(m)
}

func lacksRoot(err error) bool {
	isRoot := func(unknown source.Unknown) bool { return unknown.Type == "Query" && unknown.Field != "" }
	return slices.ContainsFunc(source.UnknownIn(err), isRoot)
}

// Some returns the files at the paths. In one pass, every call with one query
// must name the same.
func Some[T any](m *MultiReader, q *Query[T], paths []string) []*T {
	p := m.pass
	t, known := p.tables[q].(*table[T])
	if !known {
		t = &table[T]{query: q}
		p.tables[q] = t
	}
	rows := make(map[string]row[T], len(paths))
	var missing []string
	for _, path := range paths {
		if r, known := t.rows[path]; known {
			rows[path] = r
		} else {
			missing = append(missing, path)
		}
	}
	t.rows = rows
	if _, err := t.read(p, missing); err != nil {
		p.failure = cmp.Or(p.failure, err)
	}
	return t.items(m)
}

// Resource returns the text of a file below resources/, and whether there is one.
func (m *MultiReader) Resource(path string) (string, bool) {
	if _, read := m.resources[path]; !read && path != "" { // For no path, the server answers with every file.
		m.resources[path] = nil
		reply, err := queries.ResourceContent(m.pass.ctx, m.pass.client, path)
		switch {
		case err == nil && len(reply.Items) == 1:
			m.resources[path] = &reply.Items[0].Content
		case err != nil && fileErrors(err) == nil: // A missing file is an error in the list's one item.
			m.pass.failure = cmp.Or(m.pass.failure, err)
		}
	}
	return queries.Value(m.resources[path]), m.resources[path] != nil
}

// File returns the collector of what is wanted in a datafile's name. While any
// integration cannot read that file, its last good wants stand in.
func (m *MultiReader) File(path string) *File {
	m.files[path] = true
	return &File{Path: path, reading: m.reading, pass: m.pass}
}

// Context is that of the pass.
func (m *MultiReader) Context() context.Context { return m.pass.ctx }

// Settings returns the bundle's settings file.
func (m *MultiReader) Settings() Settings { return m.pass.settings }

// Option returns the value of one of the integration's options, or "".
func (m *MultiReader) Option(name string) string { return m.options[name] }

// HasCluster reports whether the bundle has a readable cluster of that name.
func (m *MultiReader) HasCluster(name string) bool { return m.pass.clusters[name].Cluster != nil }

// Disables reports whether a cluster's file switches an integration off.
func (m *MultiReader) Disables(cluster, integration string) bool {
	return slices.Contains(m.pass.clusters[cluster].disabled, integration)
}

// Break makes a file a broken one.
func (m *MultiReader) Break(root *Root, path string, err error) {
	m.broken[path] = brokenFile{root: root, err: fmt.Errorf("%s: %w", path, err), combined: true}
}

// Broken lists the files of a root that could not be read so far.
func (m *MultiReader) Broken(root *Root) (paths []string) {
	for path, file := range m.broken {
		if file.root == root {
			paths = append(paths, path)
		}
	}
	for _, s := range m.pass.files.Suspects() {
		if s.LeftOut && m.pass.schemaOf(s) == root.schema {
			paths = append(paths, s.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Freeze has the integration go on wanting what it last wanted. It is for when a
// file that everything rests on is broken, and nothing must have been wanted yet.
func (m *MultiReader) Freeze() { m.frozen = true }
