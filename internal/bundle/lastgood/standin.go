package lastgood

import (
	"bytes"
	"regexp"
	"slices"

	"qfleet/internal/bundle"
)

const roleSchema = "/access/role-1.yml"

// standIn is a last good version that is in force. It is handed on from bundle to
// bundle, so that a file which stays invalid costs next to nothing.
type standIn struct {
	file *bundle.File
	// refs has the paths that it refers to.
	refs []string
}

// kept returns the last good version of a file, which must have one.
func (a *admission) kept(path string) *standIn {
	s := a.last.standIns[path]
	if s == nil {
		file := a.last.version(path).Detach()
		s = &standIn{file: file, refs: appendRefs(nil, file.Value())}
	}
	a.next.standIns[path] = s
	a.next.inherit(path, a.last.tolerance)
	return s
}

func (a *admission) standIn(path string) { a.amendment.Listed[path] = a.kept(path).file }

// keepReferred brings back the files that stand-ins refer to, and that the bundle has
// removed or made into another kind.
func (a *admission) keepReferred() {
	var queue []string
	for _, s := range a.next.standIns {
		queue = append(queue, s.refs...)
	}
	for i := 0; i < len(queue); i++ {
		path := queue[i]
		old, written := a.last.version(path), a.written(path)
		isThere := written != nil && old != nil && written.Schema == old.Schema
		if old == nil || isThere || a.next.standIns[path] != nil {
			continue
		}
		s := a.kept(path)
		queue = append(queue, s.refs...)
		// Access is found from the role's side. Any other file that was removed wants nothing more.
		if written != nil || old.Schema == roleSchema {
			a.amendment.Listed[path] = s.file
		} else {
			a.next.removed[path] = s.file
		}
	}
}

func appendRefs(refs []string, v *bundle.Value) []string {
	if v == nil {
		return refs
	}
	if ref := v.Get("$ref"); ref.Is(bundle.String) {
		refs = append(refs, ref.Text)
	}
	for _, member := range v.Members {
		refs = appendRefs(refs, member.Value)
	}
	return refs
}

// pathInText finds the paths of resources and secrets, also in a file that does not parse.
var pathInText = regexp.MustCompile(`[^\s"',:\[\]{}\\]*/[^\s"',:\[\]{}\\]+`)

// PathsIn returns the words of a text that look like paths.
func PathsIn(text []byte) []string {
	paths := pathInText.FindAllString(string(text), -1)
	slices.Sort(paths)
	return slices.Compact(paths)
}

// newPaths returns the paths that an invalid file names, and its stand-in does not.
func (a *admission) newPaths(path string) []string {
	old, text := a.next.standIns[path].file.Raw, a.bundle.Text(path)
	if written := a.written(path); written != nil {
		text = written.Raw
	}
	if bytes.Equal(old, text) {
		return nil
	}
	had := PathsIn(old)
	return slices.DeleteFunc(PathsIn(text), func(path string) bool {
		_, found := slices.BinarySearch(had, path)
		return found
	})
}
