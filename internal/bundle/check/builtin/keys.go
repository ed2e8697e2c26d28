package builtin

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"qfleet/internal/base/words"
	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
)

// checkKey examines a key that qfleet does not read, and returns those that it may stand for.
func (w *walk) checkKey(key string, value *bundle.Value, in *level) (meant []string) {
	if w.isFull() || in.shape.accepts(key) {
		return nil
	}
	if end := strings.IndexAny(key, ":.= "); end > 0 && (key[:end] == refKey || in.lacks(key[:end])) {
		w.unknownKey(key, []string{key[:end]}, fmt.Sprintf("did you mean %q, followed by a colon and a space?", key[:end]))
		return []string{key[:end]}
	}
	if in.outer != nil && len(in.shape.schemas) > 0 && isNearRef(key) {
		w.unknownKey(key, []string{refKey}, `did you mean "$ref"?`)
		return []string{refKey}
	}
	if meant = in.shape.keys.near(key, in.lacks); meant != nil {
		w.unknownKey(key, meant, fmt.Sprintf("did you mean %s? qfleet reads these here: %s", quoted(meant), in.shape.keys))
		return meant
	}
	if field := fieldFor(value, in); field != "" {
		w.unknownKey(key, []string{field}, fmt.Sprintf("its items are those of %q, which is absent", field))
		return []string{field}
	}
	if strings.ContainsFunc(key, isInvisible) {
		w.unknownKey(key, nil, "it has a no-break space or another invisible character")
	} else if hint, spoilt := misplaced(key, in); hint != "" {
		w.unknownKey(key, spoilt, hint)
	}
	return nil
}

// fieldFor returns the absent field that a list is of, going by the provider of its first item; or "".
func fieldFor(list *bundle.Value, in *level) string {
	if !list.Is(bundle.List) || len(list.Members) == 0 {
		return ""
	}
	for _, name := range in.shape.keys.names {
		family := in.shape.fields[name].shape
		if family == nil || !slices.Contains(closedFamilies, family.name) || !in.lacks(name) {
			continue
		}
		if kind := list.Members[0].Value.Get(family.by); kind != nil && family.members[kind.Text] != nil {
			return name
		}
	}
	return ""
}

func (w *walk) unknownKey(key string, meant []string, hint string) {
	message := fmt.Sprintf("unknown field %s; %s", words.Quote(key), hint)
	w.keyFault(diagnostic.Diagnostic{Code: diagnostic.UnknownField, Subject: key, Meant: meant, Message: message})
}

// isInvisible finds what a web page or a chat leaves in pasted text. YAML takes it for a letter.
func isInvisible(r rune) bool { return r != ' ' && unicode.In(r, unicode.Zs, unicode.Cf) }

func isNearRef(key string) bool {
	_, isNear := words.Edits(strings.ToLower(key), refKey, 1)
	return isNear || strings.EqualFold(key, "reference")
}

func quoted(names []string) string { return `"` + strings.Join(names, `" or "`) + `"` }

// misplaced says where a key belongs, if that is nearby and it is missing there. If that is
// inside a key beside it, spoilt has that key.
func misplaced(key string, in *level) (hint string, spoilt []string) {
	if slices.Contains(everydayKeys, key) {
		return "", nil
	}
	if kinds := otherKindsWith(key, in.shape); kinds != nil {
		return fmt.Sprintf("it is for the %s %s, not %q", in.shape.family.by, quoted(kinds), in.shape.kind), nil
	}
	for outer := in.outer; outer != nil; outer = outer.outer {
		if outer.lacks(key) {
			return "it belongs further out; is it indented too far?", nil
		}
	}
	for _, name := range in.shape.keys.names {
		inner := in.shape.fields[name].shape
		if inner != nil && inner.mayHave(key) && holdsOneLacking(key, in.get(name), inner) {
			return fmt.Sprintf("it belongs inside %q; is it indented too little?", name), []string{name}
		}
	}
	return "", nil
}

// holdsOneLacking reports whether v, or one of its items, is a mapping that could have the key.
func holdsOneLacking(key string, v *bundle.Value, s *shape) bool {
	if v.Is(bundle.List) {
		return slices.ContainsFunc(v.Members, func(item bundle.Member) bool { return holdsOneLacking(key, item.Value, s) })
	}
	if kind := v.Get(s.by); kind != nil && s.members[kind.Text] != nil {
		s = s.members[kind.Text]
	}
	return v != nil && !isRef(v) && s.fields[key] != nil && v.Get(key) == nil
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
		if slices.Contains(family.keys.near(m.Key, always), family.by) && !family.accepts(m.Key) {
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
	onlyName := in.outer != nil && in.shape.isFile
	for _, key := range in.shape.needed {
		if !has(key) && (key == "name" || !onlyName) {
			w.fault(diagnostic.MissingField, key, "the field %q is missing", key)
		}
	}
	for _, rule := range companions[in.shape.name] {
		if in.value.Get(rule.key) != nil && !slices.ContainsFunc(rule.oneOf, has) {
			message := fmt.Sprintf("%q does nothing without the field %s beside it", rule.key, quoted(rule.oneOf))
			w.add(diagnostic.Diagnostic{Severity: rule.severity, Code: diagnostic.MissingField, Subject: rule.oneOf[0], Message: message}, w.at)
		}
	}
}
