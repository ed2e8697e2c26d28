package jinja

import "math/big"

// tests are what may follow "is".
var tests = map[string]*Func{}

func init() {
	for name, is := range map[string]func(v any) bool{
		"defined":   func(v any) bool { return !isUndefined(v) },
		"undefined": isUndefined,
		"none":      func(v any) bool { return v == nil },
		"boolean":   func(v any) bool { return v == true || v == false },
		"true":      func(v any) bool { return v == true },
		"false":     func(v any) bool { return v == false },
		"integer":   func(v any) bool { return TypeName(v) == "int" },
		"float":     func(v any) bool { return TypeName(v) == "float" },
		"mapping":   func(v any) bool { return TypeName(v) == "dict" },
		"number":    isNumber,
		"string":    isString,
		"escaped":   isMarkup,
		"iterable":  isIterable,
		"sequence":  isSequence,
		"callable":  isCallable,
	} {
		register(tests, name+"(value)", func(_ *Run, a Args) any { return is(a.At[0]) })
	}
	for operator, aliases := range map[string][]string{
		"==": {"eq", "equalto"}, "!=": {"ne"}, "<": {"lt", "lessthan"}, "<=": {"le"}, ">": {"gt", "greaterthan"}, ">=": {"ge"},
	} {
		register(tests, operator+"(a, b, /)", func(r *Run, a Args) any { return r.Compare(operator, a.At[0], a.At[1]) }, aliases...)
	}
	leaves := func(r *Run, v, divisor any, rest int64) bool { return r.equal(r.Operate("%", v, divisor), rest) }
	register(tests, "odd(value)", func(r *Run, a Args) any { return leaves(r, a.At[0], int64(2), 1) })
	register(tests, "even(value)", func(r *Run, a Args) any { return leaves(r, a.At[0], int64(2), 0) })
	register(tests, "divisibleby(value, num)", func(r *Run, a Args) any { return leaves(r, a.At[0], a.At[1], 0) })
	register(tests, "in(value, seq)", func(r *Run, a Args) any { return r.contains(a.At[1], a.At[0]) })
	register(tests, "lower(value)", func(r *Run, a Args) any { return r.Method(r.Str(a.At[0]), "islower") })
	register(tests, "upper(value)", func(r *Run, a Args) any { return r.Method(r.Str(a.At[0]), "isupper") })
	register(tests, "sameas(value, other)", func(_ *Run, a Args) any { return identical(a.At[0], a.At[1]) })
	register(tests, "filter(value)", func(r *Run, a Args) any {
		name, _ := r.hash(a.At[0]).(string)
		return r.env.filter(name) != nil
	})
	register(tests, "test(value)", func(r *Run, a Args) any {
		name, _ := r.hash(a.At[0]).(string)
		return tests[name] != nil
	})
}

func isSequence(v any) bool {
	switch v := v.(type) {
	case string, Markup, *List, *tuple, *Dict, *rangeValue:
		return true
	case *undefined:
		return !v.strict
	}
	return TypeName(v) == "bytes"
}

func isCallable(v any) bool {
	switch v.(type) {
	case *Func, *method, *macro, *loop, *undefined:
		return true
	}
	return false
}

// identical is Python's "is", where that does not depend on how values are stored.
func identical(a, b any) bool {
	if TypeName(a) != TypeName(b) {
		return false
	}
	doubtful := false
	switch x := a.(type) {
	case int64:
		doubtful = a == b && (x < -5 || x > 256)
	case string, Markup, byteString:
		doubtful = a == b
	case float64:
		doubtful = a == b || isNaN(a)
	case *big.Int, *tuple, *undefined:
		doubtful = true
	default:
		checkTransparent(a)
	}
	if doubtful {
		panic(unimplemented("sameas on values of type %s; use ==", TypeName(a)))
	}
	return a == b
}
