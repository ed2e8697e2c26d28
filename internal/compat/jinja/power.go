package jinja

import (
	"math"
	"math/big"
)

const (
	powerBits = 160
	// Python's ** is the C library's pow, which rounds correctly unless the true
	// result is within this share of a last place of the middle between two floats.
	powerDoubt = 0.01
)

// power is x ** y. Go's own Pow is often off in the last digit.
func (r *Run) power(x, y float64) float64 {
	rough := math.Pow(x, y)
	switch {
	case math.IsInf(x, 0) || math.IsInf(y, 0) || math.IsNaN(x) || math.IsNaN(y):
		return rough
	case x == 0 && y < 0:
		Fail("division by zero")
	case x < 0 && y != math.Trunc(y):
		panic(unimplemented("complex numbers"))
	case x == 0 || y == 0 || math.Abs(x) == 1:
		return rough
	case math.Abs(rough) < 0x1p-1000:
		panic(unimplemented("powers that are all but zero"))
	}
	finite(rough)
	r.Spend(1000)
	exponent := logarithm(math.Abs(x))
	exact := exponential(exponent.Mul(exponent, wide(y)))
	nearest, _ := exact.Float64()
	off, _ := exact.Sub(exact, wide(finite(nearest))).Float64()
	place := math.Nextafter(nearest, math.Copysign(math.Inf(1), off)) - nearest
	if off/place > 0.5-powerDoubt {
		panic(unimplemented("a power whose last digit depends on the C library; multiply or divide instead"))
	}
	return math.Copysign(nearest, rough)
}

func wide(f float64) *big.Float { return new(big.Float).SetPrec(powerBits).SetFloat64(f) }

// exponential sums the series for a small fraction of x, and squares it back.
func exponential(x *big.Float) *big.Float {
	const halvings, terms = 20, 14
	small := new(big.Float).SetMantExp(x, -halvings)
	sum, term := wide(1), wide(1)
	for n := 1.0; n <= terms; n++ {
		sum.Add(sum, term.Quo(term.Mul(term, small), wide(n)))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// logarithm refines Go's by two steps of Newton's method.
func logarithm(x float64) *big.Float {
	fraction, exponent := math.Frexp(x)
	y := wide(math.Log(fraction) + float64(exponent)*math.Ln2)
	for range 2 {
		ratio := wide(x)
		ratio.Quo(ratio, exponential(y))
		y.Add(y, ratio.Sub(ratio, wide(1)))
	}
	return y
}
