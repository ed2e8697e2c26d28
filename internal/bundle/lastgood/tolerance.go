package lastgood

import (
	"bytes"
	"maps"
	"slices"

	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/core/spec"
)

// tolerance has the faults that were in force before any check looked for them. They are
// only warnings, so that an upgrade, or a stricter schema, freezes nothing.
type tolerance struct {
	// tolerated has the sums of their keys, by path.
	tolerated map[string][]string
	// unproven has the files whose tolerated faults may be new. See Unrecorded.
	unproven map[string]bool
	// unrecorded says that any fault may have been in force.
	unrecorded bool
}

func newTolerance() tolerance {
	return tolerance{tolerated: map[string][]string{}, unproven: map[string]bool{}}
}

// Unrecorded stands for a bundle that was accepted unchecked, and whose files were not kept.
// The faults of the next one may be old or new. Their files are taken as they are, but are
// unproven: nothing that they might want may be deleted, unless Confirm is called.
func Unrecorded() *Files { return &Files{tolerance: tolerance{unrecorded: true}} }

// IsUnrecorded reports whether Unrecorded returned f.
func (f *Files) IsUnrecorded() bool { return f != nil && f.unrecorded }

// HasUnproven reports whether Confirm has anything to decide.
func (f *Files) HasUnproven() bool { return len(f.unproven) > 0 }

// Confirm takes the faults of the unproven files for old ones, but for those of the doubted files.
func (f *Files) Confirm(doubted map[string]bool) {
	maps.DeleteFunc(f.unproven, func(path string, _ bool) bool { return !doubted[path] })
}

// inherit goes with a last good version, whose faults stay tolerated.
func (t tolerance) inherit(path string, last tolerance) {
	if keys := last.tolerated[path]; keys != nil {
		t.tolerated[path] = keys
	}
	if last.unproven[path] {
		t.unproven[path] = true
	}
}

// excuses reports whether an error is only a warning, and notes one that is tolerated.
func (a *admission) excuses(path string, d diagnostic.Diagnostic) bool {
	key := spec.Sum([]byte(d.Key()))[:16]
	switch {
	case d.Code == diagnostic.Unreadable:
		return false
	case a.last.unrecorded:
		a.next.unproven[path] = true
	case slices.Contains(a.last.tolerated[path], key):
		if a.last.unproven[path] {
			a.next.unproven[path] = true
		}
	case d.Code == diagnostic.DuplicateName:
		return hadName(a.last.version(path), a.written(path), d.At)
	case d.Code.SpansFiles() || !a.isUnchanged(path):
		return false
	}
	if !slices.Contains(a.next.tolerated[path], key) {
		a.next.tolerated[path] = append(a.next.tolerated[path], key)
	}
	return true
}

func (a *admission) isUnchanged(path string) bool {
	old, written := a.last.version(path), a.written(path)
	return old != nil && written != nil && bytes.Equal(old.Raw, written.Raw)
}

// hadName reports whether the file had its name first, so that the fault is the newcomer's.
// A namespace's name is unique only on its cluster.
func hadName(old, written *bundle.File, name diagnostic.Path) bool {
	isInList := slices.ContainsFunc(name, func(step diagnostic.Step) bool { return step.InList })
	if old == nil || written == nil || isInList { // An item repeats one of its own file.
		return false
	}
	before, after := old.Value(), written.Value()
	return sameValue(valueAt(before, name), valueAt(after, name)) && sameValue(before.Get("cluster"), after.Get("cluster"))
}

func valueAt(v *bundle.Value, at diagnostic.Path) *bundle.Value {
	for _, step := range at {
		v = v.Get(step.Key)
	}
	return v
}

func sameValue(a, b *bundle.Value) bool {
	if a == nil || b == nil {
		return a == b
	}
	return bytes.Equal(a.AppendJSON(nil), b.AppendJSON(nil))
}
