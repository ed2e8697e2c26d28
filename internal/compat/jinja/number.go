package jinja

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"qfleet/internal/compat/py"
)

func smallInt(v any) (int64, bool) {
	switch v := v.(type) {
	case int64:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// isInt is true of booleans too, as in Python.
func isInt(v any) bool {
	switch v.(type) {
	case bool, int64, *big.Int:
		return true
	}
	return false
}

func isNumber(v any) bool {
	_, ok := v.(float64)
	return ok || isInt(v)
}

// toBig takes what isInt accepts. The result must not be changed.
func toBig(v any) *big.Int {
	if n, ok := smallInt(v); ok {
		return big.NewInt(n)
	}
	return v.(*big.Int)
}

func toFloat(v any) float64 {
	if n, ok := smallInt(v); ok {
		return float64(n)
	}
	switch v := v.(type) {
	case float64:
		return v
	case *big.Int:
		f, _ := new(big.Float).SetInt(v).Float64()
		return finite(f)
	}
	panic(typeError(v, "is not a number"))
}

func finite(f float64) float64 {
	if math.IsInf(f, 0) {
		Fail("the number is too large for a float")
	}
	return f
}

func truncate(f float64) any {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		Fail("infinity and NaN cannot be made integers")
	}
	n, _ := big.NewFloat(f).Int(nil)
	return py.Narrow(n)
}

// digits spells the magnitude of n.
func digits(n *big.Int, base int) string {
	text := strings.TrimPrefix(n.Text(base), "-")
	if base == 10 && len(text) > py.MaxDigits {
		Fail("an integer of more than %d digits cannot be printed", py.MaxDigits)
	}
	return text
}

// cutNumber takes the space and the sign off the text of a number.
func cutNumber(s string) (rest string, negative bool) {
	if strings.ContainsFunc(s, func(c rune) bool { return c >= utf8.RuneSelf && unicode.IsDigit(c) }) {
		panic(unimplemented("reading digits other than 0 to 9"))
	}
	if s = strings.TrimSpace(s); !isASCII(s) {
		return "", false
	}
	return cutSign(strings.ToLower(s))
}

var (
	intText   = regexp.MustCompile(`^[0-9a-z]+(_[0-9a-z]+)*$`)
	floatText = regexp.MustCompile(`^((\d+(_\d+)*(\.(\d+(_\d+)*)?)?|\.\d+(_\d+)*)(e[+-]?\d+(_\d+)*)?|inf|infinity|nan)$`)
	prefixes  = map[string]int{"0b": 2, "0o": 8, "0x": 16}
)

// parseInt is Python's int(s, base).
func parseInt(s string, base int) (any, bool) {
	s, negative := cutNumber(s)
	if named, ok := prefixes[s[:min(2, len(s))]]; ok && (base == 0 || base == named) {
		s, base = strings.TrimPrefix(s[2:], "_"), named
	} else if base == 0 && (!strings.HasPrefix(s, "0") || strings.Trim(s, "0_") == "") {
		base = 10
	}
	if base < 2 || base > 36 || !intText.MatchString(s) {
		return nil, false
	}
	if s = strings.ReplaceAll(s, "_", ""); len(s) > py.MaxDigits && base&(base-1) != 0 {
		return nil, false
	}
	fitBits(len(s))
	n, ok := new(big.Int).SetString(s, base)
	if !ok {
		return nil, false
	}
	if fitBits(n.BitLen()); negative {
		n.Neg(n)
	}
	return py.Narrow(n), true
}

// parseFloat is Python's float(s).
func parseFloat(s string) (float64, bool) {
	s, negative := cutNumber(s)
	if !floatText.MatchString(s) {
		return 0, false
	}
	// The only error left is of range, and comes with the infinity that Python gives.
	f, _ := strconv.ParseFloat(strings.ReplaceAll(s, "_", ""), 64)
	if negative {
		f = -f
	}
	return f, true
}

// Int is Python's int(v). It is false for a value of the wrong type or content.
func (r *Run) Int(v any) (any, bool) {
	mustBeDefined(v)
	checkTransparent(v)
	if s, ok := AsString(v); ok {
		r.Spend(len(s))
		return parseInt(s, 10)
	}
	if f, ok := v.(float64); ok && !math.IsNaN(f) {
		return truncate(f), true
	}
	if isInt(v) {
		return unary("+", v), true
	}
	return nil, false
}

// Float is Python's float(v). It is false for a value of the wrong type or content.
func (r *Run) Float(v any) (float64, bool) {
	mustBeDefined(v)
	checkTransparent(v)
	if s, ok := AsString(v); ok {
		r.Spend(len(s))
		return parseFloat(s)
	}
	if isNumber(v) {
		return toFloat(v), true
	}
	return 0, false
}

// round is Python's round(v, places): half to even, on the exact value.
func (r *Run) round(v, places any) any {
	f, isFloat := v.(float64)
	switch {
	case !isNumber(v):
		panic(typeError(v, "cannot be rounded"))
	case places == nil && isFloat:
		return truncate(math.RoundToEven(f))
	case places == nil:
		return unary("+", v)
	}
	n := wantBound(places, "the precision")
	if !isFloat {
		if n >= 0 {
			return unary("+", v)
		}
		return py.Narrow(r.roundExactly(new(big.Rat).SetInt(toBig(v)), n).Num())
	}
	const beyondFloats = 400
	if math.IsInf(f, 0) || math.IsNaN(f) || n > beyondFloats {
		return f
	}
	rounded, _ := r.roundExactly(new(big.Rat).SetFloat64(f), max(n, -beyondFloats)).Float64()
	return math.Copysign(finite(rounded), f)
}

func (r *Run) roundExactly(x *big.Rat, places int) *big.Rat {
	scale := new(big.Rat).SetInt(toBig(r.Operate("**", int64(10), int64(max(places, -places)))))
	if places < 0 {
		scale.Inv(scale)
	}
	r.Spend(20 + x.Num().BitLen()/8)
	x.Mul(x, scale)
	whole, rest := floorDivide(x.Num(), x.Denom())
	if order := rest.Lsh(rest, 1).Cmp(x.Denom()); order > 0 || order == 0 && whole.Bit(0) == 1 {
		whole.Add(whole, big.NewInt(1))
	}
	return x.Quo(x.SetInt(whole), scale)
}

// sum is Python's, which carries the rounding error along while it adds floats.
func (r *Run) sum(items *iterator, total any) any {
	if isString(total) {
		Fail("strings cannot be summed: use join")
	}
	for _, small := total.(int64); small; {
		item, ok := items.next()
		if !ok {
			return total
		}
		total = r.Operate("+", total, item)
		_, small = total.(int64)
		if _, large := item.(*big.Int); large {
			small = false
		}
	}
	high, compensated := total.(float64)
	low := 0.0
	for item := range items.all {
		if !compensated {
			total = r.Operate("+", total, item)
			continue
		}
		x := toFloat(item)
		next := high + x
		if math.Abs(high) >= math.Abs(x) {
			low += (high - next) + x
		} else {
			low += (x - next) + high
		}
		if high, total = next, next; low != 0 && !math.IsInf(low, 0) && !math.IsNaN(low) {
			total = high + low
		}
	}
	return total
}

var intMethods, floatMethods = map[string]*Func{}, map[string]*Func{}

func init() {
	register(intMethods, "bit_length(self, /)", func(_ *Run, a Args) any { return int64(toBig(a.At[0]).BitLen()) })
	register(intMethods, "is_integer(self, /)", func(*Run, Args) any { return true })
	register(floatMethods, "is_integer(self, /)", func(_ *Run, a Args) any { return math.Mod(toFloat(a.At[0]), 1) == 0 })
}
