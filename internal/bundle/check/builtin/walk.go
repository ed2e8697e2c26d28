package builtin

import (
	"fmt"
	"slices"

	"qfleet/internal/base/words"
	"qfleet/internal/bundle"
	"qfleet/internal/bundle/check"
	"qfleet/internal/core/diagnostic"
)

// walk is the examination of one datafile.
type walk struct {
	*Rules
	others check.Others
	at     diagnostic.Path
	found  []diagnostic.Diagnostic
	// local counts the errors found that do not depend on other files, and other the rest.
	local, other int
}

// level is a mapping that the walk is in.
type level struct {
	value *bundle.Value
	shape *shape
	// outer is nil at the top of the file.
	outer *level
	// written has the members that are fields of the shape, once get was called.
	written map[string]*bundle.Value
}

// get returns the value of one of the shape's fields, or nil. Unlike Value.Get it may be
// called for each member of a huge mapping.
func (l *level) get(key string) *bundle.Value {
	if l.written == nil {
		l.written = map[string]*bundle.Value{}
		for _, m := range l.value.Members {
			if l.shape.fields[m.Key] != nil {
				l.written[m.Key] = m.Value
			}
		}
	}
	return l.written[key]
}

// lacks reports whether the mapping could have the key, and has not.
func (l *level) lacks(key string) bool { return l.shape.fields[key] != nil && l.get(key) == nil }

func (w *walk) enterKey(key string) { w.at = append(w.at, diagnostic.Step{Key: key}) }
func (w *walk) enterItem(i int)     { w.at = append(w.at, diagnostic.Step{Index: i, InList: true}) }
func (w *walk) leave()              { w.at = w.at[:len(w.at)-1] }

// isFull reports whether no more faults of the file itself are wanted.
func (w *walk) isFull() bool { return w.onlyRefs || w.local > diagnostic.MostPerFile }

// add notes a fault at the walk's place. Its message starts with the path of what holds it, or
// of the value itself.
func (w *walk) add(d diagnostic.Diagnostic, holder diagnostic.Path) {
	if d.Severity == "" {
		d.Severity = diagnostic.Error
	}
	switch isLocal := d.IsError() && !d.Code.SpansFiles(); {
	case isLocal && !w.isFull():
		w.local++
	case !isLocal && w.other < check.MostKept && (d.IsError() || !w.onlyRefs):
		w.other++
	default:
		return
	}
	if len(holder) > 0 {
		d.Message = words.Shorten(holder.String(), 300) + ": " + d.Message
	}
	d.At = slices.Clone(w.at)
	w.found = append(w.found, d)
}

// fault notes an error in the value at the walk's place.
func (w *walk) fault(code diagnostic.Code, subject, format string, args ...any) {
	w.add(diagnostic.Diagnostic{Code: code, Subject: subject, Message: fmt.Sprintf(format, args...)}, w.at)
}

// keyFault notes an error in the key at the walk's place.
func (w *walk) keyFault(d diagnostic.Diagnostic) { w.add(d, w.at[:len(w.at)-1]) }

// file returns what it has examined.
func (w *walk) file(f *bundle.File) *bundle.Value {
	content := f.Value()
	isSlip := !w.onlyRefs && w.checkSchema(f.Schema, content)
	if s := w.model.files[f.Schema]; s != nil && !isSlip {
		w.mapping(content, s, nil)
	} else {
		w.freeForm(content)
	}
	return content
}

func (w *walk) mapping(v *bundle.Value, s *shape, outer *level) {
	if s.members != nil {
		if s = w.memberOf(v, s); s == nil {
			w.freeForm(v)
			return
		}
	}
	here := &level{value: v, shape: s, outer: outer}
	var meant []string
	for _, m := range v.Members {
		w.enterKey(m.Key)
		switch f := s.fields[m.Key]; {
		case f != nil:
			w.field(m.Value, f, here)
		case m.Key == refKey:
			w.freeRef(m.Value)
		default:
			meant = append(meant, w.checkKey(m.Key, m.Value, here)...)
			w.freeForm(m.Value)
		}
		w.leave()
	}
	switch {
	case slices.Contains(meant, refKey):
	case outer != nil && s.isFile && !standsForFile(here):
		w.fault(diagnostic.WrongType, "", "must be a reference, {$ref: PATH}, but is a mapping without $ref")
	default:
		w.checkNeeded(here, meant)
	}
}

// standsForFile reports whether a mapping that is written in place of a reference is read as a file would be.
func standsForFile(l *level) bool {
	isRead := func(m bundle.Member) bool { return l.shape.fields[m.Key] != nil }
	return !slices.Contains(onlyReferred, l.shape.name) && slices.ContainsFunc(l.value.Members, isRead)
}

// memberOf returns the member of an interface that v is; nil if that is unknown.
func (w *walk) memberOf(v *bundle.Value, family *shape) *shape {
	kind := v.Get(family.by)
	if kind == nil {
		w.lacksKind(v, family)
		return nil
	}
	w.enterKey(family.by)
	defer w.leave()
	if kind.Kind != bundle.String {
		w.wrongType(kind, "text")
		return nil
	}
	member, known := family.members[kind.Text]
	if !known {
		w.unknownValueOr(kind.Text, family.kinds, " (if your site's schema has it, pass that with --schema)")
	}
	return member
}

func (w *walk) field(v *bundle.Value, f *field, holder *level) {
	switch {
	case !f.IsList:
		w.item(v, f, holder)
	case v.Kind == bundle.List:
		w.list(v, f, holder)
	case isRef(v):
		w.fault(diagnostic.WrongType, "", `must be a list; start each item with "- "`)
		w.item(v, f, holder)
	default:
		w.wrongType(v, "a list")
		w.freeForm(v)
	}
}

func (w *walk) list(v *bundle.Value, f *field, holder *level) {
	refs, before := 0, w.local
	for i, item := range v.Members {
		if isRef(item.Value) {
			refs++
		}
		w.enterItem(i)
		w.item(item.Value, f, holder)
		w.leave()
	}
	if refs > 0 && refs < len(v.Members) && w.local == before {
		w.fault(diagnostic.WrongType, refKey, "either all items must be a $ref, or none: in a mixed list no $ref is followed")
	}
}

// item examines a field's value, or one item of it.
func (w *walk) item(v *bundle.Value, f *field, holder *level) {
	switch {
	case f.shape == nil:
		w.scalar(v, f)
	case v.Get(refKey) != nil:
		w.reference(v, f.shape)
	case v.Kind == bundle.Object:
		w.mapping(v, f.shape, holder)
	default:
		w.notAMapping(v, f.shape)
		w.freeForm(v)
	}
}
