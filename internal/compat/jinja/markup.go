package jinja

import (
	"html"
	"regexp"
	"strings"
)

// Markup is text that is safe in HTML. What is joined to it gets escaped.
type Markup string

var htmlEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "'", "&#39;", `"`, "&#34;")

func isMarkup(v any) bool {
	_, ok := v.(Markup)
	return ok
}

func markupIf(safe bool, s string) any {
	if safe {
		return Markup(s)
	}
	return s
}

// text is str(v), except that Markup stays Markup.
func (r *Run) text(v any) any {
	if isString(v) {
		return v
	}
	return r.Str(v)
}

func (r *Run) escape(v any) Markup {
	if m, ok := v.(Markup); ok {
		return m
	}
	return Markup(r.made(htmlEscapes.Replace(r.Str(v))))
}

func (r *Run) joinMarkup(separator Markup, items []any) Markup {
	escaped := make([]any, len(items))
	for i, item := range items {
		escaped[i] = r.escape(item)
	}
	return Markup(r.join(string(separator), escaped))
}

// callOnMarkup calls a method of strings, escaping what it inserts and marking what it returns.
func (r *Run) callOnMarkup(fn *Func, a Args) any {
	switch fn.name {
	case "unescape", "striptags":
		return fn.call(r, a)
	case "join":
		if len(a.At) == 2 && len(a.Named) == 0 {
			return r.joinMarkup(a.At[0].(Markup), r.Items(a.At[1]))
		}
	case "replace", "ljust", "rjust", "center":
		if len(a.At) > 2 {
			a.At[2] = r.escape(a.At[2])
		}
	}
	result := fn.call(r, a)
	if s, ok := result.(string); ok {
		return Markup(s)
	}
	parts, _ := sequence(result)
	for i, part := range parts {
		parts[i] = Markup(r.Str(part))
	}
	return result
}

var (
	numericEntity = regexp.MustCompile(`&#[0-9xX]\w*;?|&n[GL]t;`)
	// The numeric entities that Go and Python are sure to read alike.
	plainEntity = regexp.MustCompile(`^&#(9|10|0*(3[2-9]|[4-9]\d|1[01]\d|1[6-9]\d|[2-9]\d\d|[1-9]\d{3})|[xX]0*([2-6a-fA-F][[:xdigit:]]|[1-9a-cA-C][[:xdigit:]]{2,3}));$`)
)

func unescapeHTML(s string) string {
	for _, entity := range numericEntity.FindAllString(s, -1) {
		if !plainEntity.MatchString(entity) {
			panic(unimplemented("unusual HTML character references"))
		}
	}
	return html.UnescapeString(s)
}

func (r *Run) stripTags(s string) string {
	for _, marks := range [][2]string{{"<!--", "-->"}, {"<", ">"}} {
		// Taking out one comment can join the halves of another.
		for {
			start := strings.Index(s, marks[0])
			length := strings.Index(s[max(start, 0):], marks[1])
			if start < 0 || length < 0 {
				break
			}
			s = s[:start] + s[start+length+len(marks[1]):]
			r.scan(s)
		}
	}
	r.Spend(len(s))
	return unescapeHTML(strings.Join(strings.FieldsFunc(s, isSpace), " "))
}
