package builtin

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
)

const refKey = "$ref"

func isRef(v *bundle.Value) bool {
	return v.Kind == bundle.Object && len(v.Members) == 1 && v.Members[0].Key == refKey
}

// mayRefer spares the decoding of a file without references. JSON may escape any letter.
func mayRefer(f *bundle.File) bool {
	return bytes.Contains(f.Raw, []byte(refKey)) || bytes.Contains(f.Raw, []byte(`\u00`))
}

// reference examines a mapping with a $ref, which stands for a mapping of shape s.
func (w *walk) reference(v *bundle.Value, s *shape) {
	for _, m := range v.Members {
		w.enterKey(m.Key)
		switch {
		case m.Key != refKey:
			message := fmt.Sprintf("%s stands beside $ref, which must be alone to be followed; is it indented rightly?", words.Quote(m.Key))
			w.keyFault(diagnostic.Diagnostic{Code: diagnostic.WrongType, Subject: m.Key, Message: message})
		case m.Value.Kind != bundle.String:
			w.wrongType(m.Value, "the path of a datafile")
		default:
			w.follow(m.Value.Text, s)
		}
		w.leave()
	}
}

// follow takes nil for a $ref that may lead to any kind of file.
func (w *walk) follow(path string, s *shape) {
	found, exists := w.others.SchemaOf(path)
	switch {
	case !exists:
		message := fmt.Sprintf("$ref %s does not exist below data/", words.Quote(path))
		w.keyFault(diagnostic.Diagnostic{Code: diagnostic.DanglingRef, Subject: path, Message: message})
	case s != nil && !w.fits(found, s):
		message := fmt.Sprintf("$ref %s has the $schema %s, %s", words.Quote(path), words.Quote(found), wantedSchemas(s))
		w.keyFault(diagnostic.Diagnostic{Code: diagnostic.WrongRef, Subject: path, Message: message})
	}
}

// fits also allows a site a kind of file of its own, for what is usually written in place.
func (w *walk) fits(schema string, s *shape) bool {
	if len(s.schemas) == 0 {
		return w.model.files[schema] == nil
	}
	return slices.Contains(s.schemas, schema)
}

func wantedSchemas(s *shape) string {
	if len(s.schemas) == 0 {
		return "which does not fit here"
	}
	return "but must have " + strings.Join(s.schemas, " or ")
}

// freeForm looks for dangling references in a value of no known shape.
func (w *walk) freeForm(v *bundle.Value) {
	if w.onlyRefs {
		return
	}
	for i, m := range v.Members {
		if v.Kind == bundle.List {
			w.enterItem(i)
		} else {
			w.enterKey(m.Key)
		}
		if m.Key == refKey {
			w.freeRef(m.Value)
		} else {
			w.freeForm(m.Value)
		}
		w.leave()
	}
}

// freeRef examines the value of a key $ref that stands where qfleet reads no reference.
func (w *walk) freeRef(v *bundle.Value) {
	if v.Kind == bundle.String && !w.onlyRefs {
		w.follow(v.Text, nil)
	}
	w.freeForm(v)
}
