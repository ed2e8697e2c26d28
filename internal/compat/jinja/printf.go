package jinja

import (
	"strings"
	"unicode/utf8"
)

// percent is the state of format % values.
type percent struct {
	*Run
	rest    string
	values  []any
	mapping any // nil unless %(key)s can be tried
	markup  bool
}

func (r *Run) printf(format, values any) any {
	p := percent{Run: r, rest: r.Str(format), values: []any{values}, markup: isMarkup(format)}
	switch v := values.(type) {
	case *tuple:
		p.values = v.items
	case *Dict, *List, *rangeValue, *undefined:
		p.mapping = v
	}
	start := len(r.out)
	for {
		before, after, found := strings.Cut(p.rest, "%")
		r.write(before)
		if p.rest = after; !found {
			break
		}
		r.Spend(1)
		r.write(p.directive())
	}
	if len(p.values) > 0 && p.mapping == nil {
		checkTransparent(values)
		Fail("the format has fewer places than there are values")
	}
	return markupIf(p.markup, r.take(start))
}

func (p *percent) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *percent) next() any {
	if len(p.values) == 0 {
		Fail("the format has more places than there are values")
	}
	v := p.values[0]
	p.values = p.values[1:]
	return v
}

// key makes the value of %(key) the only one left.
func (p *percent) key() {
	open := 1
	end := strings.IndexFunc(p.rest, func(c rune) bool {
		switch c {
		case '(':
			open++
		case ')':
			open--
		}
		return open == 0
	})
	if end < 0 {
		Fail("a key in the format has no end")
	}
	v, ok := p.Get(WantDict(p.mapping, "a format with keys"), p.rest[:end])
	if !ok {
		Fail("there is no value for the key %s of the format", p.Quote(p.rest[:end]))
	}
	p.values, p.rest = []any{v}, p.rest[end+1:]
}

func (p *percent) number() (n int) {
	if p.skip("*") {
		return wantIndex(p.next(), "* in a format")
	}
	n, p.rest = cutDigits(p.rest)
	return max(n, 0)
}

func (p *percent) directive() string {
	if p.skip("%") {
		return "%"
	}
	if p.skip("(") {
		p.key()
	}
	after := strings.TrimLeft(p.rest, "-+ #0")
	flags := p.rest[:len(p.rest)-len(after)]
	has := func(flag string) bool { return strings.Contains(flags, flag) }
	p.rest = after
	s := spec{fill: " ", align: '>', width: p.number(), precision: -1, alternate: has("#")}
	if p.skip(".") {
		s.precision = max(p.number(), 0)
	}
	if has("-") || s.width < 0 {
		s.align, s.width = '<', max(s.width, -s.width)
	}
	if has("+") {
		s.sign = "+"
	} else if has(" ") {
		s.sign = " "
	}
	_ = p.skip("h") || p.skip("l") || p.skip("L")
	if p.rest == "" {
		Fail("the format ends inside a directive")
	}
	s.verb, p.rest = p.rest[0], p.rest[1:]
	v := p.next()
	if strings.IndexByte("srac", s.verb) >= 0 {
		return pad(p.textOf(v, s), s.width, s.align, " ")
	}
	if has("0") && s.align == '>' {
		s.align, s.fill = '=', "0"
	}
	return p.numberOf(v, s)
}

func (p *percent) textOf(v any, s spec) (text string) {
	switch s.verb {
	case 'c':
		if p.markup {
			Fail("%%c cannot be used in markup")
		}
		if text, ok := AsString(v); ok && utf8.RuneCountInString(text) == 1 {
			return text
		}
		return character(v)
	case 's':
		v = p.text(v)
	default:
		v = p.repr(v)
	}
	if p.markup {
		v = p.escape(v)
	}
	if text = p.Str(v); s.verb == 'a' {
		text = asciiOnly(text)
	}
	if s.precision >= 0 {
		return substring(text, 0, s.precision)
	}
	return text
}

func (p *percent) numberOf(v any, s spec) string {
	if p.markup && isString(v) {
		panic(unimplemented("formatting text as a number in markup"))
	}
	switch s.verb {
	case 'd', 'i', 'u':
		if f, ok := v.(float64); ok {
			v = truncate(f)
		}
		s.verb = 'd'
	case 'o', 'x', 'X':
		if p.markup {
			Fail("%%o and %%x cannot be used in markup")
		}
	case 'e', 'E', 'f', 'F', 'g', 'G':
		return s.float(toFloat(v))
	default:
		Fail("the format has an unknown directive")
	}
	if !isInt(v) {
		panic(typeError(v, "cannot be formatted as an integer"))
	}
	return s.integer(toBig(v))
}
