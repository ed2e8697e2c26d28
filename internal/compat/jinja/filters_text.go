package jinja

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

var filters = map[string]*Func{}

func init() {
	for _, name := range []string{"upper", "lower", "capitalize"} {
		register(filters, name+"(s)", func(r *Run, a Args) any { return r.Method(r.text(a.At[0]), name) })
	}
	register(filters, "center(value, width=80)", func(r *Run, a Args) any { return r.Method(r.text(a.At[0]), "center", a.At[1]) })
	register(filters, "trim(value, chars=None)", func(r *Run, a Args) any { return r.Method(r.text(a.At[0]), "strip", a.At[1]) })
	register(filters, "string(value, /)", func(r *Run, a Args) any { return r.text(a.At[0]) })
	register(filters, "safe(value)", func(r *Run, a Args) any { return Markup(r.Str(a.At[0])) })
	register(filters, "escape(value, /)", func(r *Run, a Args) any { return r.escape(a.At[0]) }, "e")
	register(filters, "forceescape(value)", func(r *Run, a Args) any { return r.escape(r.Str(a.At[0])) })
	register(filters, "striptags(value)", func(r *Run, a Args) any { return r.stripTags(r.Str(a.At[0])) })
	register(filters, "wordcount(s)", func(r *Run, a Args) any {
		return int64(len(strings.FieldsFunc(known(r.perChar(r.Str(a.At[0]))), func(c rune) bool { return !isWordPart(c) })))
	})
	register(filters, "title(s)", titleWords)
	register(filters, "replace(s, old, new, count=None)", replace)
	register(filters, "format(value, *, **)", formatFilter)
	register(filters, "indent(s, width=4, first=False, blank=False)", indent)
	register(filters, "truncate(s, length=255, killwords=False, end='...', leeway=None)", shorten)
	register(filters, "wordwrap(s, width=79, break_long_words=True, wrapstring=None, break_on_hyphens=True)", wordwrap)
	register(filters, "urlencode(value)", urlencode)
	register(filters, "xmlattr(d, autospace=True)", xmlAttributes)
	register(filters, "tojson(value, indent=None)", toJSON)
	register(filters, "pprint(value)", pprint)
	register(filters, "urlize(*, **)", func(*Run, Args) any { panic(unimplemented("the filter urlize")) })
}

// titleWords differs from str.title in where it takes words to begin.
func titleWords(r *Run, a Args) any {
	s := r.perChar(r.Str(a.At[0]))
	isGap := func(c rune) bool { return isSpace(c) || strings.ContainsRune("-({[<", c) }
	var b strings.Builder
	for s != "" {
		word := strings.TrimLeftFunc(s, isGap)
		b.WriteString(s[:len(s)-len(word)])
		s = strings.TrimLeftFunc(word, func(c rune) bool { return !isGap(c) })
		word = word[:len(word)-len(s)]
		_, size := utf8.DecodeRuneInString(word)
		b.WriteString(upper(word[:size]) + lower(word[size:]))
	}
	return b.String()
}

func replace(r *Run, a Args) any {
	s, old, replacement, count := r.text(a.At[0]), r.text(a.At[1]), r.text(a.At[2]), a.At[3]
	if count == nil {
		count = int64(-1)
	}
	if !r.autoescape {
		s = r.Str(s)
	} else if isMarkup(old) || isMarkup(replacement) {
		s = r.escape(s)
	}
	return r.Method(s, "replace", old, replacement, count)
}

func formatFilter(r *Run, a Args) any {
	if len(a.Named) == 0 {
		return r.printf(r.text(a.At[0]), r.newTuple(a.At[1:]...))
	}
	if len(a.At) > 1 {
		Fail("format takes either positional or keyword arguments, not both")
	}
	return r.printf(r.text(a.At[0]), r.Keywords(a.Named))
}

func indentation(width any) string {
	if s, ok := AsString(width); ok {
		return s
	}
	return repeat(" ", wantIndex(width, "an indentation"))
}

func indent(r *Run, a Args) any {
	s, margin := WantString(a.At[0], "indent"), indentation(a.At[1])
	if isMarkup(a.At[1]) && !isMarkup(a.At[0]) {
		panic(unimplemented("indenting with markup"))
	}
	first, blank, start := Truth(a.At[2]), Truth(a.At[3]), len(r.out)
	for i, line := range splitLines(s+"\n", false) {
		r.Spend(1)
		if i > 0 {
			r.write("\n")
		}
		if i == 0 && first || i > 0 && (blank || line != "") {
			r.write(margin)
		}
		r.write(line)
	}
	return markupIf(isMarkup(a.At[0]), r.take(start))
}

func shorten(r *Run, a Args) any {
	s, length, end, leeway := a.At[0], a.At[1], a.At[3], a.At[4]
	if leeway == nil {
		leeway = int64(5)
	}
	kept := r.Operate("-", length, int64(r.Len(end)))
	if !r.Compare(">=", kept, int64(0)) || !r.Compare(">=", leeway, int64(0)) {
		Fail("truncate needs a length that holds its ending, and no negative leeway")
	}
	if r.Compare("<=", int64(r.Len(s)), r.Operate("+", length, leeway)) {
		return s
	}
	s = r.slice(s, nil, kept, nil)
	if !Truth(a.At[2]) {
		s = r.Method(s, "rsplit", " ", int64(1)).(*List).Items[0]
	}
	return r.add(s, end)
}

// PercentEncode is Python's urllib.parse.quote.
func PercentEncode(s, safe string) string {
	var keep [256]bool
	for _, c := range []byte(safe + "_.-~") {
		keep[c] = c < utf8.RuneSelf
	}
	var b strings.Builder
	for _, c := range []byte(s) {
		if keep[c] || c < utf8.RuneSelf && isAlphanumeric(rune(c)) {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}

func urlencode(r *Run, a Args) any {
	v := a.At[0]
	if isString(v) || !isIterable(v) {
		return PercentEncode(r.perChar(r.Str(v)), "/")
	}
	if d, ok := v.(*Dict); ok {
		v = &view{dict: d, kind: itemsView}
	}
	encode := func(v any) string {
		checkTransparent(v)
		return r.made(strings.ReplaceAll(PercentEncode(r.perChar(r.Str(v)), ""), "%20", "+"))
	}
	var fields []any
	for item := range r.iterate(v).all {
		pair := r.unpack(item, 2)
		fields = append(fields, encode(pair[0])+"="+encode(pair[1]))
	}
	return r.join("&", fields)
}

func xmlAttributes(r *Run, a Args) any {
	var attributes []any
	for key, value := range r.Pairs(WantDict(a.At[0], "xmlattr")) {
		if value == nil || isUndefined(value) {
			continue
		}
		if strings.ContainsAny(WantString(key, "an attribute's name"), " \t\n\r\f\v/>=") {
			Fail("%s cannot be the name of an attribute", r.Quote(key))
		}
		attributes = append(attributes, r.made(string(r.escape(key)+`="`+r.escape(value)+`"`)))
	}
	text := r.join(" ", attributes)
	if Truth(a.At[1]) && text != "" {
		text = " " + text
	}
	return markupIf(r.autoescape, text)
}
