package jinja

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"qfleet/internal/compat/py"
)

// spec is how to lay out one value, for both % and format.
type spec struct {
	fill           string
	align          byte
	sign           string // "", "-", "+" or " "
	noNegativeZero bool
	alternate      bool
	width          int
	grouping       string
	precision      int // -1 for none; for an integer, the least number of digits
	verb           byte
}

// cutDigits reads the number at the start of s, or -1.
func cutDigits(s string) (n int, rest string) {
	rest = strings.TrimLeft(s, "0123456789")
	if len(rest) == len(s) {
		return -1, s
	}
	// Out of range, the result is the largest int.
	n, _ = strconv.Atoi(s[:len(s)-len(rest)])
	fitText(n)
	return n, rest
}

func parseSpec(text string, numeric bool) spec {
	s := spec{precision: -1}
	take := func(choices string) (taken string) {
		if text != "" && strings.IndexByte(choices, text[0]) >= 0 {
			taken, text = text[:1], text[1:]
		}
		return taken
	}
	if _, size := utf8.DecodeRuneInString(text); size < len(text) && strings.IndexByte("<>=^", text[size]) >= 0 {
		s.fill, text = text[:size], text[size:]
	}
	if align := take("<>=^"); align != "" {
		s.align = align[0]
	}
	s.sign, s.noNegativeZero, s.alternate = take("+- "), take("z") != "", take("#") != ""
	if s.fill == "" {
		if s.fill = " "; take("0") != "" {
			if s.fill = "0"; s.align == 0 && numeric {
				s.align = '='
			}
		}
	}
	if s.align == 0 && !numeric {
		s.align = '<'
	}
	s.width, text = cutDigits(text)
	s.grouping = take(",_")
	if take(".") != "" {
		if s.precision, text = cutDigits(text); take(",_") != "" {
			panic(unimplemented("grouping the digits of a fraction"))
		}
		if s.precision < 0 {
			Fail("the format lacks its precision")
		}
	}
	if len(text) > 1 || text == "\x00" || text == "n" && s.grouping != "" {
		Fail("the format is malformed")
	}
	if text != "" {
		s.verb = text[0]
	}
	return s
}

func (s spec) text(text string) string {
	if s.verb != 0 && s.verb != 's' || s.sign != "" || s.alternate || s.noNegativeZero || s.grouping != "" || s.align == '=' {
		Fail("the format does not suit text")
	}
	if s.precision >= 0 {
		text = substring(text, 0, s.precision)
	}
	return pad(text, s.width, s.align, s.fill)
}

var bases = map[byte]int{0: 10, 'd': 10, 'n': 10, 'b': 2, 'o': 8, 'x': 16, 'X': 16}

func (s spec) integer(n *big.Int) string {
	base, ok := bases[s.verb]
	if !ok || base != 10 && s.grouping == "," {
		Fail("the format does not suit an integer")
	}
	whole, prefix, group := pad(digits(n, base), s.precision, '>', "0"), "", 3
	if s.verb == 'X' {
		whole = strings.ToUpper(whole)
	}
	if base != 10 {
		if group = 4; s.alternate {
			prefix = "0" + string(s.verb)
		}
	}
	return s.number(n.Sign() < 0, prefix, whole, "", group)
}

func (s spec) float(f float64) string {
	fitText(s.precision)
	suffix := ""
	if s.verb == '%' {
		f, s.verb, suffix = f*100, 'f', "%"
	}
	text := s.magnitude(math.Abs(f))
	if 'A' <= s.verb && s.verb <= 'Z' {
		text = strings.ToUpper(text)
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	negative := math.Signbit(f) && !math.IsNaN(f) && (!s.noNegativeZero || strings.Trim(mantissa, "0.") != "")
	rest := strings.TrimLeft(text, "0123456789")
	return s.number(negative, "", text[:len(text)-len(rest)], rest+suffix, 3)
}

func (s spec) magnitude(f float64) string {
	if s.verb != 0 && strings.IndexByte("eEfFgGn", s.verb) < 0 {
		Fail("the format does not suit a float")
	}
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return py.FormatFloat(f)
	}
	precision := s.precision
	if precision < 0 {
		precision = 6
	}
	var text string
	switch verb := s.verb | ' '; {
	case s.verb == 0 && s.precision < 0:
		text = py.FormatFloat(f)
	case verb == 'e' || verb == 'f':
		text = strconv.FormatFloat(f, verb, precision, 64)
	default:
		text = s.general(f, max(precision, 1))
	}
	if s.alternate && !strings.Contains(text, ".") {
		end := strings.IndexByte(text+"e", 'e')
		return text[:end] + "." + text[end:]
	}
	return text
}

// general is the verb g, or no verb, which always shows that the number is a float.
func (s spec) general(f float64, significant int) string {
	mantissa, tail, _ := strings.Cut(strconv.FormatFloat(f, 'e', significant-1, 64), "e")
	exponent, _ := strconv.Atoi(tail)
	limit := significant
	if s.verb == 0 {
		limit--
	}
	if tail = "e" + tail; -4 <= exponent && exponent < limit {
		mantissa, tail = strconv.FormatFloat(f, 'f', significant-1-exponent, 64), ""
	}
	if !s.alternate && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if s.verb == 0 && tail == "" && !strings.Contains(mantissa, ".") {
		return mantissa + ".0"
	}
	return mantissa + tail
}

// number puts a number together from the digits before its point and the rest.
func (s spec) number(negative bool, prefix, whole, rest string, group int) string {
	if negative {
		prefix = "-" + prefix
	} else if s.sign != "-" {
		prefix = s.sign + prefix
	}
	if s.grouping != "" && whole != "" {
		if s.align == '=' && s.fill == "0" {
			// The zeros are grouped too.
			room := s.width - len(prefix) - len(rest)
			whole = pad(whole, room-(room-1)/(group+1), '>', "0")
		}
		var b strings.Builder
		for i := range len(whole) {
			if i > 0 && (len(whole)-i)%group == 0 {
				b.WriteString(s.grouping)
			}
			b.WriteByte(whole[i])
		}
		whole = b.String()
	}
	if s.align == '=' {
		return prefix + pad(whole+rest, s.width-len(prefix), '>', s.fill)
	}
	return pad(prefix+whole+rest, s.width, s.align, s.fill)
}
