package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEOF tokenKind = iota
	tokenData
	tokenPrint
	tokenPrintEnd
	tokenBlock
	tokenBlockEnd
	tokenName
	tokenString
	tokenNumber
	tokenOperator
)

const maxTokens = 1_000_000

type token struct {
	kind  tokenKind
	line  int
	text  string
	value any // of a number
}

func (t token) String() string {
	switch t.kind {
	case tokenEOF:
		return "the end of the template"
	case tokenPrintEnd, tokenBlockEnd:
		return "the end of the tag"
	case tokenString:
		return "a string"
	case tokenNumber:
		return "a number"
	}
	return "'" + t.text + "'"
}

type lexer struct {
	Delimiters
	source string
	pos    int
	line   int
	tokens []token
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func tokenize(source string, d Delimiters) []token {
	fitText(len(source))
	if !utf8.ValidString(source) {
		Fail("the template is not UTF-8")
	}
	l := lexer{Delimiters: d, source: strings.TrimSuffix(lineEnds.Replace(source), "\n"), line: 1}
	for l.pos < len(l.source) {
		l.dataAndTag()
	}
	l.emit(token{kind: tokenEOF})
	return l.tokens
}

func (l *lexer) rest() string { return l.source[l.pos:] }

func (l *lexer) advance(n int) {
	l.line += strings.Count(l.source[l.pos:l.pos+n], "\n")
	l.pos += n
}

func (l *lexer) skipTo(rest string) { l.advance(len(l.rest()) - len(rest)) }

func (l *lexer) emit(t token) {
	if len(l.tokens) >= maxTokens {
		panic(failureAt(l.line, "the template has more than %d tokens", maxTokens))
	}
	t.line = l.line
	l.tokens = append(l.tokens, t)
}

// data emits text, which the tag that follows it may strip.
func (l *lexer) data(text string, strip bool) {
	if strip {
		text = strings.TrimRightFunc(text, isSpace)
	}
	if text != "" {
		l.emit(token{kind: tokenData, text: text})
	}
}

func (l *lexer) dataAndTag() {
	at, opener := l.findOpener()
	rest := l.rest()
	inside, strip := cutSign(rest[at+len(opener):])
	l.data(rest[:at], strip)
	l.skipTo(inside)
	switch opener {
	case l.Comment:
		l.comment()
	case l.Print:
		l.tag(tokenPrint, tokenPrintEnd, l.PrintEnd)
	case l.Block:
		if after, ok := l.cutKeywordTag(inside, "raw", false); ok {
			l.skipTo(after)
			l.raw()
		} else {
			l.tag(tokenBlock, tokenBlockEnd, l.BlockEnd)
		}
	}
}

func (l *lexer) findOpener() (at int, opener string) {
	rest := l.rest()
	for ; ; at++ {
		next := strings.IndexByte(rest[at:], '{')
		if next < 0 {
			return len(rest), ""
		}
		at += next
		for _, opener := range [...]string{l.Print, l.Block, l.Comment} {
			if strings.HasPrefix(rest[at:], opener) {
				return at, opener
			}
		}
	}
}

func cutSign(s string) (rest string, minus bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

// cutCloser takes the end of a tag off s, with the space that a minus strips.
func cutCloser(s, closer string, allowPlus bool) (string, bool) {
	if !allowPlus && strings.HasPrefix(s, "+") {
		return s, false
	}
	s, strip := cutSign(s)
	s, ok := strings.CutPrefix(s, closer)
	if ok && strip {
		s = strings.TrimLeftFunc(s, isSpace)
	}
	return s, ok
}

func (l *lexer) cutKeywordTag(s, keyword string, allowPlus bool) (string, bool) {
	s, ok := strings.CutPrefix(strings.TrimLeftFunc(s, isSpace), keyword)
	if !ok {
		return s, false
	}
	return cutCloser(strings.TrimLeftFunc(s, isSpace), l.BlockEnd, allowPlus)
}

func (l *lexer) comment() {
	body, after, closed := strings.Cut(l.rest(), l.CommentEnd)
	// Jinja2 overlooks a comment or raw block that opens at the very end.
	if !closed && body != "" {
		panic(failureAt(l.line, "the comment has no end"))
	}
	if strings.HasSuffix(body, "-") {
		after = strings.TrimLeftFunc(after, isSpace)
	}
	l.skipTo(after)
}

func (l *lexer) raw() {
	rest := l.rest()
	for at := 0; rest != ""; at++ {
		next := strings.Index(rest[at:], l.Block)
		if next < 0 {
			panic(failureAt(l.line, "the raw block has no end"))
		}
		at += next
		inside, strip := cutSign(rest[at+len(l.Block):])
		if after, ok := l.cutKeywordTag(inside, "endraw", true); ok {
			l.data(rest[:at], strip)
			l.skipTo(after)
			return
		}
	}
}

func (l *lexer) tag(begin, end tokenKind, closer string) {
	l.emit(token{kind: begin})
	open := 0 // brackets: inside them a closer is just operators
	for {
		l.skipTo(strings.TrimLeftFunc(l.rest(), isSpace))
		if l.rest() == "" {
			return
		}
		if open == 0 {
			if after, ok := cutCloser(l.rest(), closer, end == tokenBlockEnd); ok {
				l.emit(token{kind: end})
				l.skipTo(after)
				return
			}
		}
		t, size := l.next()
		if t.kind == tokenOperator {
			switch t.text {
			case "(", "[", "{":
				open++
			case ")", "]", "}":
				if open--; open < 0 {
					panic(failureAt(l.line, "unexpected %s", t))
				}
			}
		}
		l.emit(t)
		l.advance(size)
	}
}

func (l *lexer) next() (t token, size int) {
	rest := l.rest()
	c, _ := utf8.DecodeRuneInString(rest)
	switch {
	case '0' <= c && c <= '9':
		return l.number()
	case c == '\'' || c == '"':
		return l.quoted()
	case c == '_' || unicode.IsLetter(c):
		size = len(rest) - len(strings.TrimLeftFunc(rest, isNamePart))
		return token{kind: tokenName, text: rest[:size]}, size
	}
	switch pair := rest[:min(2, len(rest))]; pair {
	case "//", "**", "==", "!=", ">=", "<=":
		return token{kind: tokenOperator, text: pair}, 2
	}
	if !strings.ContainsRune("+-/*%~[](){}><=.:|,;", c) {
		panic(failureAt(l.line, "unexpected character %q", c))
	}
	return token{kind: tokenOperator, text: rest[:1]}, 1
}

func isNamePart(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) }
