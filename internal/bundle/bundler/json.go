package bundler

import (
	"slices"

	"qfleet/internal/bundle"
	"qfleet/internal/compat/py"
)

// appendJSON spells v as Python does, without spaces. Numbers and the order of keys stay as they are.
func appendJSON(out []byte, v *bundle.Value) []byte {
	switch v.Kind {
	case bundle.Null:
		return append(out, "null"...)
	case bundle.String:
		return appendString(out, v.Text)
	case bundle.List:
		return append(appendMembers(append(out, '['), v), ']')
	case bundle.Object:
		return append(appendMembers(append(out, '{'), v), '}')
	}
	return append(out, v.Text...)
}

func appendMembers(out []byte, v *bundle.Value) []byte {
	for i, m := range v.Members {
		if i > 0 {
			out = append(out, ',')
		}
		if v.Kind == bundle.Object {
			out = append(appendString(out, m.Key), ':')
		}
		out = appendJSON(out, m.Value)
	}
	return out
}

func appendString(out []byte, s string) []byte {
	quoted, _ := py.MarshalJSON(s) // Every string has a spelling.
	return append(out, quoted...)
}

func text(s string) *bundle.Value { return &bundle.Value{Kind: bundle.String, Text: s} }

// textMapping takes keys, in order, and their values in turn.
func textMapping(keysAndValues ...string) *bundle.Value {
	v := &bundle.Value{Kind: bundle.Object}
	for pair := range slices.Chunk(keysAndValues, 2) {
		v.Members = append(v.Members, bundle.Member{Key: pair[0], Value: text(pair[1])})
	}
	return v
}

// set gives a mapping a member, and keeps its keys sorted.
func set(mapping *bundle.Value, key string, value *bundle.Value) {
	if old := mapping.Get(key); old != nil {
		*old = *value
		return
	}
	at := slices.IndexFunc(mapping.Members, func(m bundle.Member) bool { return m.Key > key })
	if at < 0 {
		at = len(mapping.Members)
	}
	// The members of a file's values share one array.
	mapping.Members = slices.Insert(slices.Clip(mapping.Members), at, bundle.Member{Key: key, Value: value})
}

// decode returns a file's own copy of its content.
func decode(json []byte) *bundle.Value {
	v, _ := bundle.Decode(json) // The bundle has been parsed.
	return v
}
