package compile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/bundle/source"
)

// Joint collects what many files together want of one integration.
type Joint struct {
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
func Combine(combine func(*Joint) error, roots ...*Root) Reader {
	return Reader{roots: roots, read: func(p *pass, integration Integration) error {
		if err := p.refreshTables(); err != nil {
			return err
		}
		j := p.joints[integration.Name]
		if j == nil || j.outdated(p) {
			if j != nil {
				j.retractAll(p)
			}
			j = newJoint(p, integration)
			err := combine(j)
			if err != nil || p.failure != nil {
				return cmp.Or(p.failure, err)
			}
			j.pass = nil // It outlives the pass, which refers to the whole bundle.
			p.joints[integration.Name] = j
		}
		for path, file := range j.broken {
			p.markBroken(file.root, path, file.err)
		}
		p.frozen[integration.Name] = j.frozen
		return nil
	}}
}

func newJoint(p *pass, integration Integration) *Joint {
	return &Joint{
		pass:      p,
		reading:   reading{integration: integration.Name},
		options:   integration.Options,
		resources: map[string]*string{},
		files:     map[string]bool{},
		broken:    map[string]brokenFile{},
	}
}

func (j *Joint) retractAll(p *pass) {
	for path := range j.files {
		p.retract(path, j.reading, p.dirty)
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

func (j *Joint) outdated(p *pass) bool {
	return slices.ContainsFunc(j.queries, func(query any) bool { return p.altered[query] }) ||
		slices.ContainsFunc(p.changes, func(c source.Change) bool {
			_, read := j.resources[c.Path]
			return c.Resource && read
		})
}

// All returns the files of a root that keep picks, or all if it is nil. Every call
// with one query must pick alike. A schema that lacks the root has no such files.
func All[T any](j *Joint, q *Query[T], keep func(*T) bool) []*T {
	p := j.pass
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
	return t.items(j)
}

func lacksRoot(err error) bool {
	isRoot := func(unknown source.Unknown) bool { return unknown.Type == "Query" && unknown.Field != "" }
	return slices.ContainsFunc(source.UnknownIn(err), isRoot)
}

// Some returns the files at the paths. In one pass, every call with one query
// must name the same.
func Some[T any](j *Joint, q *Query[T], paths []string) []*T {
	p := j.pass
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
	return t.items(j)
}

// Resource returns the text of a file below resources/, and whether there is one.
func (j *Joint) Resource(path string) (string, bool) {
	if _, read := j.resources[path]; !read && path != "" { // For no path, the server answers with every file.
		j.resources[path] = nil
		reply, err := queries.ResourceContent(j.pass.ctx, j.pass.client, path)
		switch {
		case err == nil && len(reply.Items) == 1:
			j.resources[path] = &reply.Items[0].Content
		case err != nil && fileErrors(err) == nil: // A missing file is an error in the list's one item.
			j.pass.failure = cmp.Or(j.pass.failure, err)
		}
	}
	return queries.Value(j.resources[path]), j.resources[path] != nil
}

// File returns the collector of what is wanted in a datafile's name. While any
// integration cannot read that file, its last good wants stand in.
func (j *Joint) File(path string) *File {
	j.files[path] = true
	return &File{Path: path, reading: j.reading, pass: j.pass}
}

// Context is that of the pass.
func (j *Joint) Context() context.Context { return j.pass.ctx }

// Settings returns the bundle's settings file.
func (j *Joint) Settings() Settings { return j.pass.settings }

// Option returns the value of one of the integration's options, or "".
func (j *Joint) Option(name string) string { return j.options[name] }

// HasCluster reports whether the bundle has a readable cluster of that name.
func (j *Joint) HasCluster(name string) bool { return j.pass.clusters[name].Cluster != nil }

// Disables reports whether a cluster's file switches an integration off.
func (j *Joint) Disables(cluster, integration string) bool {
	return slices.Contains(j.pass.clusters[cluster].disabled, integration)
}

// Break makes a file a broken one.
func (j *Joint) Break(root *Root, path string, err error) {
	j.broken[path] = brokenFile{root: root, err: fmt.Errorf("%s: %w", path, err)}
}

// Broken lists the files of a root that could not be read so far.
func (j *Joint) Broken(root *Root) (paths []string) {
	for path, file := range j.broken {
		if file.root == root {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Freeze has the integration go on wanting what it last wanted. It is for when a
// file that everything rests on is broken, and nothing must have been wanted yet.
func (j *Joint) Freeze() { j.frozen = true }
