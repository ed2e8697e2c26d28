package jinja

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"qfleet/internal/compat/py"
)

// Operate applies one of + - * / // % and **.
func (r *Run) Operate(operator string, a, b any) any {
	switch {
	case isInt(a) && isInt(b):
		return r.integers(operator, a, b)
	case isNumber(a) && isNumber(b):
		return r.floats(operator, toFloat(a), toFloat(b))
	case operator == "+":
		return r.add(a, b)
	case operator == "*" && isInt(b) && isRepeatable(a):
		return r.repeat(a, b)
	case operator == "*" && isInt(a) && isRepeatable(b):
		return r.repeat(b, a)
	case operator == "%" && isString(a):
		return r.printf(a, b)
	}
	panic(mismatch("combined with "+operator, a, b))
}

func (r *Run) add(a, b any) any {
	if isString(a) && isString(b) {
		if isMarkup(a) || isMarkup(b) {
			return r.joinMarkup("", []any{a, b})
		}
		return r.made(a.(string) + b.(string))
	}
	left, ok := sequence(a)
	if !ok || TypeName(a) != TypeName(b) {
		panic(mismatch("added", a, b))
	}
	right, _ := sequence(b)
	return r.like(a, slices.Concat(left, right))
}

// like makes a list or a tuple, whichever model is.
func (r *Run) like(model any, items []any) any {
	if _, ok := model.(*tuple); ok {
		return r.newTuple(items...)
	}
	return r.NewList(items)
}

func isRepeatable(v any) bool {
	_, ok := sequence(v)
	return ok || isString(v)
}

func (r *Run) repeat(v, count any) any {
	n := max(wantIndex(count, "a count"), 0)
	if s, ok := AsString(v); ok {
		return markupIf(isMarkup(v), r.made(repeat(s, n)))
	}
	items, _ := sequence(v)
	if len(items) == 0 {
		return r.like(v, nil)
	}
	fitItems(times(len(items), n))
	return r.like(v, slices.Repeat(items, n))
}

func repeat(s string, count int) string {
	fitText(times(len(s), count))
	return strings.Repeat(s, max(count, 0))
}

func unary(operator string, v any) any {
	if f, ok := v.(float64); ok {
		if operator == "-" {
			return -f
		}
		return f
	}
	if !isInt(v) {
		panic(typeError(v, "cannot take a sign"))
	}
	if operator == "-" {
		return py.Narrow(new(big.Int).Neg(toBig(v)))
	}
	return py.Narrow(toBig(v))
}

func (r *Run) integers(operator string, a, b any) any {
	if (operator == "/" || operator == "//" || operator == "%") && !Truth(b) {
		Fail("division by zero")
	}
	if v, ok := smallIntegers(operator, a, b); ok {
		return v
	}
	x, y, z := toBig(a), toBig(b), new(big.Int)
	switch operator {
	case "+":
		z.Add(x, y)
	case "-":
		z.Sub(x, y)
	case "*":
		z.Mul(x, y)
	case "/":
		r.Spend(x.BitLen() + y.BitLen())
		f, _ := new(big.Rat).SetFrac(x, y).Float64()
		if x.Sign() == 0 && y.Sign() < 0 {
			return math.Copysign(0, -1)
		}
		return finite(f)
	case "**":
		if y.Sign() < 0 {
			return r.floats(operator, toFloat(a), toFloat(b))
		}
		fitBits(times(x.BitLen()-1, wantBound(b, "an exponent")))
		z.Exp(x, y, nil)
	default:
		quotient, rest := floorDivide(x, y)
		if z = quotient; operator == "%" {
			z = rest
		}
	}
	fitBits(z.BitLen())
	r.Spend((x.BitLen() + y.BitLen() + z.BitLen()) / 64)
	r.allocate(z.BitLen() / 8)
	return py.Narrow(z)
}

// smallIntegers does without big.Int where the operands have 31 bits or fewer.
func smallIntegers(operator string, a, b any) (any, bool) {
	x, xOK := smallInt(a)
	y, yOK := smallInt(b)
	if !xOK || !yOK || x != int64(int32(x)) || y != int64(int32(y)) {
		return nil, false
	}
	switch operator {
	case "+":
		return x + y, true
	case "-":
		return x - y, true
	case "*":
		return x * y, true
	case "/":
		return float64(x) / float64(y), true
	case "%":
		return (x%y + y) % y, true
	case "//":
		return (x - (x%y+y)%y) / y, true
	}
	return nil, false
}

func fitBits(bits int) {
	if bits > maxIntBits {
		Fail("an integer has more than %d bits", maxIntBits)
	}
}

func floorDivide(x, y *big.Int) (quotient, rest *big.Int) {
	quotient, rest = new(big.Int).QuoRem(x, y, new(big.Int))
	if rest.Sign() != 0 && rest.Sign() != y.Sign() {
		quotient.Sub(quotient, big.NewInt(1))
		rest.Add(rest, y)
	}
	return quotient, rest
}

func (r *Run) floats(operator string, x, y float64) float64 {
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "**":
		return r.power(x, y)
	}
	if y == 0 {
		Fail("division by zero")
	}
	if operator == "/" {
		return x / y
	}
	rest := math.Mod(x, y)
	quotient := (x - rest) / y
	if rest == 0 {
		rest = math.Copysign(0, y)
	} else if (rest < 0) != (y < 0) {
		rest, quotient = rest+y, quotient-1
	}
	if operator == "%" {
		return rest
	}
	if quotient == 0 {
		return math.Copysign(0, x/y)
	}
	// The quotient is a whole number but for the error of the division.
	whole := math.Floor(quotient)
	if quotient-whole > 0.5 {
		whole++
	}
	return whole
}
