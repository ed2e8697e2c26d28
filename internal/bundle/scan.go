package bundle

import (
	"bytes"
	"fmt"
	"strings"
)

const maxNesting = 1000

// scanner checks JSON without building anything. After the first problem its
// methods do nothing, so callers look at problem once, at the end.
type scanner struct {
	text    []byte
	pos     int
	depth   int
	values  int // seen so far; lets a decoder allocate once
	problem string
	at      int // where the problem is
}

func (s *scanner) fail(at int, format string, args ...any) {
	if s.problem == "" {
		s.problem, s.at = fmt.Sprintf(format, args...), at
	}
	s.pos = len(s.text)
}

// expected never quotes the text, which may be secret.
func (s *scanner) expected(what string) {
	if s.pos >= len(s.text) {
		s.fail(len(s.text), "the JSON ends too early; is it truncated?")
	}
	s.fail(s.pos, "invalid JSON: expected %s", what)
}

// finish returns the first problem as "line:column: what", counting bytes.
func (s *scanner) finish() error {
	s.peek()
	if s.pos < len(s.text) {
		s.expected("nothing more")
	}
	if s.problem == "" {
		return nil
	}
	before := s.text[:s.at]
	return fmt.Errorf("%d:%d: %s", bytes.Count(before, []byte("\n"))+1, s.at-bytes.LastIndexByte(before, '\n'), s.problem)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.text); s.pos++ {
		if c := s.text[s.pos]; c > ' ' || (c != ' ' && c != '\n' && c != '\t' && c != '\r') {
			return c
		}
	}
	return 0
}

// accept steps over the very next byte if it is one of set.
func (s *scanner) accept(set string) bool {
	if s.pos < len(s.text) && strings.IndexByte(set, s.text[s.pos]) >= 0 {
		s.pos++
		return true
	}
	return false
}

// value steps over one value and returns its text.
func (s *scanner) value() []byte {
	c := s.peek()
	start := s.pos
	s.values++
	switch c {
	case '"':
		s.quoted()
	case '{':
		for more := s.open('}'); more; more = s.next('}') {
			s.key()
			s.value()
		}
	case '[':
		for more := s.open(']'); more; more = s.next(']') {
			s.value()
		}
	case 't':
		s.word("true")
	case 'f':
		s.word("false")
	case 'n':
		s.word("null")
	default:
		s.number()
	}
	return s.text[start:s.pos]
}

// members walks the object that is next; visit must step over each value.
func (s *scanner) members(what string, visit func(key []byte)) {
	if s.peek() != '{' {
		at := s.pos
		s.value()
		s.fail(at, "%q is not an object", what)
		return
	}
	s.values++
	for more := s.open('}'); more; more = s.next('}') {
		key := s.key()
		if s.problem != "" {
			return
		}
		visit(content(key))
	}
}

// scalar steps over one value, and returns it if it is a string or a number.
func (s *scanner) scalar() []byte {
	switch raw := s.value(); {
	case s.problem != "":
		return nil
	case raw[0] == '"':
		return content(raw)
	case raw[0] <= '9':
		return raw
	}
	return nil
}

// content returns what a checked string literal stands for.
func content(literal []byte) []byte {
	inner := literal[1 : len(literal)-1]
	if bytes.IndexByte(inner, '\\') < 0 {
		return inner
	}
	return []byte(unescape(string(inner)))
}

// open enters a list or object and reports whether it has anything in it.
func (s *scanner) open(closer byte) bool {
	if s.depth == maxNesting {
		s.fail(s.pos, "the JSON is nested more than %d deep", maxNesting)
		return false
	}
	s.pos++
	if s.peek() == closer {
		s.pos++
		return false
	}
	s.depth++
	return true
}

// next steps over a comma or the closer, and reports whether more follows.
func (s *scanner) next(closer byte) bool {
	switch s.peek() {
	case ',':
		s.pos++
		return true
	case closer:
		s.pos++
	default:
		s.expected("a comma or " + string(closer))
	}
	s.depth--
	return false
}

func (s *scanner) key() []byte {
	if s.peek() != '"' {
		s.expected("a key")
		return nil
	}
	start := s.pos
	s.quoted()
	literal := s.text[start:s.pos]
	if s.peek() != ':' {
		s.expected("a colon")
		return nil
	}
	s.pos++
	return literal
}

// verbatim marks the bytes that stand for themselves in a string.
var verbatim = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= ' ' && c != '"' && c != '\\'
	}
	return table
}()

func (s *scanner) quoted() {
	s.pos++
	for s.problem == "" {
		text, i := s.text, s.pos
		for i < len(text) && verbatim[text[i]] {
			i++
		}
		s.pos = i
		switch {
		case i < len(text) && text[i] == '"':
			s.pos++
			return
		case i < len(text) && text[i] == '\\':
			s.pos++
			s.escape()
		default:
			s.expected("a closing quote")
		}
	}
}

func (s *scanner) escape() {
	if s.accept(`n"\/bfrt`) {
		return
	}
	const hex = "0123456789abcdefABCDEF"
	if valid := s.accept("u") && s.accept(hex) && s.accept(hex) && s.accept(hex) && s.accept(hex); !valid {
		s.expected("an escape sequence")
	}
}

func (s *scanner) word(word string) {
	for i := range len(word) {
		if !s.accept(word[i : i+1]) {
			s.expected("a value")
			return
		}
	}
}

func (s *scanner) number() {
	s.accept("-")
	if !s.accept("0") {
		s.digits("a value")
	}
	if s.accept(".") {
		s.digits("a digit")
	}
	if s.accept("eE") {
		s.accept("+-")
		s.digits("a digit")
	}
}

func (s *scanner) digits(what string) {
	start := s.pos
	for s.pos < len(s.text) && '0' <= s.text[s.pos] && s.text[s.pos] <= '9' {
		s.pos++
	}
	if s.pos == start {
		s.expected(what)
	}
}
