package jinja

import (
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var stringMethods, markupMethods, bytesMethods = map[string]*Func{}, map[string]*Func{}, map[string]*Func{}

// stringMethod registers a method whose body gets the string apart from the arguments.
func stringMethod(signature string, body func(r *Run, s string, a []any) any) {
	name, params, _ := strings.Cut(signature, "(")
	register(stringMethods, name+"(self, "+params, func(r *Run, a Args) any {
		return body(r, r.Str(a.At[0]), a.At[1:])
	})
}

func init() {
	registerCaseMethods()
	registerSearchMethods()
	registerSplitMethods()
	registerLayoutMethods()
	registerCodingMethods()
	register(stringMethods, "format(self, /, *, **)", func(r *Run, a Args) any {
		return r.format(a.At[0], a.At[1:], r.Keywords(a.Named))
	})
	register(stringMethods, "format_map(self, mapping, /)", func(r *Run, a Args) any { return r.format(a.At[0], nil, a.At[1]) })

	maps.Copy(markupMethods, stringMethods)
	register(markupMethods, "striptags(self, /)", func(r *Run, a Args) any { return r.stripTags(r.Str(a.At[0])) })
	register(markupMethods, "unescape(self, /)", func(r *Run, a Args) any { return unescapeHTML(r.Str(a.At[0])) })
}

// perChar charges for work that is slow for each character.
func (r *Run) perChar(s string) string {
	if !isASCII(s) {
		r.Spend(len(s))
	}
	r.Spend(len(s) / 8)
	return s
}

func registerCaseMethods() {
	for name, change := range map[string]func(string) string{
		"upper": upper, "lower": lower, "casefold": casefold, "capitalize": capitalize, "title": title, "swapcase": swapCase,
	} {
		stringMethod(name+"(/)", func(r *Run, s string, _ []any) any { return change(r.perChar(s)) })
	}
	every := func(is func(rune) bool) func(string) bool {
		return func(s string) bool { return s != "" && strings.TrimLeftFunc(known(s), is) == "" }
	}
	for name, is := range map[string]func(string) bool{
		"isalnum": every(isAlphanumeric), "isalpha": every(unicode.IsLetter), "isdecimal": every(unicode.IsDigit),
		"isdigit": every(isDigit), "isnumeric": every(isNumeric), "isspace": every(isSpace),
		"isascii": isASCII, "isidentifier": isIdentifier, "istitle": isTitled,
		"isprintable": func(s string) bool { return s == "" || every(unicode.IsPrint)(s) },
		"islower":     func(s string) bool { return onlyCase(s, isLower) },
		"isupper":     func(s string) bool { return onlyCase(s, isUpper) },
	} {
		stringMethod(name+"(/)", func(r *Run, s string, _ []any) any { return is(r.perChar(s)) })
	}
}

// window is the part of s that a search looks at, and the characters before it.
// It is false if start lies beyond end, where not even "" is found.
func window(s string, start, end any) (part string, skipped int, ok bool) {
	length := utf8.RuneCountInString(s)
	bounds := spanOf(length, start, end, nil)
	if from, _ := asIndex(start); from > length || bounds.start > bounds.stop {
		return "", 0, false
	}
	return substring(s, bounds.start, bounds.stop), bounds.start, true
}

func registerSearchMethods() {
	for name, search := range map[string]func(s, sub string) int{
		"find": strings.Index, "index": strings.Index, "rfind": strings.LastIndex, "rindex": strings.LastIndex,
	} {
		stringMethod(name+"(sub, start=None, end=None, /)", func(_ *Run, s string, a []any) any {
			part, skipped, ok := window(s, a[1], a[2])
			if at := search(part, WantString(a[0], "what to find")); ok && at >= 0 {
				return int64(skipped + utf8.RuneCountInString(part[:at]))
			}
			if strings.HasSuffix(name, "index") {
				Fail("%s did not find the text", name)
			}
			return int64(-1)
		})
	}
	stringMethod("count(sub, start=None, end=None, /)", func(_ *Run, s string, a []any) any {
		part, _, ok := window(s, a[1], a[2])
		if n := strings.Count(part, WantString(a[0], "what to count")); ok {
			return int64(n)
		}
		return int64(0)
	})
	for name, has := range map[string]func(s, affix string) bool{"startswith": strings.HasPrefix, "endswith": strings.HasSuffix} {
		stringMethod(name+"(affix, start=None, end=None, /)", func(r *Run, s string, a []any) any {
			part, _, ok := window(s, a[1], a[2])
			affixes := a[:1]
			if t, several := a[0].(*tuple); several {
				affixes = t.items
			}
			return slices.ContainsFunc(affixes, func(affix any) bool {
				r.Spend(1)
				r.scan(affix)
				return has(part, WantString(affix, name)) && ok
			})
		})
	}
	for name, trim := range map[string]func(s, affix string) string{"removeprefix": strings.TrimPrefix, "removesuffix": strings.TrimSuffix} {
		stringMethod(name+"(affix, /)", func(_ *Run, s string, a []any) any { return trim(s, WantString(a[0], name)) })
	}
	for name, trim := range map[string]func(string, func(rune) bool) string{
		"strip": strings.TrimFunc, "lstrip": strings.TrimLeftFunc, "rstrip": strings.TrimRightFunc,
	} {
		stringMethod(name+"(chars=None, /)", func(r *Run, s string, a []any) any {
			if a[0] == nil {
				return trim(s, isSpace)
			}
			chars := WantString(a[0], "what to strip")
			return trim(s, func(c rune) bool {
				r.Spend(1 + len(chars)/bytesPerStep)
				return strings.ContainsRune(chars, c)
			})
		})
	}
	stringMethod("replace(old, new, /, count=-1)", func(r *Run, s string, a []any) any {
		old, replacement := WantString(a[0], "what to replace"), WantString(a[1], "a replacement")
		count := strings.Count(s, old)
		if limit := wantIndex(a[2], "a count"); limit >= 0 {
			count = min(count, limit)
		}
		r.Spend(count / 8)
		fitText(times(count, len(replacement)))
		return strings.Replace(s, old, replacement, count)
	})
}

func separator(v any) string {
	sep := WantString(v, "a separator")
	if sep == "" {
		Fail("the separator is empty")
	}
	return sep
}

// split cuts at most limit pieces off the left of s, or off its right.
func split(s string, sep any, limit int, fromRight bool) []string {
	find, findSpace, trim := strings.Index, strings.IndexFunc, strings.TrimLeftFunc
	if fromRight {
		find, findSpace, trim = strings.LastIndex, strings.LastIndexFunc, strings.TrimRightFunc
	}
	var parts []string
	for ; ; limit-- {
		var at, size int
		if sep != nil {
			text := separator(sep)
			at, size = find(s, text), len(text)
		} else {
			if s = trim(s, isSpace); s == "" {
				break
			}
			at = findSpace(s, isSpace)
			_, size = utf8.DecodeRuneInString(s[max(at, 0):])
		}
		if at < 0 || limit == 0 {
			parts = append(parts, s)
			break
		}
		piece, rest := s[:at], s[at+size:]
		if fromRight {
			piece, rest = rest, piece
		}
		parts, s = append(parts, piece), rest
		fitItems(len(parts))
	}
	if fromRight {
		slices.Reverse(parts)
	}
	return parts
}

func (r *Run) stringList(texts []string) *List {
	r.Spend(len(texts))
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return r.NewList(items)
}

func registerSplitMethods() {
	for name, fromRight := range map[string]bool{"split": false, "rsplit": true} {
		stringMethod(name+"(/, sep=None, maxsplit=-1)", func(r *Run, s string, a []any) any {
			return r.stringList(split(s, a[0], wantIndex(a[1], "maxsplit"), fromRight))
		})
	}
	stringMethod("splitlines(/, keepends=False)", func(r *Run, s string, a []any) any {
		return r.stringList(splitLines(s, Truth(a[0])))
	})
	stringMethod("partition(sep, /)", func(r *Run, s string, a []any) any {
		if before, after, found := strings.Cut(s, separator(a[0])); found {
			return r.newTuple(before, a[0], after)
		}
		return r.newTuple(s, "", "")
	})
	stringMethod("rpartition(sep, /)", func(r *Run, s string, a []any) any {
		if parts := split(s, separator(a[0]), 1, true); len(parts) == 2 {
			return r.newTuple(parts[0], a[0], parts[1])
		}
		return r.newTuple("", "", s)
	})
	stringMethod("join(items, /)", func(r *Run, s string, a []any) any {
		items := r.Items(a[0])
		for _, item := range items {
			WantString(item, "an item to join")
		}
		return r.join(s, items)
	})
}

func registerLayoutMethods() {
	for name, align := range map[string]byte{"ljust": '<', "rjust": '>', "center": '^'} {
		stringMethod(name+"(width, fillchar=' ', /)", func(_ *Run, s string, a []any) any {
			width, fill := wantIndex(a[0], "a width"), WantString(a[1], "the filling")
			if utf8.RuneCountInString(fill) != 1 {
				Fail("the filling must be one character")
			}
			// Unlike a format, center puts the odd one on the left if the width is odd.
			if missing := width - utf8.RuneCountInString(s); align == '^' && missing > 0 && missing&width&1 == 1 {
				s = fill + s
			}
			return pad(s, width, align, fill)
		})
	}
	stringMethod("zfill(width, /)", func(_ *Run, s string, a []any) any {
		rest, _ := cutSign(s)
		sign := s[:len(s)-len(rest)]
		return sign + pad(rest, wantIndex(a[0], "a width")-len(sign), '>', "0")
	})
	stringMethod("expandtabs(/, tabsize=8)", func(r *Run, s string, a []any) any {
		size, column, start := wantIndex(a[0], "tabsize"), 0, len(r.out)
		for _, c := range r.perChar(s) {
			switch {
			case c != '\t':
				if r.write(string(c)); c == '\n' || c == '\r' {
					column = -1
				}
				column++
			case size > 0:
				r.write(repeat(" ", size-column%size))
				column = 0
			}
		}
		return r.take(start)
	})
}

func pad(s string, width int, align byte, fill string) string {
	missing := max(width-utf8.RuneCountInString(s), 0)
	switch align {
	case '<':
		return s + repeat(fill, missing)
	case '^':
		return repeat(fill, missing/2) + s + repeat(fill, missing-missing/2)
	}
	return repeat(fill, missing) + s
}

// IsUTF8 reports whether an encoding's name is one of Python's for UTF-8.
func IsUTF8(encoding string) bool {
	return slices.Contains([]string{"utf-8", "utf_8", "utf8"}, strings.ToLower(encoding))
}

func checkCoding(s string, encoding any) {
	name := WantString(encoding, "an encoding")
	if same := IsUTF8(name) && utf8.ValidString(s) || name == "ascii" && isASCII(s); !same {
		panic(unimplemented("encodings other than UTF-8"))
	}
}

func registerCodingMethods() {
	stringMethod("encode(/, encoding='utf-8', errors='strict')", func(r *Run, s string, a []any) any {
		checkCoding(s, a[0])
		return byteString(r.made(s))
	})
	register(bytesMethods, "decode(self, /, encoding='utf-8', errors='strict')", func(_ *Run, a Args) any {
		s := string(a.At[0].(byteString))
		checkCoding(s, a.At[1])
		return s
	})
	register(bytesMethods, "hex(self, /)", func(_ *Run, a Args) any { return hex.EncodeToString([]byte(a.At[0].(byteString))) })
	stringMethod("maketrans(x, y=?, z='', /)", makeTranslation)
	stringMethod("translate(table, /)", func(r *Run, s string, a []any) any {
		table, start := WantDict(a[0], "translate"), len(r.out)
		for _, c := range s {
			r.Spend(1)
			switch to, ok := r.Get(table, int64(c)); {
			case !ok:
				r.write(string(c))
			case isInt(to):
				r.write(character(to))
			case to != nil:
				r.write(WantString(to, "a translation"))
			}
		}
		return r.take(start)
	})
}

func character(code any) string {
	n := wantIndex(code, "a character code")
	if n < 0 || n > utf8.MaxRune || !utf8.ValidRune(rune(n)) {
		Fail("the number is not that of a character")
	}
	return string(rune(n))
}

func makeTranslation(r *Run, _ string, a []any) any {
	table := r.NewDict()
	if isAbsent(a[1]) {
		for key, to := range r.Pairs(WantDict(a[0], "maketrans")) {
			if !isInt(key) {
				chars := []rune(WantString(key, "a key of maketrans"))
				if len(chars) != 1 {
					Fail("a key of maketrans must be one character")
				}
				key = int64(chars[0])
			}
			r.Set(table, key, to)
		}
		return table
	}
	from, to := []rune(WantString(a[0], "maketrans")), []rune(WantString(a[1], "maketrans"))
	if len(from) != len(to) {
		Fail("the first two arguments of maketrans differ in length")
	}
	r.Spend(len(from) + r.Len(a[2]))
	for i, c := range from {
		r.Set(table, int64(c), int64(to[i]))
	}
	for _, c := range WantString(a[2], "maketrans") {
		r.Set(table, int64(c), nil)
	}
	return table
}
