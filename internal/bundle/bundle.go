// Package bundle holds one commit of app-interface in memory, read from a
// bundle.json or from a checkout.
//
// Loading is one pass that checks the JSON and notes where each file is. A file
// is decoded when something first looks into it.
package bundle

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"slices"
	"sync"
	"weak"

	"qfleet/internal/bundle/schema"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
)

// Bundle is immutable, and safe for concurrent use.
type Bundle struct {
	// SHA is the SHA-256 of the bundle's JSON, as qontract-server names it.
	SHA string
	// Commit and Timestamp (Unix seconds) are as written, or empty.
	Commit, Timestamp string

	Schema    *schema.Schema
	Datafiles Files
	Resources Files
	// JSONSchemas is the member "schemas" of a bundle.json, as written; nil if it has none.
	JSONSchemas []byte
	// Diagnostics has what was found in reading the files of a checkout, in order of file.
	Diagnostics []diagnostic.Diagnostic

	text []byte
	// texts has a checkout's datafiles as they were saved, by name.
	texts map[string][]byte
	// leftOutSum covers the files of a checkout that are not in the bundle; empty if none.
	leftOutSum string
	// unreadable is that of an Amendment.
	unreadable map[string]bool

	backRefs sync.Map // schema.Synthetic -> func() (backRefs, error)
}

// ID is the SHA, unless files of a checkout are left out. It then covers those too.
func (b *Bundle) ID() string {
	if b.leftOutSum == "" {
		return b.SHA
	}
	return sumOf([]byte(b.SHA + b.leftOutSum))
}

// Text returns the datafile at path as it was saved, also if it is left out of the
// bundle. It is nil for a bundle.json.
func (b *Bundle) Text(path string) []byte { return b.texts[DataDir+path] }

// Files are the datafiles or the resources of a bundle. The slices that its
// methods return are in bundle order, and must not be changed.
type Files struct {
	all      []*File
	byPath   map[string]*File
	bySchema map[string][]*File
	// unlisted is that of an Amendment.
	unlisted map[string]*File
}

// All returns every file.
func (fs *Files) All() []*File { return fs.all }

// Get returns the file at path, or nil.
func (fs *Files) Get(path string) *File { return fs.byPath[path] }

// OfSchema returns the files with that $schema.
func (fs *Files) OfSchema(schema string) []*File { return fs.bySchema[schema] }

// Select returns the files with that $schema that are at one of the paths, unlisted ones too.
func (fs *Files) Select(schema string, paths []string) []*File {
	var found []*File
	for _, path := range paths {
		if f := cmp.Or(fs.byPath[path], fs.unlisted[path]); f != nil && f.Schema == schema {
			found = append(found, f)
		}
	}
	slices.SortFunc(found, func(a, b *File) int { return cmp.Or(cmp.Compare(a.index, b.index), cmp.Compare(a.Path, b.Path)) })
	return slices.Compact(found)
}

// Different yields both sides of each file whose JSON is not the same. The side
// that lacks the file is nil.
func Different(base, head *Files) iter.Seq2[*File, *File] {
	return func(yield func(before, after *File) bool) {
		kept := 0
		for i, before := range base.all {
			var after *File
			if i < len(head.all) && head.all[i].Path == before.Path {
				after = head.all[i] // Far quicker than the map.
			} else {
				after = head.byPath[before.Path]
			}
			if after != nil {
				kept++
			}
			differs := after == nil || !bytes.Equal(before.Raw, after.Raw)
			if differs && !yield(before, after) {
				return
			}
		}
		if kept == len(head.all) {
			return
		}
		for _, after := range head.all {
			if base.byPath[after.Path] == nil && !yield(nil, after) {
				return
			}
		}
	}
}

// File is a datafile or a resource.
type File struct {
	Path   string
	Schema string // $schema; empty for most resources
	Raw    []byte // the file's JSON, a slice of the bundle

	index, values int
	// invalid is nil unless Invalidate made the file.
	invalid []string
	mu      sync.Mutex
	// value is weak because a decoded file is four times its text, and most are read once.
	value weak.Pointer[Value]
}

