package jinja

import (
	"math"
	"math/big"
	"strconv"

	"qfleet/internal/compat/py"
)

func init() {
	register(filters, "abs(x, /)", func(_ *Run, a Args) any {
		if isNegative(a.At[0]) {
			return unary("-", a.At[0])
		}
		return unary("+", a.At[0])
	})
	register(filters, "float(value, default=0.0)", func(r *Run, a Args) any {
		if f, ok := r.Float(a.At[0]); ok {
			return f
		}
		return a.At[1]
	})
	register(filters, "int(value, default=0, base=10)", intFilter)
	register(filters, "round(value, precision=0, method='common')", roundFilter)
	register(filters, "filesizeformat(value, binary=False)", fileSize)
}

func intFilter(r *Run, a Args) any {
	if s, ok := AsString(a.At[0]); !ok {
		if n, ok := r.Int(a.At[0]); ok {
			return n
		}
	} else if base, ok := asIndex(a.At[2]); ok {
		r.Spend(len(s))
		if n, ok := parseInt(s, base); ok {
			return n
		}
	}
	if f, ok := r.Float(a.At[0]); ok && !math.IsInf(f, 0) && !math.IsNaN(f) {
		return truncate(f)
	}
	return a.At[1]
}

func roundFilter(r *Run, a Args) any {
	toWhole := math.Floor
	switch WantString(a.At[2], "the method of round") {
	case "common":
		return r.round(a.At[0], a.At[1])
	case "ceil":
		toWhole = math.Ceil
	case "floor":
	default:
		Fail("the method of round must be common, ceil or floor")
	}
	if !isNumber(a.At[0]) {
		panic(typeError(a.At[0], "cannot be rounded"))
	}
	scale := r.Operate("**", int64(10), a.At[1])
	scaled := r.Operate("*", a.At[0], scale)
	if f, ok := scaled.(float64); ok {
		scaled = truncate(toWhole(f))
	}
	return r.Operate("/", scaled, scale)
}

func fileSize(r *Run, a Args) any {
	size, ok := r.Float(a.At[0])
	if !ok {
		Fail("filesizeformat needs a number")
	}
	base, prefixes, suffix := int64(1000), "kMGTPEZY", "B"
	if Truth(a.At[1]) {
		base, prefixes, suffix = 1024, "KMGTPEZY", "iB"
	}
	if size == 1 {
		return "1 Byte"
	}
	if size < float64(base) {
		return r.Str(truncate(size)) + " Bytes"
	}
	for i, limit := 0, big.NewInt(base*base); ; i, limit = i+1, limit.Mul(limit, big.NewInt(base)) {
		if i == len(prefixes)-1 || r.Compare("<", size, py.Narrow(limit)) {
			scaled := finite(float64(base) * size / toFloat(limit))
			if math.IsNaN(scaled) {
				Fail("filesizeformat needs a number")
			}
			return strconv.FormatFloat(scaled, 'f', 1, 64) + " " + prefixes[i:i+1] + suffix
		}
	}
}
