// Package compile turns a bundle into specs. Integrations say what one datafile
// wants; this package runs their queries, isolates broken files, and puts the
// fragments together.
package compile

import (
	"fmt"
	"maps"
	"slices"

	"qfleet/internal/base/panics"
)

// A content larger than this is stored once, and not in each spec that uses it.
const largestInline = 4 << 10

// Reader is the part of an integration that reads datafiles.
type Reader struct {
	roots []*Root
	read  func(*pass, Integration) error
}

// Read makes a reader that calls read for each file that the query can read.
// An error or a panic in read makes the file a broken one.
func Read[T any](q *Query[T], read func(*File, *T) error) Reader {
	return Reader{roots: []*Root{q.root}, read: func(p *pass, integration Integration) error {
		found, err := readStale(p, q)
		if err != nil {
			return err
		}
		by := reading{integration: integration.Name, reads: readSetOf(p, q)}
		for path, err := range found.broken {
			p.markBroken(path, brokenFile{root: q.root, err: err})
		}
		for i := range found.items {
			f := &File{pass: p, reading: by, Path: q.path(&found.items[i])}
			p.retract(f.Path, by, p.dirty)
			if err := panics.Catch(func() error { return read(f, &found.items[i]) }); err != nil {
				p.markBroken(f.Path, brokenFile{root: q.root, err: fmt.Errorf("%s: %w", f.Path, err)})
			}
		}
		return p.failure
	}}
}

func readSetOf[T any](p *pass, q *Query[T]) *readSet {
	if p.reads[q] == nil {
		p.reads[q] = &readSet{root: q.root}
		if q.resources != nil {
			p.reads[q].users = map[string][]string{}
		}
	}
	return p.reads[q]
}

// readStale reads the files that are stale for the query: in a full pass, all.
func readStale[T any](p *pass, q *Query[T]) (found *answer[T], err error) {
	if found, ok := p.answers[q].(*answer[T]); ok {
		return found, nil
	}
	r := readSetOf(p, q)
	if s, known := p.stale[r]; known && !s.whole {
		// A resource's users include files that have gone since.
		paths := slices.Sorted(maps.Keys(s.paths))
		paths = slices.DeleteFunc(paths, func(path string) bool { return p.isGone(q.root, path) || p.isSkipped(path) })
		found = &answer[T]{broken: map[string]error{}}
		err = q.narrow(p.ctx, recording{p.client, r}, paths, found)
	} else {
		found, err = q.all(p.ctx, recording{p.client, r}, p.client, p.isSkipped)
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
