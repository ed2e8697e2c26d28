// Package estate turns a bundle into specs. Integrations say what one datafile
// wants; this package runs their queries, isolates broken files, and puts the
// pieces together.
package estate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/Khan/genqlient/graphql"

	"qfleet/internal/source"
	"qfleet/internal/spec"
)

// A content larger than this is stored once, and not in each spec that uses it.
const largestInline = 4 << 10

// Reader is the part of an integration that reads datafiles.
type Reader struct {
	roots []*Root
	read  func(*pass, Integration) error
}

// Read makes a reader that calls read for each file that the query can read.
// An error from read makes the file a broken one.
func Read[T any](q *Query[T], read func(*File, *T) error) Reader {
	return Reader{roots: []*Root{q.root}, read: func(p *pass, integration Integration) error {
		found, err := ask(p, q)
		if err != nil {
			return err
		}
		v := visit{integration: integration.Name, reads: readsOf(p, q)}
		for path, err := range found.broken {
			p.breaks(q.root, path, err)
		}
		for i := range found.items {
			f := &File{pass: p, visit: v, Path: q.path(&found.items[i])}
			p.retract(f.Path, v, p.dirty)
			if err := read(f, &found.items[i]); err != nil {
				p.breaks(q.root, f.Path, fmt.Errorf("%s: %w", f.Path, err))
			}
		}
		return p.failure
	}}
}

// pass is one reading of one bundle.
type pass struct {
	ctx      context.Context
	snapshot *source.Snapshot
	client   graphql.Client
	settings Settings
	*memory
	// stale is nil in a full pass.
	stale   map[*reads]stale
	changes []source.Change
	// altered has the queries whose tables differ from the last pass's. It is nil
	// until they have been brought up to date.
	altered map[any]bool
	// frozen has the integrations that go on wanting what they wanted.
	frozen map[string]bool
	// answers is keyed by query, so that integrations can share one.
	answers map[any]any
	// failure ends the pass. Unlike a broken file, it is not the bundle's fault.
	failure error

	// dirty has the targets whose wants were dropped or added.
	dirty  map[spec.Target]bool
	broken map[string]brokenFile
}

type brokenFile struct {
	root *Root
	err  error
}

func (p *pass) breaks(root *Root, path string, err error) {
	if _, known := p.broken[path]; !known {
		p.broken[path] = brokenFile{root: root, err: err}
	}
}

func readsOf[T any](p *pass, q *Query[T]) *reads {
	if p.reads[q] == nil {
		p.reads[q] = &reads{root: q.root}
		if q.resources != nil {
			p.reads[q].users = map[string][]string{}
		}
	}
	return p.reads[q]
}

// ask reads the files that are stale for the query: in a full pass, all.
func ask[T any](p *pass, q *Query[T]) (found *answer[T], err error) {
	if found, ok := p.answers[q].(*answer[T]); ok {
		return found, nil
	}
	r := readsOf(p, q)
	if s, known := p.stale[r]; known && !s.whole {
		// A resource's users include files that have gone since.
		paths := slices.DeleteFunc(slices.Sorted(maps.Keys(s.paths)), func(path string) bool { return p.gone[gone{q.root.schema, path}] })
		found = &answer[T]{broken: map[string]error{}}
		err = q.narrow(p.ctx, watched{p.client, r}, paths, found)
	} else {
		found, err = q.all(p.ctx, watched{p.client, r}, p.client)
	}
	if err != nil {
		return nil, err
	}
	p.answers[q] = found
	for i := range found.items {
		if q.resources != nil {
			r.uses(q.path(&found.items[i]), q.resources(&found.items[i]))
		}
	}
	return found, nil
}

// File collects what one datafile wants of one integration.
type File struct {
	Path string

	visit
	pass     *pass
	blobs    []string
	instance string
	keeps    []string
}

// Settings returns the bundle's settings file.
func (f *File) Settings() Settings { return f.pass.settings }

