package builtin

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
)

// checkKey examines a key that qfleet does not read, and returns those that it may stand for.
func (w *walk) checkKey(key string, in *level) (meant []string) {
	if w.isFull() || in.shape.accepts(key) {
		return nil
	}
	isAbsent := func(key string) bool { return in.value.Get(key) == nil }
	if in.outer != nil && len(in.shape.schemas) > 0 && isNearRef(key) {
		w.unknownKey(key, []string{refKey}, `did you mean "$ref"?`)
		return []string{refKey}
	}
	if meant = in.shape.keys.near(key, isAbsent); meant != nil {
		w.unknownKey(key, meant, fmt.Sprintf("did you mean %s? qfleet reads these here: %s", quoted(meant), in.shape.keys))
		return meant
	}
	if hint := misplaced(key, in); hint != "" {
		w.unknownKey(key, []string{key}, hint)
	}
	return nil
}

func (w *walk) unknownKey(key string, meant []string, hint string) {
	message := fmt.Sprintf("unknown field %s; %s", words.Quote(key), hint)
	w.keyFault(diagnostic.Diagnostic{Code: diagnostic.UnknownField, Subject: key, Meant: meant, Message: message})
}

func isNearRef(key string) bool {
	_, isNear := words.Edits(strings.ToLower(key), refKey, 1)
	return isNear || strings.EqualFold(key, "reference")
}

func quoted(names []string) string { return `"` + strings.Join(names, `" or "`) + `"` }

// misplaced says where a key belongs, if that is nearby and it is missing there.
func misplaced(key string, in *level) (hint string) {
	if slices.Contains(everydayKeys, key) {
		return ""
	}
	if kinds := otherKindsWith(key, in.shape); kinds != nil {
		return fmt.Sprintf("it is for the %s %s, not %q", in.shape.family.by, quoted(kinds), in.shape.kind)
	}
	for outer := in.outer; outer != nil; outer = outer.outer {
		if outer.lacks(key) {
			return "it belongs further out; is it indented too far?"
		}
	}
	for _, m := range in.value.Members {
		if f := in.shape.fields[m.Key]; f != nil && f.shape != nil && holdsOneLacking(key, m.Value, f.shape) {
			return fmt.Sprintf("it belongs inside %q; is it indented too little?", m.Key)
		}
	}
	return ""
}

func (l *level) lacks(key string) bool { return l.shape.fields[key] != nil && l.value.Get(key) == nil }

// holdsOneLacking reports whether v, or one of its items, is a mapping that could have the key.
func holdsOneLacking(key string, v *bundle.Value, s *shape) bool {
	if v.Kind == bundle.List {
		return slices.ContainsFunc(v.Members, func(item bundle.Member) bool { return holdsOneLacking(key, item.Value, s) })
	}
	if kind := v.Get(s.by); s.members != nil && kind != nil && s.members[kind.Text] != nil {
		s = s.members[kind.Text]
	}
	return !isRef(v) && (&level{value: v, shape: s}).lacks(key)
}

// otherKindsWith returns the other members of a closed family that have the key.
func otherKindsWith(key string, s *shape) (kinds []string) {
	if s.family == nil || !slices.Contains(closedFamilies, s.family.name) {
		return nil
	}
	for _, kind := range slices.Sorted(maps.Keys(s.family.members)) {
		if member := s.family.members[kind]; member != nil && member.fields[key] != nil {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// lacksKind reports a mapping without the key that picks a member of its interface.
func (w *walk) lacksKind(v *bundle.Value, family *shape) {
	for _, m := range v.Members {
		if slices.Contains(family.keys.near(m.Key, nil), family.by) && !family.accepts(m.Key) {
			w.enterKey(m.Key)
			w.unknownKey(m.Key, []string{family.by}, fmt.Sprintf("did you mean %q?", family.by))
			w.leave()
			return
		}
	}
	w.fault(diagnostic.MissingField, family.by, "the field %q is missing; it is one of: %s", family.by, family.kinds)
}

// checkNeeded passes over the keys that a misspelt one was meant to be.
func (w *walk) checkNeeded(in *level, meant []string) {
	has := func(key string) bool { return in.value.Get(key) != nil || slices.Contains(meant, key) }
	// Of a file's content that is written in another file, most readers want only the name.
	onlyName := in.outer != nil && len(in.shape.schemas) > 0 && undeclaredFiles[in.shape.name] == ""
	for _, key := range in.shape.needed {
		if !has(key) && (key == "name" || !onlyName) {
			w.fault(diagnostic.MissingField, key, "the field %q is missing", key)
		}
	}
	for _, rule := range companions[in.shape.name] {
		if in.value.Get(rule.key) != nil && !slices.ContainsFunc(rule.oneOf, has) {
			w.fault(diagnostic.MissingField, rule.oneOf[0], "%q needs the field %s beside it", rule.key, quoted(rule.oneOf))
		}
	}
}
