package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// known refuses characters of which Python, with its later Unicode, may know more.
func known(s string) string {
	for _, c := range s {
		// The two letters have since been given capitals, and the mark a new category.
		if c >= utf8.RuneSelf && (unicode.Is(unicode.Cn, c) || c == 'ƛ' || c == 'ɤ' || c == 0x1171e) {
			panic(unimplemented("classifying a character that has changed since Unicode %s", unicode.Version))
		}
	}
	return s
}

// isSpace is Python's idea of it, which takes in four separators more than Go's.
func isSpace(c rune) bool { return unicode.IsSpace(c) || 0x1c <= c && c <= 0x1f }

// IsBlank reports whether s has nothing but what Python takes for space.
func IsBlank(s string) bool { return strings.TrimFunc(s, isSpace) == "" }

func isLineEnd(c rune) bool {
	return '\n' <= c && c <= '\r' || 0x1c <= c && c <= 0x1e || c == 0x85 || c == 0x2028 || c == 0x2029
}

func isAlphanumeric(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) }
func isWordPart(c rune) bool     { return c == '_' || isAlphanumeric(c) }
func isLower(c rune) bool        { return unicode.In(c, unicode.Ll, unicode.Other_Lowercase) }
func isUpper(c rune) bool        { return unicode.In(c, unicode.Lu, unicode.Other_Uppercase) }
func isCased(c rune) bool        { return isLower(c) || isUpper(c) || unicode.IsTitle(c) }

func upper(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return cases.Upper(language.Und).String(known(s))
}

func lower(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	return recase(s, func(rune, int) func(string) string { return nil })
}

func casefold(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	if strings.ContainsFunc(s, func(c rune) bool { return unicode.Is(unicode.Cherokee, c) }) {
		panic(unimplemented("folding the case of Cherokee"))
	}
	return cases.Fold().String(known(s))
}

func titleChar(char string) string {
	if isASCII(char) {
		return strings.ToUpper(char)
	}
	return cases.Title(language.Und).String(char)
}

// recase maps each character by what choose returns for it and its offset. For
// nil that is to lower case, which depends on the characters around.
func recase(s string, choose func(c rune, at int) func(string) string) string {
	var b strings.Builder
	for at, c := range known(s) {
		switch change := choose(c, at); {
		case change != nil:
			b.WriteString(change(string(c)))
		case c == 'İ':
			b.WriteString("i\u0307")
		case c == 'Σ' && endsWord(s[:at], s[at+len("Σ"):]):
			b.WriteRune('ς')
		default:
			b.WriteRune(unicode.ToLower(c))
		}
	}
	return b.String()
}

// endsWord is Unicode's condition for a final sigma.
func endsWord(before, after string) bool {
	ignorable := func(c rune) bool {
		return unicode.In(c, unicode.Mn, unicode.Me, unicode.Cf, unicode.Lm, unicode.Sk) ||
			strings.ContainsRune("'.:\u00b7\u0387\u055f\u05f4\u2018\u2019\u2024\u2027\ufe13\ufe52\ufe55\uff07\uff0e\uff1a", c)
	}
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRightFunc(before, ignorable))
	next, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(after, ignorable))
	return isCased(last) && !isCased(next)
}

func capitalize(s string) string {
	return recase(s, func(_ rune, at int) func(string) string {
		if at == 0 {
			return titleChar
		}
		return nil
	})
}

func title(s string) string {
	return recase(s, func(_ rune, at int) func(string) string {
		if before, _ := utf8.DecodeLastRuneInString(s[:at]); !isCased(before) {
			return titleChar
		}
		return nil
	})
}

func swapCase(s string) string {
	return recase(s, func(c rune, _ int) func(string) string {
		switch {
		case isUpper(c):
			return nil
		case isLower(c):
			return upper
		}
		return strings.Clone
	})
}

// onlyCase reports whether s has cased characters, and all are as wanted.
func onlyCase(s string, wanted func(rune) bool) bool {
	return strings.ContainsFunc(known(s), wanted) &&
		!strings.ContainsFunc(s, func(c rune) bool { return isCased(c) && !wanted(c) })
}

func isTitled(s string) bool {
	inWord := false
	for _, c := range known(s) {
		if isCased(c) && isLower(c) != inWord {
			return false
		}
		inWord = isCased(c)
	}
	return strings.ContainsFunc(s, isCased)
}

// isDigit and isNumeric need tables that Go lacks for the characters they refuse.
func isDigit(c rune) bool {
	if unicode.Is(unicode.No, c) {
		panic(unimplemented("isdigit on numerals that are not decimal"))
	}
	return unicode.IsDigit(c)
}

func isNumeric(c rune) bool {
	if unicode.Is(unicode.Han, c) {
		panic(unimplemented("isnumeric on Chinese characters"))
	}
	return unicode.IsNumber(c)
}

func isIdentifier(s string) bool {
	if !isASCII(s) {
		panic(unimplemented("isidentifier on text that is not ASCII"))
	}
	return s != "" && !unicode.IsDigit(rune(s[0])) && strings.TrimFunc(s, isWordPart) == ""
}

func splitLines(s string, keepEnds bool) []string {
	var lines []string
	for s != "" {
		end := strings.IndexFunc(s, isLineEnd)
		if end < 0 {
			return append(lines, s)
		}
		_, size := utf8.DecodeRuneInString(s[end:])
		if strings.HasPrefix(s[end:], "\r\n") {
			size = 2
		}
		if keepEnds {
			end, size = end+size, 0
		}
		lines, s = append(lines, s[:end]), s[end+size:]
		fitItems(len(lines))
	}
	return lines
}