// Value returns the file decoded, with Path as its member "path".
func (f *File) Value() *Value {
	f.mu.Lock()
	defer f.mu.Unlock()
	if v := f.value.Value(); v != nil {
		return v
	}
	v := decode(f.Raw, f.values)
	v.Text = f.Path
	for _, key := range f.invalid {
		v.set(key, Value{Kind: Invalid})
	}
	v.set("path", Value{Kind: String, Text: f.Path})
	f.value = weak.Make(v)
	return v
}

var byteOrderMark = []byte("\ufeff")

// Parse indexes a bundle.json. It keeps text, which must not change afterwards.
// An error is one line that starts with "name:line:column:".
func Parse(name string, text []byte) (*Bundle, error) {
	s := &scanner{text: bytes.TrimPrefix(text, byteOrderMark)}
	sum := make(chan [sha256.Size]byte, 1)
	go func() { sum <- sha256.Sum256(text) }()

	b := &Bundle{text: text}
	s.members("bundle", func(key []byte) {
		switch string(key) {
		case "data":
			b.Datafiles = scanFiles(s, "data", "$schema")
		case "resources":
			b.Resources = scanFiles(s, "resources", "path", "content", "sha256sum")
		case "graphql":
			b.Schema = scanSchema(s)
		case "schemas":
			b.JSONSchemas = s.value()
		case "git_commit":
			b.Commit = string(s.scalar())
		case "git_commit_timestamp":
			b.Timestamp = string(s.scalar())
		default:
			s.value()
		}
	})
	switch {
	case b.Datafiles.byPath == nil:
		s.fail(0, `not a bundle: it has no "data"`)
	case b.Resources.byPath == nil:
		s.fail(0, `not a bundle: it has no "resources"`)
	case b.Schema == nil:
		s.fail(0, `not a bundle: it has no "graphql"`)
	}
	hash := <-sum
	// The encoding comes second, as a truncated text may end inside a character.
	if err := s.finish(); err != nil && !py.IsUTF16(text) {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	if err := py.CheckUTF8(s.text); err != nil {
		return nil, py.InFile(name, err)
	}
	b.SHA = hex.EncodeToString(hash[:])
	return b, nil
}

func scanSchema(s *scanner) *schema.Schema {
	text := s.value()
	if s.problem != "" {
		return nil
	}
	confs, err := schema.Parse(string(text))
	if err != nil {
		s.fail(s.pos-len(text), "graphql: %v", err)
	}
	return confs
}

// scanFiles indexes a section of files, each of which must have text under the required keys.
func scanFiles(s *scanner, section string, required ...string) Files {
	fs := Files{byPath: map[string]*File{}, bySchema: map[string][]*File{}}
	s.members(section, func(path []byte) {
		f := scanFile(s, string(path), required)
		if earlier := fs.byPath[f.Path]; earlier != nil {
			f.index = earlier.index
			fs.all[f.index] = f
		} else {
			f.index = len(fs.all)
			fs.all = append(fs.all, f)
		}
		fs.byPath[f.Path] = f
	})
	for _, f := range fs.all {
		fs.bySchema[f.Schema] = append(fs.bySchema[f.Schema], f)
	}
	return fs
}

func scanFile(s *scanner, path string, required []string) *File {
	f := &File{Path: path}
	s.peek()
	start, before, present := s.pos, s.values, 0
	s.members(path, func(key []byte) {
		isText := s.peek() == '"'
		if isText && string(key) == "$schema" {
			f.Schema = string(s.scalar())
		} else {
			s.value()
		}
		for i, name := range required {
			if isText && name == string(key) {
				present |= 1 << i
			}
		}
	})
	for i, name := range required {
		if present&(1<<i) == 0 {
			s.fail(start, "%q has no %s", path, name)
		}
	}
	f.Raw, f.values = s.text[start:s.pos:s.pos], s.values-before
	return f
}
