package jinja

import (
	"strings"
	"unicode/utf8"
)

const prettyWidth = 80

func pprint(r *Run, a Args) any {
	start := len(r.out)
	r.pretty(a.At[0], 0, 0, true)
	return r.take(start)
}

func (r *Run) oneLine(v any) string {
	start := len(r.out)
	(&printer{Run: r, pretty: true}).value(v)
	return r.take(start)
}

// pretty writes v from a column, leaving room after it for so many closing characters.
func (r *Run) pretty(v any, column, closing int, top bool) {
	line := r.oneLine(v)
	if utf8.RuneCountInString(line) <= prettyWidth-column-closing {
		r.write(line)
		return
	}
	r.Enter()
	defer r.Leave()
	each := func(opener, closer string, items []any, write func(item any, closing int)) {
		r.write(opener)
		for i, item := range items {
			if i == len(items)-1 {
				write(item, closing+len(closer))
			} else {
				write(item, 1)
				r.write(",\n" + repeat(" ", column+1))
			}
		}
		r.write(closer)
	}
	item := func(item any, closing int) { r.pretty(item, column+1, closing, false) }
	switch v := v.(type) {
	case string:
		r.prettyString(v, column, closing, top)
	case *List:
		each("[", "]", v.Items, item)
	case *tuple:
		switch {
		case v.group:
			r.write(line)
		case len(v.items) == 1:
			each("(", ",)", v.items, item)
		default:
			each("(", ")", v.items, item)
		}
	case *Dict:
		each("{", "}", r.sorted(r.Items(v), itself, false), func(key any, closing int) {
			label := r.oneLine(key) + ": "
			value, _ := r.Get(v, key)
			r.write(label)
			r.pretty(value, column+1+utf8.RuneCountInString(label), closing, false)
		})
	default:
		checkTransparent(v)
		r.write(line)
	}
}

// prettyString writes s as several literals, broken at line ends and after spaces.
func (r *Run) prettyString(s string, column, closing int, top bool) {
	if top {
		column, closing = column+1, closing+1
	}
	var literals []string
	lines := splitLines(s, true)
	for i, line := range lines {
		for start, end := 0, 0; start < len(line); {
			word := strings.TrimLeftFunc(line[end:], func(c rune) bool { return !isSpace(c) })
			next := len(line) - len(strings.TrimLeftFunc(word, isSpace))
			room := prettyWidth - column
			if i == len(lines)-1 && next == len(line) {
				room -= closing
			}
			r.Spend(1 + (next-start)/8)
			if end > start && (end == len(line) || utf8.RuneCountInString(quote(line[start:next])) > room) {
				literals, start = append(literals, quote(line[start:end])), end
			}
			end = next
		}
	}
	if len(literals) < 2 {
		r.write(quote(s))
		return
	}
	text := r.join("\n"+repeat(" ", column), r.stringList(literals).Items)
	if top {
		text = "(" + text + ")"
	}
	r.write(text)
}
