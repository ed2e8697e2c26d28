package jinja

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"

	"qfleet/internal/compat/py"
)

// Compare applies one of == != < <= > >= "in" and "not in".
func (r *Run) Compare(operator string, a, b any) bool {
	switch operator {
	case "==":
		return r.equal(a, b)
	case "!=":
		return !r.equal(a, b)
	case "in":
		return r.contains(b, a)
	case "not in":
		return !r.contains(b, a)
	}
	order, ok := r.order(a, b)
	switch operator {
	case "<":
		return ok && order < 0
	case "<=":
		return ok && order <= 0
	case ">":
		return ok && order > 0
	}
	return ok && order >= 0
}

func (r *Run) equal(a, b any) bool {
	checkStrict(a)
	checkStrict(b)
	if s, ok := AsString(a); ok {
		t, ok := AsString(b)
		r.Spend(min(len(s), len(t)) / bytesPerStep)
		return ok && s == t
	}
	if isNumber(a) && isNumber(b) {
		order, ok := compareNumbers(a, b)
		return ok && order == 0
	}
	if TypeName(a) != TypeName(b) && (!isSet(a) || !isSet(b)) {
		return false
	}
	r.Enter()
	defer r.Leave()
	switch x := a.(type) {
	case *List, *tuple:
		left, _ := sequence(a)
		right, _ := sequence(b)
		return slices.EqualFunc(left, right, r.same)
	case *Dict:
		return r.equalDicts(x, b.(*Dict))
	case *view:
		if isSet(a) {
			return r.Len(a) == r.Len(b) && !slices.ContainsFunc(r.Items(a), func(v any) bool { return !r.contains(b, v) })
		}
	case *rangeValue:
		y := b.(*rangeValue)
		return x.length == y.length && (x.length == 0 || x.start == y.start && (x.length == 1 || x.step == y.step))
	case *undefined:
		return true
	case py.Timestamp, py.Binary, byteString, *method:
		if a != b {
			panic(unimplemented("comparing values of type %s", TypeName(a)))
		}
	}
	return a == b
}

func isSet(v any) bool {
	view, ok := v.(*view)
	return ok && view.kind != valuesView
}

// same is equality inside a container, where a value is always equal to itself.
func (r *Run) same(a, b any) bool {
	r.Spend(1)
	if isNaN(a) && isNaN(b) {
		panic(unimplemented("comparing containers that hold NaN"))
	}
	return !isString(a) && a == b || r.equal(a, b)
}

func (r *Run) equalDicts(a, b *Dict) bool {
	if len(a.entries) != len(b.entries) {
		return false
	}
	for key, value := range r.Pairs(a) {
		if other, ok := r.Get(b, key); !ok || !r.same(value, other) {
			return false
		}
	}
	return true
}

// order compares a with b. It is false if a NaN leaves them unordered.
func (r *Run) order(a, b any) (int, bool) {
	if isNumber(a) && isNumber(b) {
		return compareNumbers(a, b)
	}
	if s, ok := AsString(a); ok {
		if t, ok := AsString(b); ok {
			r.Spend(min(len(s), len(t)) / bytesPerStep)
			return strings.Compare(s, t), true
		}
	}
	left, ok := sequence(a)
	if !ok || TypeName(a) != TypeName(b) {
		panic(mismatch("ordered", a, b))
	}
	right, _ := sequence(b)
	r.Enter()
	defer r.Leave()
	for i := range min(len(left), len(right)) {
		if !r.same(left[i], right[i]) {
			return r.order(left[i], right[i])
		}
	}
	return cmp.Compare(len(left), len(right)), true
}

// mismatch says that an operator does not take these operands.
func mismatch(how string, a, b any) *Error {
	for _, v := range []any{a, b} {
		mustBeDefined(v)
		checkTransparent(v)
		if isSet(v) {
			return unimplemented("set operations on %s", TypeName(v))
		}
	}
	return failure("values of type %s and %s cannot be %s", TypeName(a), TypeName(b), how)
}

func compareNumbers(a, b any) (int, bool) {
	if x, ok := smallInt(a); ok {
		if y, ok := smallInt(b); ok {
			return cmp.Compare(x, y), true
		}
	}
	if isNaN(a) || isNaN(b) {
		return 0, false
	}
	exact := func(v any) *big.Float {
		if f, ok := v.(float64); ok {
			return big.NewFloat(f)
		}
		return new(big.Float).SetInt(toBig(v))
	}
	return exact(a).Cmp(exact(b)), true
}

func isNaN(v any) bool {
	f, ok := v.(float64)
	return ok && math.IsNaN(f)
}

func (r *Run) contains(container, v any) bool {
	switch c := container.(type) {
	case string, Markup:
		r.scan(c)
		return strings.Contains(r.Str(c), WantString(v, "the left of 'in'"))
	case *Dict:
		return c.find(r.hash(v)) >= 0
	case *view:
		if c.kind == keysView {
			return r.contains(c.dict, v)
		}
	}
	for item := range r.iterate(container).all {
		if r.same(item, v) {
			return true
		}
	}
	return false
}

// sorted orders items in place by their keys, keeping equal ones as they are.
func (r *Run) sorted(items []any, key func(any) any, reverse bool) []any {
	type keyed struct{ key, item any }
	pairs := make([]keyed, len(items))
	for i, item := range items {
		pairs[i] = keyed{key(item), item}
	}
	slices.SortStableFunc(pairs, func(a, b keyed) int {
		r.Spend(1)
		order, ok := r.order(a.key, b.key)
		if !ok {
			panic(unimplemented("sorting NaN"))
		}
		if reverse {
			return -order
		}
		return order
	})
	for i, pair := range pairs {
		items[i] = pair.item
	}
	return items
}

func itself(v any) any { return v }
