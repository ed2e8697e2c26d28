package lastgood

import (
	"fmt"
	"strings"

	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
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

// hiddenFiles returns an error for each good datafile that has gone because its name, or its
// directory, is now one that is skipped. Commenting a file out is meant; that is a slip.
func (a *admission) hiddenFiles(diagnostics []diagnostic.Diagnostic) (errs []diagnostic.Diagnostic) {
	skipped := map[string]diagnostic.Diagnostic{}
	for _, d := range diagnostics {
		path, isDatafile := PathOf(d)
		if isDatafile && d.Code == diagnostic.Skipped && a.bundle.Text(path) == nil {
			skipped[strings.ToLower(path)] = d
		}
	}
	if len(skipped) == 0 {
		return nil
	}
	for _, old := range a.last.versions() {
		if a.written(old.Path) != nil || a.bundle.Text(old.Path) != nil {
			continue
		}
		for name := strings.ToLower(old.Path); strings.Contains(name, "/"); name = name[:strings.LastIndex(name, "/")] {
			if why, found := skipped[name]; found {
				errs = append(errs, diagnostic.Diagnostic{
					File: bundle.DataDir + old.Path, Severity: diagnostic.Error, Code: diagnostic.Unreadable,
					Message: fmt.Sprintf("it has gone, as %s is %s", why.File, why.Message),
				})
				break
			}
		}
	}
	return errs
}
