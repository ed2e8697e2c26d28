package lastgood

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
)

// Suspect is an invalid datafile of which no good version is known. Others may read
// its sound fields, but what it wants itself can only be guessed.
type Suspect struct {
	Path string
	// Keys are the top-level keys that must not be read.
	Keys []string
	// LeftOut says that not even its kind is certain.
	LeftOut bool
	// Text is all that is known of a file that is left out. It may be empty.
	Text []byte
	// BadRefs says that some file that it refers to is not the one that is meant.
	BadRefs bool
	// RepeatsName says that another file has its unique name.
	RepeatsName bool
	// Unproven says that it is taken as it is. See Unrecorded.
	Unproven bool
}

func (s Suspect) equal(other Suspect) bool {
	sameFlags := s.LeftOut == other.LeftOut && s.BadRefs == other.BadRefs && s.RepeatsName == other.RepeatsName
	return sameFlags && slices.Equal(s.Keys, other.Keys) && bytes.Equal(s.Text, other.Text)
}

// Suspects returns the files whose wants are not known, in order of path.
func (f *Files) Suspects() []Suspect {
	all := slices.Collect(maps.Values(f.suspects))
	for path := range f.unproven {
		if _, listed := f.suspects[path]; !listed {
			all = append(all, Suspect{Path: path, BadRefs: true, Unproven: true})
		}
	}
	slices.SortFunc(all, func(a, b Suspect) int { return cmp.Compare(a.Path, b.Path) })
	return all
}

func (a *admission) suspect(path string, errs []diagnostic.Diagnostic) {
	s := Suspect{
		Path:        path,
		BadRefs:     hasCode(errs, diagnostic.DanglingRef, diagnostic.WrongRef),
		RepeatsName: hasCode(errs, diagnostic.DuplicateName),
	}
	switch written := a.written(path); {
	case a.bundle == nil:
	case written == nil || hasCode(errs, diagnostic.UnknownSchema):
		s.LeftOut = true
		s.Text = a.bundle.Text(path)
		a.amendment.Unreadable[path] = true
	default:
		s.Keys = a.faultyKeys(written, errs)
		a.amendment.Listed[path] = written.Invalidate(s.Keys)
	}
	a.next.suspects[path] = s
}

func hasCode(errs []diagnostic.Diagnostic, codes ...diagnostic.Code) bool {
	return slices.ContainsFunc(errs, func(d diagnostic.Diagnostic) bool { return slices.Contains(codes, d.Code) })
}

// faultyKeys returns the top-level keys whose values may not be what is meant.
func (a *admission) faultyKeys(f *bundle.File, errs []diagnostic.Diagnostic) (keys []string) {
	for _, d := range errs {
		isUnknownKey := d.Code == diagnostic.UnknownField && len(d.At) == 1
		switch {
		case d.Code == diagnostic.DuplicateName, d.Code == diagnostic.MissingResource:
			// The value itself is sound.
		case isUnknownKey && len(d.Meant) > 0:
			keys = append(keys, d.Meant...)
		case len(d.At) == 0 && d.Code == diagnostic.MissingField:
			keys = append(keys, d.Subject)
		case isUnknownKey, len(d.At) == 0:
			keys = append(keys, a.absentKeys(f)...)
		default:
			keys = append(keys, d.At[0].Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// absentKeys are those that a key which is near no other may stand for.
func (a *admission) absentKeys(f *bundle.File) (keys []string) {
	t := a.bundle.Schema.DatafileType(f.Schema)
	if t == nil {
		return nil
	}
	top := f.Value()
	for _, field := range t.Fields {
		if top.Get(field.Name) == nil {
			keys = append(keys, field.Name)
		}
	}
	return keys
}
