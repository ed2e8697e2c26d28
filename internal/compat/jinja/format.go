package jinja

import "strings"

// formatter is the state of str.format.
type formatter struct {
	*Run
	values       []any
	named        any
	markup       bool
	next         int // for {}
	numberedByUs bool
	numbered     bool
}

func (r *Run) format(text any, values []any, named any) string {
	f := formatter{Run: r, values: values, named: named, markup: isMarkup(text)}
	return f.expand(r.Str(text), 2)
}

// expand fills in the fields of s. A field's spec may hold fields, so many levels deep.
func (f *formatter) expand(s string, levels int) string {
	start := len(f.out)
	for {
		at := strings.IndexAny(s, "{}")
		if at < 0 {
			f.write(s)
			return f.take(start)
		}
		f.Spend(1)
		f.write(s[:at])
		brace := s[at : at+1]
		switch s = s[at+1:]; {
		case strings.HasPrefix(s, brace):
			f.write(brace)
			s = s[1:]
		case brace == "}":
			Fail("the format has a } of its own")
		case levels == 0:
			Fail("the fields of the format are nested too deeply")
		default:
			var text string
			text, s = f.field(s, levels)
			f.write(text)
		}
	}
}

// field formats the field that s begins with, less its opening brace.
func (f *formatter) field(s string, levels int) (text, rest string) {
	inBrackets := false
	end := strings.IndexFunc(s, func(c rune) bool {
		inBrackets = c == '[' || inBrackets && c != ']'
		return !inBrackets && strings.ContainsRune("{}:!", c)
	})
	if end < 0 {
		Fail("a field of the format has no end")
	}
	v, rest := f.lookUp(s[:end]), s[end:]
	if len(rest) > 2 && rest[0] == '!' {
		v, rest = f.convert(v, rest[1]), rest[2:]
	}
	open := 1
	end = strings.IndexFunc(rest, func(c rune) bool {
		open += strings.Count(string(c), "{") - strings.Count(string(c), "}")
		return open == 0
	})
	if end < 0 || end > 0 && rest[0] != ':' {
		Fail("a field of the format is malformed")
	}
	layout := f.expand(strings.TrimPrefix(rest[:end], ":"), levels-1)
	if !f.markup {
		return f.formatValue(v, layout), rest[end+1:]
	}
	if !isMarkup(v) {
		v = f.formatValue(v, layout)
	} else if layout != "" {
		Fail("markup takes no format")
	}
	return string(f.escape(v)), rest[end+1:]
}

func (f *formatter) convert(v any, how byte) string {
	switch how {
	case 's':
		return f.Str(v)
	case 'r':
		return f.repr(v)
	case 'a':
		return asciiOnly(f.repr(v))
	}
	panic(failure("the format has an unknown conversion"))
}

// cutName splits a field's name before its next attribute or index.
func cutName(s string) (name, rest string) {
	if end := strings.IndexAny(s, ".["); end >= 0 {
		return s[:end], s[end:]
	}
	return s, ""
}

// keyOf makes a number of a name that is all digits.
func keyOf(name string) any {
	if strings.ContainsFunc(name, func(c rune) bool { return c > '9' && isDigit(c) }) {
		panic(unimplemented("reading digits other than 0 to 9"))
	}
	if name != "" && strings.Trim(name, "0123456789") == "" {
		if n, ok := parseInt(name, 10); ok {
			return n
		}
	}
	return name
}

func (f *formatter) lookUp(path string) any {
	name, path := cutName(path)
	v := f.argument(keyOf(name))
	for path != "" {
		f.Spend(1)
		closed := true
		if path[0] == '.' {
			name, path = cutName(path[1:])
			v = f.getAttr(v, name, false)
		} else {
			closed = path[0] == '[' && strings.Contains(path, "]")
			name, path, _ = strings.Cut(path[1:], "]")
			v = f.getItem(v, keyOf(name), false)
		}
		if name == "" || !closed {
			Fail("a field of the format is malformed")
		}
	}
	return v
}

func (f *formatter) argument(key any) any {
	if key == "" {
		key, f.numberedByUs = int64(f.next), true
		f.next++
	} else if isInt(key) {
		f.numbered = true
	}
	if f.numbered && f.numberedByUs {
		Fail("the format mixes {} with numbered fields")
	}
	from := f.named
	if isInt(key) {
		from = &tuple{items: f.values}
	}
	v, ok := f.Index(from, key)
	if !ok {
		Fail("there is no value for the field %s of the format", f.Quote(key))
	}
	return v
}

// formatValue is Python's format(v, layout).
func (r *Run) formatValue(v any, layout string) string {
	if layout == "" {
		return r.Str(v)
	}
	if !isString(v) && !isNumber(v) {
		panic(typeError(v, "takes no format"))
	}
	s := parseSpec(layout, isNumber(v))
	switch {
	case isString(v):
		return s.text(r.Str(v))
	case !isInt(v) || strings.IndexByte("eEfFgG%", s.verb) >= 0:
		return s.float(toFloat(v))
	case s.precision >= 0 || s.noNegativeZero:
		Fail("the format does not suit an integer")
	case s.verb == 'c':
		if s.sign != "" || s.alternate || s.grouping != "" {
			Fail("the format does not suit a character")
		}
		return pad(character(v), s.width, s.align, s.fill)
	}
	return s.integer(toBig(v))
}
