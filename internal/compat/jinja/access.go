package jinja

import (
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"
)

// getAttr is v.name: an attribute, or failing that an item. Written says that
// name is in the template's source, and so may be quoted.
func (r *Run) getAttr(v any, name string, written bool) any {
	mustBeDefined(v)
	if found, ok := r.attribute(v, name); ok {
		return found
	}
	if d, ok := v.(*Dict); ok {
		if found, ok := r.Get(d, name); ok {
			return found
		}
	}
	return r.lacks(v, name, written)
}

// getItem is v[key]: an item, or failing that an attribute.
func (r *Run) getItem(v, key any, written bool) any {
	if found, ok := r.Index(v, key); ok {
		return found
	}
	if name, ok := AsString(key); ok {
		if found, ok := r.attribute(v, name); ok {
			return found
		}
	}
	return r.lacks(v, key, written)
}

func (r *Run) lacks(v, key any, written bool) *undefined {
	u := &undefined{strict: r.env.Strict, owner: TypeName(v), key: key, hidden: r.concealed && !written}
	if r.trial != nil {
		u.dict, _ = v.(*Dict)
	}
	return u
}

// Index is Python's v[key], and false where that raises.
func (r *Run) Index(v, key any) (any, bool) {
	mustBeDefined(v)
	checkTransparent(v)
	switch v := v.(type) {
	case *Dict:
		if !r.hashable(key) {
			return nil, false
		}
		return r.Get(v, key)
	case *Func:
		if v == globals["dict"] {
			panic(unimplemented("subscripting 'dict'"))
		}
	}
	i, ok := asIndex(key)
	n, sized := r.size(v)
	if i < 0 {
		i += n
	}
	if !ok || !sized || i < 0 || i >= n {
		return nil, false
	}
	if items, ok := sequence(v); ok {
		return items[i], true
	}
	if s, ok := AsString(v); ok {
		return markupIf(isMarkup(v), substring(s, i, i+1)), true
	}
	if numbers, ok := v.(*rangeValue); ok {
		return numbers.at(i), true
	}
	return nil, false
}

// dictInternals hide the keys of the same name from d.name. Others, such as
// Prometheus's __name__, can be reached.
var dictInternals = strings.Fields(`class class_getitem contains delattr delitem dir doc eq format ge getattribute
	getitem getstate gt hash init init_subclass ior iter le len lt ne new or reduce reduce_ex repr reversed ror
	setattr setitem sizeof str subclasshook`)

// missingAttributes are the public ones that Python has and we do not, by type.
var missingAttributes = map[string][]string{
	"int":       strings.Fields("as_integer_ratio bit_count conjugate from_bytes to_bytes"),
	"bool":      strings.Fields("as_integer_ratio bit_count conjugate from_bytes to_bytes"),
	"float":     strings.Fields("as_integer_ratio conjugate from_number fromhex hex"),
	"Markup":    {"escape"},
	"generator": strings.Fields("close gi_code gi_frame gi_running gi_suspended gi_yieldfrom send throw"),
	keysView:    {"isdisjoint", "mapping"},
	itemsView:   {"isdisjoint", "mapping"},
	valuesView:  {"mapping"},
}

// attribute is Python's getattr, as far as the sandbox allows it.
func (r *Run) attribute(v any, name string) (any, bool) {
	if strings.HasPrefix(name, "_") {
		return r.internal(v, name)
	}
	if fn, ok := methodsOf(v)[name]; ok {
		return &method{fn: fn, self: v}, true
	}
	if found, ok := r.field(v, name); ok {
		return found, true
	}
	checkTransparent(v)
	if slices.Contains(missingAttributes[TypeName(v)], name) || v == any(globals["dict"]) {
		panic(unimplemented("the attribute %s of a value of type %s", r.Quote(name), TypeName(v)))
	}
	return nil, false
}

func (r *Run) internal(v any, name string) (any, bool) {
	if _, ok := v.(*Dict); ok {
		core := strings.Trim(name, "_")
		if name != "__"+core+"__" || !slices.Contains(dictInternals, core) {
			return nil, false
		}
	}
	if !r.env.Strict {
		panic(unimplemented("attributes that begin with an underscore"))
	}
	return r.undefinedBecause("attributes that begin with an underscore are out of bounds"), true
}

