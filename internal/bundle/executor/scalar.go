package executor

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"qfleet/internal/bundle"
)

// scalar writes v as the named scalar or enum type, if graphql-js would coerce it.
func (r *run) scalar(name string, v *bundle.Value) bool {
	isNumber := v.Kind == bundle.Number && isFinite(v.Float())
	switch {
	case name == "JSON":
		r.scratch = v.AppendJSON(r.scratch[:0])
		r.out = bundle.AppendString(r.out, string(r.scratch))
	case name == "Int" || name == "Float":
		n := toNumber(v)
		if !isFinite(n) || (name == "Int" && !isInt(n)) {
			return false
		}
		r.out = bundle.AppendNumber(r.out, n)
	case name == "Boolean":
		if v.Kind != bundle.Boolean && !isNumber {
			return false
		}
		r.out = strconv.AppendBool(r.out, toNumber(v) != 0)
	case v.Kind == bundle.String || v.Kind == bundle.Boolean:
		r.out = bundle.AppendString(r.out, v.Text)
	case isNumber:
		r.out = append(v.AppendJSON(append(r.out, '"')), '"')
	default:
		return false
	}
	return true
}

func isFinite(n float64) bool { return !math.IsNaN(n) && !math.IsInf(n, 0) }

func isInt(n float64) bool { return n == math.Trunc(n) && math.MinInt32 <= n && n <= math.MaxInt32 }

// toNumber is NaN for what is no number.
func toNumber(v *bundle.Value) float64 {
	switch {
	case v.Kind == bundle.Number:
		return v.Float()
	case v.Kind == bundle.Boolean && v.Text == "true":
		return 1
	case v.Kind == bundle.Boolean:
		return 0
	case v.Kind == bundle.String && v.Text != "":
		return parseNumber(v.Text)
	}
	return math.NaN()
}

var (
	decimal  = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
	prefixed = regexp.MustCompile(`^0([xX][[:xdigit:]]+|[oO][0-7]+|[bB][01]+)$`)
)

// parseNumber is JavaScript's Number(s).
func parseNumber(s string) float64 {
	s = strings.TrimFunc(s, func(r rune) bool { return r == '\ufeff' || (unicode.IsSpace(r) && r != '\u0085') })
	switch {
	case s == "":
		return 0
	case decimal.MatchString(s):
		n, _ := strconv.ParseFloat(s, 64)
		return n
	case prefixed.MatchString(s):
		whole, _ := new(big.Int).SetString(s, 0)
		n, _ := whole.Float64()
		return n
	}
	return math.NaN()
}