// Written is source.Snapshot.Written.
func (f *File) Written(datafile, list string, index int, field string) string {
	return f.pass.snapshot.Written(datafile, list, index, field)
}

// Content prepares a text for use in the data of the next Want.
func (f *File) Content(text string) spec.Content {
	if len(text) <= largestInline {
		return spec.Content{Text: text}
	}
	sum := spec.Sum([]byte(text))
	f.pass.blobs[sum] = text
	f.blobs = append(f.blobs, sum)
	return spec.Content{Blob: sum}
}

// Cluster returns the cluster of that name, or nil if its file is broken or it
// disables the integration.
func (f *File) Cluster(name string) *spec.Cluster {
	c := f.pass.clusters[name]
	if _, broken := f.pass.broken[c.file()]; broken || slices.Contains(c.disabled, f.integration) {
		return nil
	}
	return c.Cluster
}

// Lookup returns what another query reads of the file at path. Its errors break
// no file, so this is for fields that matter only to some.
func Lookup[T any](f *File, q *Query[T], path string) (*T, error) {
	p := f.pass
	found, ok := p.lookups[q].(*answer[T])
	if !ok {
		r := readsOf(p, q)
		var err error
		if found, err = q.all(p.ctx, watched{p.client, r}, p.client); err != nil {
			p.failure = err
			return nil, err
		}
		found.index = map[string]*T{}
		for i := range found.items {
			found.index[q.path(&found.items[i])] = &found.items[i]
		}
		p.lookups[q], r.lookedUp = found, true
	}
	if item := found.index[path]; item != nil {
		return item, nil
	}
	return nil, cmp.Or(found.broken[path], fmt.Errorf("%s is not a file of the kind that is referred to", path))
}

// Want gives the integration a step on the target, and hands it data.
func (f *File) Want(target spec.Target, data any) error {
	return f.add(target, spec.Piece{}, data)
}

// WantIn is Want for objects in a namespace. When a later bundle has LeaveAlone
// in its place, the step reports what stays behind in the scope.
func (f *File) WantIn(target spec.Target, scope spec.Scope, data any) error {
	return f.add(target, spec.Piece{Scope: &scope}, data)
}

// Keeps names a thing that holds data or capacity, and that the next Want keeps in
// being. A later bundle whose piece lacks the name is taken to delete it.
func (f *File) Keeps(name string) { f.keeps = append(f.keeps, name) }

// Instance returns a collector whose wants go to one of the integration's independent steps.
func (f *File) Instance(name string) *File {
	clone := *f
	clone.instance = name
	return &clone
}

// WantAcross is Want for a target that belongs to no cluster.
func (f *File) WantAcross(target spec.Target, span spec.Span, data any) error {
	return f.add(target, spec.Piece{Span: &span}, data)
}

// Join hands data to the integration's step on the target, if some file wants one.
func (f *File) Join(target spec.Target, data any) error {
	return f.add(target, spec.Piece{Joins: true}, data)
}

// LeaveAlone says that the file still declares the namespace, but wants nothing
// of the integration. If the scope has types, they are searched for objects
// left behind even where no earlier bundle is known.
func (f *File) LeaveAlone(target spec.Target, scope spec.Scope) error {
	return f.add(target, spec.Piece{Scope: &scope}, nil)
}

func (f *File) add(target spec.Target, piece spec.Piece, data any) (err error) {
	if data != nil {
		if piece.Data, err = json.Marshal(data); err != nil {
			return err
		}
	}
	slices.Sort(f.blobs)
	piece.File, piece.Instance, piece.Blobs, f.blobs = f.Path, f.instance, slices.Compact(f.blobs), nil
	piece.Keeps, f.keeps = f.keeps, nil
	f.pass.dirty[target] = true
	f.pass.remember(target, want{visit: f.visit, piece: piece})
	return nil
}
