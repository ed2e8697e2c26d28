package bundle

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

// Amendment has the datafiles that are to be read otherwise than a bundle has them, by path.
type Amendment struct {
	// Listed are like any datafile.
	Listed map[string]*File
	// Unlisted are reached only by their paths, as in a $ref.
	Unlisted map[string]*File
	// Unreadable are left out, and a $ref to one is an error.
	Unreadable map[string]bool
}

// Amend returns a bundle with other datafiles. It keeps the SHA of b.
func (b *Bundle) Amend(a Amendment) *Bundle {
	if len(a.Listed)+len(a.Unlisted)+len(a.Unreadable) == 0 {
		return b
	}
	var added []*File
	for path, f := range a.Listed {
		if b.Datafiles.Get(path) == nil {
			added = append(added, f)
		}
	}
	slices.SortFunc(added, func(f, g *File) int { return cmp.Compare(f.Path, g.Path) })

	files := newFiles(len(b.Datafiles.all) + len(added))
	for _, f := range b.Datafiles.all {
		// The order of files is that of a role's users, so each takes its old place.
		for len(added) > 0 && added[0].Path < f.Path {
			files.add(added[0])
			added = added[1:]
		}
		if !a.Unreadable[f.Path] {
			files.add(cmp.Or(a.Listed[f.Path], f))
		}
	}
	for _, f := range added {
		files.add(f)
	}
	files.unlisted = a.Unlisted
	return &Bundle{
		SHA: b.SHA, Commit: b.Commit, Timestamp: b.Timestamp, Schema: b.Schema,
		Datafiles: files, Resources: b.Resources,
		texts: b.texts, unreadable: a.Unreadable,
	}
}

func newFiles(size int) Files {
	return Files{all: make([]*File, 0, size), byPath: make(map[string]*File, size), bySchema: map[string][]*File{}}
}

func (fs *Files) add(f *File) {
	f = &File{Path: f.Path, Schema: f.Schema, Raw: f.Raw, values: f.values, invalid: f.invalid, index: len(fs.all)}
	fs.all = append(fs.all, f)
	fs.byPath[f.Path] = f
	fs.bySchema[f.Schema] = append(fs.bySchema[f.Schema], f)
}

// Referred returns the datafile that a $ref to path leads to; nil if there is none.
func (b *Bundle) Referred(path string) (*File, error) {
	if b.unreadable[path] {
		return nil, fmt.Errorf("%s cannot be read", path)
	}
	return cmp.Or(b.Datafiles.Get(path), b.Datafiles.unlisted[path]), nil
}

// Detach returns a copy of f that does not keep its bundle in memory.
func (f *File) Detach() *File {
	return &File{Path: f.Path, Schema: f.Schema, Raw: bytes.Clone(f.Raw), values: f.values}
}

// Invalidate returns a copy of f that no back reference finds, and in which it is an
// error to read any of the top-level keys.
func (f *File) Invalidate(keys []string) *File {
	return &File{Path: f.Path, Schema: f.Schema, Raw: f.Raw, values: f.values, invalid: append([]string{}, keys...)}
}

// ParseDatafiles reads the member "data" of a bundle.json. It keeps text.
func ParseDatafiles(text []byte) ([]*File, error) {
	s := &scanner{text: text}
	files := scanFiles(s, "data", "$schema")
	return files.all, s.finish()
}
