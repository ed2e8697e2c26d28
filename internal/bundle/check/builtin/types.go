package builtin

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
)

// scalar examines a value of a field that has no shape. A value of another type passes if
// the executor surely reads it as it was meant.
func (w *walk) scalar(v *bundle.Value, f *field) {
	switch {
	case f.Type == "json" && isRef(v):
		w.reference(v, nil)
		return
	case w.onlyRefs:
	case f.Type == "string":
		w.text(v, f)
	case f.Type == "json":
		w.json(v, f)
	case f.Type == "boolean" && !isBoolean(v):
		w.wrongType(v, "true or false, without quotes")
	case f.Type == "int" && !isWhole(v):
		w.wrongType(v, "a whole number of 32 bits")
	case f.Type == "float" && math.IsNaN(numberOf(v)):
		w.wrongType(v, "a number")
	}
	w.freeForm(v)
}

func (w *walk) text(v *bundle.Value, f *field) {
	switch {
	case v.Kind == bundle.String && f.text != nil:
		f.text(w, v.Text)
	case v.Kind == bundle.String:
	case v.Kind == bundle.Number && slices.Contains(amounts, f.Name):
	default:
		w.notText(v)
	}
}

func (w *walk) notText(v *bundle.Value) {
	if v.Kind == bundle.Number || v.Kind == bundle.Boolean {
		// YAML has already made 1.1 of 1.10, 8 of 010 and false of no.
		w.fault(diagnostic.WrongType, "", "must be text, but is read as %s; put it in quotes", kindOf(v))
		return
	}
	w.wrongType(v, "text")
}

func (w *walk) json(v *bundle.Value, f *field) {
	if v.Kind != bundle.Object {
		w.wrongType(v, "a mapping")
		return
	}
	if !f.hasOnlyText {
		return
	}
	for _, m := range v.Members {
		if m.Value.Kind != bundle.String {
			w.enterKey(m.Key)
			w.notText(m.Value)
			w.leave()
		}
	}
}

func isBoolean(v *bundle.Value) bool {
	return v.Kind == bundle.Boolean || (v.Kind == bundle.Number && (v.Text == "0" || v.Text == "1"))
}

func isWhole(v *bundle.Value) bool {
	n := numberOf(v)
	return n == math.Trunc(n) && math.MinInt32 <= n && n <= math.MaxInt32
}

// numberOf also reads a number in quotes. It is NaN for anything else.
func numberOf(v *bundle.Value) float64 {
	n, err := strconv.ParseFloat(v.Text, 64)
	if err != nil || math.IsInf(n, 0) || strings.Contains(v.Text, "_") {
		return math.NaN()
	}
	return n
}

func (w *walk) notAMapping(v *bundle.Value, s *shape) {
	isPath := v.Kind == bundle.String && strings.HasPrefix(v.Text, "/")
	switch {
	case len(s.schemas) > 0 && isPath:
		w.fault(diagnostic.WrongType, "", "must be a reference, but is text; write {$ref: %s}", words.Shorten(v.Text, 200))
	case s.isFile:
		w.wrongType(v, "a reference, {$ref: PATH}")
	case len(s.schemas) > 0:
		w.wrongType(v, "a mapping or a reference")
	default:
		w.wrongType(v, "a mapping")
	}
}

// wrongType never quotes the value, which may be secret.
func (w *walk) wrongType(v *bundle.Value, wanted string) {
	if v.Kind == bundle.Null {
		w.fault(diagnostic.WrongType, "", "has no value; give it %s, or leave it out", wanted)
		return
	}
	w.fault(diagnostic.WrongType, "", "must be %s, but is %s", wanted, kindOf(v))
}

func kindOf(v *bundle.Value) string {
	if v.Kind == bundle.Object {
		return "a mapping"
	}
	return v.Kind.String()
}
