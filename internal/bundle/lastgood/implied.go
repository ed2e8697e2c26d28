package lastgood

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
)

// These errors are no fault of a file by itself. They show only beside its last good version.

// hiddenFiles returns an error for each good datafile that has gone because its name, or its
// directory, is now one that is skipped. Commenting a file out is meant; that is a slip.
func (a *admission) hiddenFiles(diagnostics []diagnostic.Diagnostic) (errs []diagnostic.Diagnostic) {
	skipped := map[string]diagnostic.Diagnostic{}
	for _, d := range diagnostics {
		name, isDatafile := PathOf(d)
		if isDatafile && d.Code == diagnostic.Skipped && a.bundle.Text(name) == nil {
			skipped[bundle.Stem(name)] = d
		}
	}
	if len(skipped) == 0 {
		return nil
	}
	for _, old := range a.last.versions() {
		if a.written(old.Path) != nil || a.bundle.Text(old.Path) != nil {
			continue
		}
		for name := old.Path; len(name) > 1 && strings.HasPrefix(name, "/"); name = path.Dir(name) {
			if why, found := skipped[bundle.Stem(name)]; found {
				errs = append(errs, impliedError(old.Path, diagnostic.Unreadable, fmt.Sprintf("it has gone, as %s is %s", why.File, why.Message)))
				break
			}
		}
	}
	return errs
}

// rejectDependents has the last good version stand in for each changed file that refers to a
// suspect of which nothing can be used. As written it could not be compiled, and a role would
// then keep all of its members.
func (a *admission) rejectDependents() {
	unusable := map[string]bool{}
	for path, s := range a.next.suspects {
		if s.LeftOut || slices.Contains(s.Keys, "name") || slices.Contains(s.Keys, "cluster") {
			unusable[path] = true
		}
	}
	if len(unusable) == 0 {
		return
	}
	for _, written := range a.bundle.Datafiles.All() {
		old := a.last.version(written.Path)
		if old == nil || a.next.standIns[written.Path] != nil || bytes.Equal(old.Raw, written.Raw) {
			continue
		}
		refs := appendRefs(nil, written.Value())
		if i := slices.IndexFunc(refs, func(ref string) bool { return unusable[ref] }); i >= 0 {
			why := fmt.Sprintf("it refers to %s, which is invalid and has no good version", refs[i])
			a.reject(written.Path, []diagnostic.Diagnostic{impliedError(written.Path, diagnostic.DanglingRef, why)})
		}
	}
}

func impliedError(path string, code diagnostic.Code, message string) diagnostic.Diagnostic {
	return diagnostic.Diagnostic{File: bundle.DataDir + path, Severity: diagnostic.Error, Code: code, Message: message}
}
