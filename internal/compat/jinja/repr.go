package jinja

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"qfleet/internal/compat/py"
)

// Str is Python's str(v).
func (r *Run) Str(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case Markup:
		return string(v)
	case int64:
		return strconv.FormatInt(v, 10)
	case py.Timestamp:
		return py.Str(v)
	case *undefined:
		checkStrict(v)
		return ""
	}
	return r.repr(v)
}

func (r *Run) repr(v any) string {
	start := len(r.out)
	(&printer{Run: r}).value(v)
	return r.take(start)
}

func (r *Run) join(separator string, items []any) string {
	start := len(r.out)
	for i, item := range items {
		if i > 0 {
			r.write(separator)
		}
		r.write(r.Str(item))
	}
	return r.take(start)
}

// printer writes a repr to the end of the output, which bounds its size.
type printer struct {
	*Run
	inside []any // the containers being printed, to cut cycles as Python does
	pretty bool  // as pprint does on one line
}

func (p *printer) value(v any) {
	p.Enter()
	defer p.Leave()
	switch v := v.(type) {
	case nil, bool, int64, float64, py.Timestamp, py.Binary:
		p.write(py.Repr(v))
	case *big.Int:
		p.Spend(v.BitLen() / 8)
		if v.Sign() < 0 {
			p.write("-")
		}
		p.write(digits(v, 10))
	case string:
		p.write(quote(v))
	case Markup:
		p.write("Markup(" + quote(string(v)) + ")")
	case byteString:
		p.write(quoteBytes(string(v)))
	case *List:
		p.container(v, "[", "]", func() { p.items(v.Items) })
	case *tuple:
		p.container(v, "(", ")", func() {
			if p.items(v.items); len(v.items) == 1 {
				p.write(",")
			}
		})
	case *Dict:
		p.container(v, "{", "}", func() { p.pairs(v) })
	case *view:
		if slices.Contains(p.inside, any(v)) {
			p.write("...")
			return
		}
		p.plainly(func() { p.container(v, v.kind+"([", "])", func() { p.items(p.Items(v)) }) })
	case *namespace:
		p.write("<Namespace ")
		p.plainly(func() { p.value(v.attributes) })
		p.write(">")
	default:
		p.write(p.object(v))
	}
}

func (p *printer) object(v any) string {
	switch v := v.(type) {
	case *undefined:
		return "Undefined"
	case *rangeValue:
		if v.step == 1 {
			return fmt.Sprintf("range(%d, %d)", v.start, v.stop)
		}
		return fmt.Sprintf("range(%d, %d, %d)", v.start, v.stop, v.step)
	case *loop:
		return fmt.Sprintf("<LoopContext %d/%d>", v.index+1, p.loopLength(v))
	case *macro:
		if v.stmt.kind == stmtCall {
			return "<Macro anonymous>"
		}
		return "<Macro " + quote(v.name()) + ">"
	case *iterator:
		panic(failure("a generator prints as a memory address, which is not reproducible: use list or join"))
	case *method:
		panic(failure("a method prints as a memory address, which is not reproducible: call it, or write d['name'] for a key"))
	}
	panic(unimplemented("printing a %s, whose text is not reproducible", TypeName(v)))
}

// plainly prints what pprint does not look into.
func (p *printer) plainly(write func()) {
	pretty := p.pretty
	p.pretty = false
	write()
	p.pretty = pretty
}

func (p *printer) container(v any, opener, closer string, content func()) {
	p.write(opener)
	p.Spend(len(p.inside) / 16)
	switch t, isTuple := v.(*tuple); {
	case slices.Contains(p.inside, v):
		if p.pretty {
			panic(failure("pprint shows a cycle by its memory address, which is not reproducible"))
		}
		p.write("...")
	case isTuple && t.group && p.pretty:
		p.plainly(content)
	default:
		p.inside = append(p.inside, v)
		content()
		p.inside = p.inside[:len(p.inside)-1]
	}
	p.write(closer)
}

func (p *printer) items(items []any) {
	for i, item := range items {
		if i > 0 {
			p.write(", ")
		}
		p.value(item)
	}
}

func (p *printer) pairs(d *Dict) {
	keys := p.Items(d)
	if p.pretty {
		p.sorted(keys, itself, false)
	}
	for i, key := range keys {
		if i > 0 {
			p.write(", ")
		}
		value, _ := p.Get(d, key)
		p.value(key)
		p.write(": ")
		p.value(value)
	}
}

func quote(s string) string { return py.Repr(known(s)) }

func quoteBytes(s string) string {
	// As Latin-1, each byte is a character that is escaped the way the byte is.
	chars := make([]rune, len(s))
	for i := range len(s) {
		chars[i] = rune(s[i])
	}
	return "b" + asciiOnly(py.Repr(string(chars)))
}

// asciiOnly escapes the other characters, as Python's ascii() does.
func asciiOnly(s string) string {
	var b strings.Builder
	for _, c := range s {
		switch {
		case c < utf8.RuneSelf:
			b.WriteRune(c)
		case c <= 0xff:
			fmt.Fprintf(&b, `\x%02x`, c)
		case c <= 0xffff:
			fmt.Fprintf(&b, `\u%04x`, c)
		default:
			fmt.Fprintf(&b, `\U%08x`, c)
		}
	}
	return b.String()
}
