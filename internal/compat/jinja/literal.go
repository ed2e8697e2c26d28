package jinja

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	floatLiteral = regexp.MustCompile(`^\d+(_\d+)*((\.\d+(_\d+)*)?[eE][+-]?\d+(_\d+)*|\.\d+(_\d+)*)`)
	intLiteral   = regexp.MustCompile(`^(?i:0b(_?[01])+|0o(_?[0-7])+|0x(_?[\da-f])+|[1-9](_?\d)*|0(_?0)*)`)
)

func (l *lexer) number() (t token, size int) {
	// In a.0.1 the digits are two indexes.
	if text := floatLiteral.FindString(l.rest()); text != "" && l.source[l.pos-1] != '.' {
		f, _ := parseFloat(text)
		return token{kind: tokenNumber, value: f}, len(text)
	}
	text := intLiteral.FindString(l.rest())
	n, ok := parseInt(text, 0)
	if !ok {
		panic(failureAt(l.line, "the integer has too many digits"))
	}
	return token{kind: tokenNumber, value: n}, len(text)
}

func (l *lexer) quoted() (t token, size int) {
	rest := l.rest()
	for i := 1; i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			i++
		case rest[0]:
			return token{kind: tokenString, text: l.unescape(rest[1:i])}, i + 1
		}
	}
	panic(failureAt(l.line, "the string has no end"))
}

func (l *lexer) unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var b strings.Builder
	for {
		before, after, found := strings.Cut(s, `\`)
		b.WriteString(before)
		if !found {
			return b.String()
		}
		text, size := l.escape(after)
		b.WriteString(text)
		s = after[size:]
	}
}

// escape reads what follows a backslash.
func (l *lexer) escape(s string) (text string, size int) {
	c, size := utf8.DecodeRuneInString(s)
	if i := strings.IndexRune(`\'"abfnrtv`, c); i >= 0 {
		return "\\'\"\a\b\f\n\r\t\v"[i : i+1], 1
	}
	switch {
	case c == '\n':
		return "", 1
	case c == 'N':
		panic(failureAt(l.line, `not implemented: \N{name} in a string`))
	case c >= utf8.RuneSelf:
		// Jinja2 spells the character as an escape, whose backslash ours then escapes.
		return asciiOnly(s[:size]), size
	case '0' <= c && c <= '7':
		digits := s[:min(3, len(s))]
		size = len(digits) - len(strings.TrimLeft(digits, "01234567"))
		code, _ := strconv.ParseInt(s[:size], 8, 32)
		return string(rune(code)), size
	case c == 'x' || c == 'u' || c == 'U':
		size = 1 + 2<<strings.IndexRune("xuU", c)
		code, err := strconv.ParseUint(s[1:min(size, len(s))], 16, 31)
		if err != nil || size > len(s) || code > utf8.MaxRune {
			panic(failureAt(l.line, `malformed \%c escape in a string`, c))
		}
		if !utf8.ValidRune(rune(code)) {
			panic(failureAt(l.line, "not implemented: half of a surrogate pair in a string"))
		}
		return string(rune(code)), size
	}
	return `\` + s[:1], 1
}
