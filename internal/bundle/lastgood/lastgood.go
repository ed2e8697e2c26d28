// Package lastgood decides which version of each datafile is in force: the bundle's own
// or, while that is invalid, the last good one.
package lastgood

import (
	"maps"
	"slices"
	"strings"

	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
)

// Files are the datafiles in force after one bundle. A nil *Files has had no bundle.
type Files struct {
	// Bundle has them. It is nil for a qontract-server, which gives no files.
	Bundle *bundle.Bundle
	// Invalid has the datafiles that are not taken as they are.
	Invalid []Invalid
	// Warnings has the faults that make no datafile invalid.
	Warnings []diagnostic.Diagnostic

	standIns map[string]*standIn
	// removed has the files that only stand-ins still refer to, but for roles.
	removed map[string]*bundle.File
	// suspects has the invalid files that have no stand-in.
	suspects map[string]Suspect
	tolerance
}

// Invalid is a datafile with errors.
type Invalid struct {
	Path   string
	Errors []diagnostic.Diagnostic
	// StandsIn says that its last good version is in force.
	StandsIn bool
	// Keys are the top-level keys that the errors spoil, if it has a stand-in and parses.
	Keys []string
	// NewPaths has the paths, as of resources and secrets, that the file names and that version does not.
	NewPaths []string
	// KeptAccess describes what that version grants, and the file as written does not.
	KeptAccess []string
}

// Admit returns what is in force once b has followed last. The diagnostics are those of b,
// which is nil for a qontract-server.
func Admit(b *bundle.Bundle, diagnostics []diagnostic.Diagnostic, last *Files) *Files {
	if last == nil {
		last = &Files{}
	}
	a := &admission{
		bundle: b, last: last,
		next:      &Files{standIns: map[string]*standIn{}, removed: map[string]*bundle.File{}, suspects: map[string]Suspect{}, tolerance: newTolerance()},
		amendment: bundle.Amendment{Listed: map[string]*bundle.File{}, Unreadable: map[string]bool{}},
	}
	errs := a.sort(slices.Concat(diagnostics, a.hiddenFiles(diagnostics)))
	for _, path := range slices.Sorted(maps.Keys(errs)) {
		a.reject(path, errs[path])
	}
	if b == nil {
		return a.next
	}
	a.rejectDependents()
	a.keepReferred()
	a.amendment.Unlisted = a.next.removed
	a.next.Bundle = b.Amend(a.amendment)
	a.nameKeptAccess()
	return a.next
}

// admission is the work of one Admit.
type admission struct {
	bundle     *bundle.Bundle
	last, next *Files
	amendment  bundle.Amendment
}

// sort files the warnings, and returns the errors by datafile.
func (a *admission) sort(diagnostics []diagnostic.Diagnostic) map[string][]diagnostic.Diagnostic {
	errs := map[string][]diagnostic.Diagnostic{}
	for _, d := range diagnostics {
		path, isDatafile := PathOf(d)
		if isDatafile && d.IsError() && !a.excuses(path, d) {
			errs[path] = append(errs[path], d)
			continue
		}
		d.Severity = diagnostic.Warning
		a.next.Warnings = append(a.next.Warnings, d)
	}
	return errs
}

// PathOf returns the path in a bundle of the datafile that d is about, if it is about one.
func PathOf(d diagnostic.Diagnostic) (path string, isDatafile bool) {
	path, isDatafile = strings.CutPrefix(d.File, bundle.DataDir)
	return path, isDatafile && strings.HasPrefix(path, "/")
}

func (a *admission) reject(path string, errs []diagnostic.Diagnostic) {
	invalid := Invalid{Path: path, Errors: errs}
	switch {
	case a.last.version(path) != nil:
		invalid.StandsIn = true
		a.standIn(path)
		invalid.NewPaths = a.newPaths(path)
		if written := a.written(path); written != nil {
			invalid.Keys = a.faultyKeys(written, errs)
		}
	case !onlyLacksResources(errs):
		a.suspect(path, errs)
	}
	a.next.Invalid = append(a.next.Invalid, invalid)
}

// onlyLacksResources is harmless in a file as it is: the step that needs one fails, and so deletes nothing.
func onlyLacksResources(errs []diagnostic.Diagnostic) bool {
	return !slices.ContainsFunc(errs, func(d diagnostic.Diagnostic) bool { return d.Code != diagnostic.MissingResource })
}

// written returns the datafile as the bundle has it, or nil.
func (a *admission) written(path string) *bundle.File {
	if a.bundle == nil {
		return nil
	}
	return a.bundle.Datafiles.Get(path)
}

// version returns the last good version of a datafile, or nil.
func (f *Files) version(path string) *bundle.File {
	if _, isSuspect := f.suspects[path]; isSuspect || f.Bundle == nil {
		return nil
	}
	if file := f.Bundle.Datafiles.Get(path); file != nil {
		return file
	}
	return f.removed[path]
}

// versions returns every last good version.
func (f *Files) versions() []*bundle.File {
	if f.Bundle == nil {
		return nil
	}
	all := slices.AppendSeq(slices.Clone(f.Bundle.Datafiles.All()), maps.Values(f.removed))
	return slices.DeleteFunc(all, func(file *bundle.File) bool {
		_, isSuspect := f.suspects[file.Path]
		return isSuspect
	})
}

// Comparable reports whether all that differs between the two shows in their bundles' files.
func (f *Files) Comparable(other *Files) bool {
	return maps.Equal(f.removed, other.removed) && maps.EqualFunc(f.suspects, other.suspects, Suspect.equal)
}
