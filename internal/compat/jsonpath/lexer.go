package jsonpath

import (
	"regexp"
	"strings"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenName
	tokenInteger
	tokenFloat
	tokenBool
	tokenFunction // in backquotes
	tokenComparison
	tokenMark // punctuation, where and wherenot
)

type token struct {
	kind tokenKind
	text string
}

type rule struct {
	kind    tokenKind
	pattern *regexp.Regexp
}

func newRule(kind tokenKind, pattern string) rule {
	return rule{kind, regexp.MustCompile(`^(?:` + pattern + `)`)}
}

const wideLetters = `\x{4E00}-\x{9FA5}\x{1F600}-\x{1F64F}`

// The first rule that matches wins, even if a later one matches more.
var (
	basicRules = []rule{
		newRule(tokenName, `[a-zA-Z_@`+wideLetters+`][\w@\-`+wideLetters+`]*`),
		newRule(tokenInteger, `-?\d+`),
		newRule(tokenMark, `\.\.|[*.\[\]()$,:|&]`),
	}
	extendedRules = []rule{
		newRule(tokenBool, `true|false`),
		newRule(tokenName, `@?[a-zA-Z_][\w@\-]*`),
		newRule(tokenFloat, `-?\d+\.\d+`),
		newRule(tokenInteger, `-?\d+`),
		newRule(tokenComparison, `=~|==?|<=|>=|!=|<|>`),
		newRule(tokenMark, `\.\.|[*.\[\]()$,:|&?@]`),
	}
	quoted  = regexp.MustCompile(`^(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`(?:[^`\\\\]|\\\\.)*`)")
	escaped = regexp.MustCompile(`\\(.)`)
)

func tokenize(s string, rules []rule) (tokens []token, ok bool) {
	for {
		if s = strings.TrimLeft(s, " \t\n"); s == "" {
			return append(tokens, token{}), true
		}
		t, size := firstToken(s, rules)
		if size == 0 {
			return nil, false
		}
		tokens, s = append(tokens, t), s[size:]
	}
}

func firstToken(s string, rules []rule) (t token, size int) {
	if text := quoted.FindString(s); text != "" {
		t = token{tokenName, escaped.ReplaceAllString(text[1:len(text)-1], "$1")}
		if text[0] == '`' {
			t.kind = tokenFunction
		}
		return t, len(text)
	}
	for _, rule := range rules {
		if text := rule.pattern.FindString(s); text == "where" || text == "wherenot" {
			return token{tokenMark, text}, len(text)
		} else if text != "" {
			return token{rule.kind, text}, len(text)
		}
	}
	return token{}, 0
}
