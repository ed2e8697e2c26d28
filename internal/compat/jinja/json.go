package jinja

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf16"
)

// encoder writes JSON as the tojson filter does, to the end of the output.
type encoder struct {
	*Run
	indented bool
	indent   string
	inside   map[any]bool
}

var htmlSafeJSON = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`)

func toJSON(r *Run, a Args) any {
	e := encoder{Run: r, indented: a.At[1] != nil, inside: map[any]bool{}}
	if e.indented && !isString(a.At[0]) {
		e.indent = indentation(a.At[1])
	}
	start := len(r.out)
	e.value(a.At[0])
	return Markup(htmlSafeJSON.Replace(r.take(start)))
}

func (e *encoder) value(v any) {
	if s, ok := AsString(v); ok {
		e.quote(s)
	} else if items, ok := sequence(v); ok {
		e.container(v, "[", "]", items, e.value)
	} else if d, ok := v.(*Dict); ok {
		e.container(v, "{", "}", e.sorted(e.Items(d), itself, false), func(key any) {
			if s, ok := AsString(key); ok {
				e.quote(s)
			} else {
				e.quote(e.scalar(key))
			}
			e.write(": ")
			value, _ := e.Get(d, key)
			e.value(value)
		})
	} else {
		e.write(e.scalar(v))
	}
}

func (e *encoder) scalar(v any) string {
	switch f, _ := v.(float64); {
	case v == nil:
		return "null"
	case !isNumber(v):
		panic(typeError(v, "cannot be written as JSON"))
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 0):
		return strings.Replace(e.Str(v), "inf", "Infinity", 1)
	}
	return strings.ToLower(e.Str(v))
}

func (e *encoder) container(v any, opener, closer string, items []any, write func(any)) {
	if e.inside[v] {
		Fail("a value that contains itself cannot be written as JSON")
	}
	e.Enter()
	e.inside[v] = true
	e.write(opener)
	for i, item := range items {
		e.Spend(1)
		if i > 0 {
			if e.write(","); !e.indented {
				e.write(" ")
			}
		}
		e.newLine()
		write(item)
	}
	if delete(e.inside, v); len(items) > 0 {
		e.newLine()
	}
	e.write(closer)
	e.Leave()
}

func (e *encoder) newLine() {
	if e.indented {
		e.write("\n" + repeat(e.indent, len(e.inside)))
	}
}

func (e *encoder) quote(s string) {
	e.write(`"`)
	for _, c := range e.perChar(s) {
		if i := strings.IndexRune("\"\\\b\f\n\r\t", c); i >= 0 {
			e.out = append(e.out, '\\', `"\bfnrt`[i])
		} else if ' ' <= c && c <= '~' {
			e.out = append(e.out, byte(c))
		} else {
			for _, unit := range utf16.AppendRune(nil, c) {
				e.out = fmt.Appendf(e.out, `\u%04x`, unit)
			}
		}
	}
	e.write(`"`)
}