func methodsOf(v any) map[string]*Func {
	switch v.(type) {
	case *Dict:
		return dictMethods
	case string:
		return stringMethods
	case Markup:
		return markupMethods
	case byteString:
		return bytesMethods
	case *List:
		return listMethods
	case *tuple, *rangeValue:
		return tupleMethods
	case bool, int64, *big.Int:
		return intMethods
	case float64:
		return floatMethods
	case *loop:
		return loopMethods
	case *cycler:
		return cyclerMethods
	}
	return nil
}

// field returns an attribute that is not a method.
func (r *Run) field(v any, name string) (any, bool) {
	switch v := v.(type) {
	case *loop:
		return r.loopAttribute(v, name)
	case *macro:
		return r.macroAttribute(v, name)
	case *namespace:
		return r.Get(v.attributes, name)
	case *tuple:
		if v.group {
			return pick(name, "grouper list", v.items...)
		}
	case *rangeValue:
		return pick(name, "start stop step", v.start, v.stop, v.step)
	case *cycler:
		return pick(name, "current items pos", v.items.items[v.pos], v.items, int64(v.pos))
	case bool, int64, *big.Int:
		return pick(name, "real imag numerator denominator", unary("+", v), int64(0), unary("+", v), int64(1))
	case float64:
		return pick(name, "real imag", v, 0.0)
	}
	return nil, false
}

func pick(name, names string, values ...any) (any, bool) {
	if i := slices.Index(strings.Fields(names), name); i >= 0 {
		return values[i], true
	}
	return nil, false
}

// substring is s[from:to] counted in characters, for 0 <= from <= to.
func substring(s string, from, to int) string {
	s = s[offsetOf(s, from):]
	return s[:offsetOf(s, to-from)]
}

func offsetOf(s string, chars int) int {
	for offset := range s {
		if chars--; chars < 0 {
			return offset
		}
	}
	return len(s)
}

// span is a slice's bounds, applied to a length.
type span struct {
	start, stop, step, count int
}

func spanOf(length int, start, stop, step any) span {
	s := span{step: 1}
	if step != nil {
		if s.step = wantBound(step, "the step of a slice"); s.step == 0 {
			Fail("the step of a slice cannot be zero")
		}
	}
	low, high := 0, length
	if s.start, s.stop = low, high; s.step < 0 {
		low, high = -1, length-1
		s.start, s.stop = high, low
	}
	clamp := func(v any, into *int) {
		if v == nil {
			return
		}
		i := wantBound(v, "the bound of a slice")
		if i < 0 {
			i += length
		}
		*into = min(max(i, low), high)
	}
	clamp(start, &s.start)
	clamp(stop, &s.stop)
	if s.step > 0 && s.start < s.stop {
		s.count = (s.stop-s.start-1)/s.step + 1
	} else if s.step < 0 && s.start > s.stop {
		s.count = (s.start-s.stop-1)/-s.step + 1
	}
	return s
}

func sliced[T any](items []T, s span) []T {
	picked := make([]T, s.count)
	for i := range picked {
		picked[i] = items[s.start+i*s.step]
	}
	return picked
}

// Positions returns the indexes that [start:stop:step] selects from so many items.
func (r *Run) Positions(length int, start, stop, step any) []int {
	s := spanOf(length, start, stop, step)
	r.Spend(s.count)
	positions := make([]int, s.count)
	for i := range positions {
		positions[i] = s.start + i*s.step
	}
	return positions
}

func (r *Run) slice(v, start, stop, step any) any {
	switch v := v.(type) {
	case *List:
		return r.NewList(sliced(v.Items, spanOf(len(v.Items), start, stop, step)))
	case *tuple:
		return r.newTuple(sliced(v.items, spanOf(len(v.items), start, stop, step))...)
	case *rangeValue:
		s := spanOf(v.length, start, stop, step)
		return newRange(v.at(s.start), v.at(s.stop), r.Operate("*", v.step, int64(s.step)))
	}
	text, ok := AsString(v)
	if !ok {
		panic(typeError(v, "cannot be sliced"))
	}
	r.scan(v)
	s := spanOf(utf8.RuneCountInString(text), start, stop, step)
	if s.step == 1 {
		return markupIf(isMarkup(v), substring(text, s.start, s.start+s.count))
	}
	return markupIf(isMarkup(v), r.made(string(sliced([]rune(text), s))))
}
