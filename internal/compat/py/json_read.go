package py

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// ParseJSON is json.loads: key order is kept, so is the difference between 1
// and 1.0, and NaN and Infinity are numbers. Errors are of type *SyntaxError.
func ParseJSON(text []byte) (any, error) { return (&jsonReader{text: text}).parse() }

func (r *jsonReader) parse() (any, error) {
	if err := CheckUTF8(r.text); err != nil {
		return nil, err
	}
	v, err := r.value(0)
	if err != nil {
		return nil, err
	}
	if r.skipSpace(); r.pos < len(r.text) {
		return nil, r.fail("more text follows the JSON value")
	}
	return v, nil
}

type jsonReader struct {
	text []byte
	pos  int
	// overwrote is set once a key has replaced another.
	overwrote bool
}

var jsonWords = []struct {
	word  string
	value any
}{
	{"null", nil}, {"true", true}, {"false", false},
	{"NaN", math.NaN()}, {"Infinity", math.Inf(1)}, {"-Infinity", math.Inf(-1)},
}

func (r *jsonReader) value(depth int) (any, error) {
	if depth > maxDepth {
		return nil, r.fail(tooDeep)
	}
	switch {
	case r.token(`"`):
		return r.string()
	case r.take("{"):
		return r.object(depth)
	case r.take("["):
		return r.array(depth)
	}
	for _, w := range jsonWords {
		if r.take(w.word) {
			return w.value, nil
		}
	}
	return r.number()
}

func (r *jsonReader) object(depth int) (any, error) {
	dict := NewDict()
	for !r.token("}") {
		if dict.Len() > 0 && !r.token(",") {
			return nil, r.fail("expected ',' or '}'")
		}
		if !r.token(`"`) {
			return nil, r.fail("expected a key in double quotes")
		}
		key, err := r.string()
		if err != nil {
			return nil, err
		}
		if !r.token(":") {
			return nil, r.fail("expected ':'")
		}
		value, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		size := dict.Len()
		dict.Set(key, value)
		r.overwrote = r.overwrote || dict.Len() == size
	}
	return dict, nil
}

func (r *jsonReader) array(depth int) (any, error) {
	list := []any{}
	for !r.token("]") {
		if len(list) > 0 && !r.token(",") {
			return nil, r.fail("expected ',' or ']'")
		}
		item, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

// string reads on from just after the opening quote.
func (r *jsonReader) string() (any, error) {
	var b []byte
	for start := r.pos; r.pos < len(r.text); {
		switch c := r.text[r.pos]; {
		case c == '"':
			s := string(b) + string(r.text[start:r.pos])
			r.pos++
			return s, nil
		case c == '\\':
			b = append(b, r.text[start:r.pos]...)
			char, size := jsonEscape(r.text[r.pos:])
			if size == 0 {
				return nil, r.fail("invalid escape")
			}
			b = appendRune(b, char)
			r.pos += size
			start = r.pos
		case c < ' ':
			return nil, r.fail("a control character in a string must be escaped")
		default:
			r.pos++
		}
	}
	return nil, r.fail("a string is not closed")
}

// jsonEscape decodes the escape that starts text; size is 0 if it is invalid.
func jsonEscape(text []byte) (char rune, size int) {
	if len(text) < 2 {
		return 0, 0
	}
	if i := strings.IndexByte(shortEscapes+"/", text[1]); i >= 0 {
		return rune((shortEscaped + "/")[i]), 2
	}
	return unicodeEscape(text)
}

// unicodeEscape decodes a leading \uXXXX, or two if they are a surrogate pair.
func unicodeEscape(text []byte) (char rune, size int) {
	first, ok := codeUnit(text)
	if !ok {
		return 0, 0
	}
	second, _ := codeUnit(text[6:])
	if pair := utf16.DecodeRune(first, second); pair != unicode.ReplacementChar {
		return pair, 12
	}
	return first, 6
}

func codeUnit(text []byte) (rune, bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(n), err == nil
}

func (r *jsonReader) number() (any, error) {
	start := r.pos
	r.take("-")
	ok := r.take("0") || r.digits()
	if ok && r.take(".") {
		ok = r.digits()
	}
	if ok && (r.take("e") || r.take("E")) {
		_ = r.take("+") || r.take("-")
		ok = r.digits()
	}
	if !ok {
		return nil, errorAt(r.text, start, "expected a value")
	}
	if r.pos-start > MaxDigits && !bytes.ContainsAny(r.text[start:r.pos], ".eE") {
		return nil, errorAt(r.text, start, "an integer has too many digits")
	}
	return jsonNumber(string(r.text[start:r.pos])), nil
}

// MaxDigits is Python's limit on integers read from text, which takes quadratic time.
const MaxDigits = 4300

// jsonNumber converts the text of a valid JSON number.
func jsonNumber(text string) any {
	if !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n
		}
		if n, ok := new(big.Int).SetString(text, 10); ok {
			return n
		}
	}
	f, _ := strconv.ParseFloat(text, 64) // out of range is infinite, as in Python
	return f
}

func (r *jsonReader) digits() bool {
	start := r.pos
	for r.pos < len(r.text) && isDigit(r.text[r.pos]) {
		r.pos++
	}
	return r.pos > start
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// take consumes s if it comes next.
func (r *jsonReader) take(s string) bool {
	end := r.pos + len(s)
	if end > len(r.text) || string(r.text[r.pos:end]) != s {
		return false
	}
	r.pos = end
	return true
}

// token is take after any white space.
func (r *jsonReader) token(s string) bool {
	r.skipSpace()
	return r.take(s)
}

func (r *jsonReader) skipSpace() {
	for r.pos < len(r.text) && strings.IndexByte(" \n\t\r", r.text[r.pos]) >= 0 {
		r.pos++
	}
}

func (r *jsonReader) fail(problem string) error { return errorAt(r.text, r.pos, problem) }
