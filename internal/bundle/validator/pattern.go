package validator

import (
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// matchTimeout ends a match that backtracks without end. The text then counts as wrong.
	matchTimeout = time.Second
	// backtrackingSlots is enough for a repeated group over some megabytes of text.
	backtrackingSlots = 16 << 20
)

// pattern is a regular expression of Python's, which may look ahead and behind.
type pattern struct {
	source   string
	compiled *regexp2.Regexp
}

func compilePattern(source string) (jsonschema.Regexp, error) {
	compiled, err := regexp2.Compile(fromPython(source), regexp2.OptionMaxBacktrackingStackSize(backtrackingSlots))
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = matchTimeout
	return &pattern{source, compiled}, nil
}

func (p *pattern) String() string { return p.source }

func (p *pattern) MatchString(text string) bool {
	matches, err := p.compiled.MatchString(text)
	return matches && err == nil
}

func (p *pattern) givesUpOn(text string) bool {
	_, err := p.compiled.MatchString(text)
	return err != nil
}

// pythonToken finds what may need another spelling: an escape, a character class, a named
// group, a reference to one, and a count without a minimum.
var pythonToken = regexp.MustCompile(`(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<|\(\?P=\w+\)|\{,\d*\}`)

var classToken = regexp.MustCompile(`(?s)\\.|\[`)

// fromPython respells the few things that regexp2, like .NET, reads otherwise.
func fromPython(source string) string {
	return pythonToken.ReplaceAllStringFunc(source, func(token string) string {
		switch {
		case token[0] == '[':
			return "[" + classToken.ReplaceAllStringFunc(token[1:], respell)
		case token[0] == '{':
			return "{0" + token[1:]
		case strings.HasPrefix(token, "(?P="):
			return `\k<` + token[len("(?P="):len(token)-1] + ">"
		}
		return respell(token)
	})
}

func respell(token string) string {
	switch token {
	case `\Z`:
		return `\z`
	case `\_`, `\<`, `\'`:
		return token[1:]
	case "[":
		return `\[` // In a class it could start a subtraction.
	case "(?P<":
		return "(?<"
	}
	return token
}
