package compile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"qfleet/internal/base/words"
	"qfleet/internal/core/spec"
)

// File collects what one datafile wants of one integration.
type File struct {
	Path string

	reading
	pass     *pass
	blobs    []string
	instance string
	// keeps has what Keeps has named for the next fragment.
	keeps []string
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
	if !f.pass.canReadCluster(name) || slices.Contains(c.disabled, f.integration) {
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
		r := readSetOf(p, q)
		var err error
		if found, err = q.all(p.ctx, recording{p.client, r}, p.client, nil); err != nil {
			p.failure = err
			return nil, err
		}
		found.index = map[string]*T{}
		for i := range found.items {
			found.index[q.path(&found.items[i])] = &found.items[i]
		}
		p.lookups[q] = found
		r.lookedUp = true
	}
	if item := found.index[path]; item != nil {
		return item, nil
	}
	return nil, cmp.Or(found.broken[path], fmt.Errorf("%s is not a file of the kind that is referred to", path))
}

// Want gives the integration a step on the target, and hands it data, which may not be nil.
func (f *File) Want(target spec.Target, data any) error { return f.WantCritical(target, data, nil) }

// WantCritical is Want for data that declares stateful resources, such as a database. If a
// later bundle no longer names one, that counts as a critical deletion before any worker starts.
func (f *File) WantCritical(target spec.Target, data any, critical []string) error {
	return f.add(target, spec.Piece{Keeps: critical}, data)
}

// WantIn is Want for objects in a namespace. When a later bundle has LeaveAlone
// in its place, the step reports what stays behind in the scope.
func (f *File) WantIn(target spec.Target, scope spec.Scope, data any) error {
	return f.add(target, spec.Piece{Scope: &scope}, data)
}

// Instance returns a collector whose wants go to one of the integration's independent steps.
func (f *File) Instance(name string) *File {
	clone := *f
	clone.instance = name
	return &clone
}

// WantAcross is Want for a cross-cluster target.
func (f *File) WantAcross(target spec.Target, span spec.Span, data any) error {
	return f.WantCriticalAcross(target, span, data, nil)
}

// WantCriticalAcross is WantCritical for a cross-cluster target.
func (f *File) WantCriticalAcross(target spec.Target, span spec.Span, data any, critical []string) error {
	return f.add(target, spec.Piece{Span: &span, Keeps: critical}, data)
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

func (f *File) add(target spec.Target, fragment spec.Piece, data any) (err error) {
	if data == nil && fragment.Scope == nil {
		return fmt.Errorf("qfleet has a bug: %s wants %s with no data", f.integration, target)
	}
	if err := checkLength(target); err != nil {
		return err
	}
	if data != nil {
		if fragment.Data, err = json.Marshal(data); err != nil {
			return err
		}
	}
	slices.Sort(f.blobs)
	fragment.File = f.Path
	fragment.Instance = f.instance
	fragment.Blobs = slices.Compact(f.blobs)
	f.blobs = nil
	fragment.Keeps = slices.Concat(f.keeps, fragment.Keeps)
	f.keeps = nil
	f.pass.dirty[target] = true
	f.pass.remember(target, &want{reading: f.reading, fragment: fragment})
	return nil
}

// A target's name is in NATS subjects, where a byte may take three and a line has 4 KiB.
const longestName = 512

func checkLength(target spec.Target) error {
	if length := len(target.Cluster) + len(target.Name); length > longestName {
		return fmt.Errorf("the name %s is too long: it has %d bytes, and the limit is %d", words.Shorten(target.String(), 80), length, longestName)
	}
	return nil
}
