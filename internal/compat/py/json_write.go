package py

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// MarshalJSON is json.dumps(v, sort_keys=True), to the byte. Errors name the
// path of the offending value, never the value.
func MarshalJSON(v any) ([]byte, error) {
	b, err := appendJSON(make([]byte, 0, 512), v, 0)
	if err != nil {
		return nil, err
	}
	return b, nil
}

func appendJSON(b []byte, v any, depth int) ([]byte, *valueError) {
	if depth > maxDepth {
		return nil, &valueError{problem: tooDeep}
	}
	switch v := v.(type) {
	case string:
		return appendJSONString(b, v), nil
	case []any:
		b = append(b, '[')
		for i, item := range v {
			var err *valueError
			if b, err = appendJSON(appendComma(b, i), item, depth+1); err != nil {
				return nil, err.underIndex(i)
			}
		}
		return append(b, ']'), nil
	case *Dict:
		members, err := sortedMembers(v)
		if err != nil {
			return nil, err
		}
		b = append(b, '{')
		for i, m := range members {
			b = append(appendJSONString(appendComma(b, i), m.name), ": "...)
			if b, err = appendJSON(b, m.value, depth+1); err != nil {
				return nil, err.underKey(m.name)
			}
		}
		return append(b, '}'), nil
	}
	text, err := spell(v)
	return append(b, text...), err
}

// spell returns a string as it is, and any other scalar as JSON text. That is
// also how each is written as a key.
func spell(v any) (string, *valueError) {
	switch v := v.(type) {
	case string:
		return v, nil
	case nil:
		return "null", nil
	case bool:
		return strconv.FormatBool(v), nil
	case int64:
		return strconv.FormatInt(v, 10), nil
	case *big.Int:
		return v.String(), nil
	case float64:
		switch {
		case math.IsNaN(v):
			return "NaN", nil
		case math.IsInf(v, 1):
			return "Infinity", nil
		case math.IsInf(v, -1):
			return "-Infinity", nil
		}
		return FormatFloat(v), nil
	}
	return "", notJSON(v)
}

type member struct {
	name       string
	key, value any
}

// members spells the keys of d, which must be of kinds that Python can sort together.
func members(d *Dict) ([]member, *valueError) {
	list := make([]member, 0, d.Len())
	texts, numbers := 0, 0
	for key, value := range d.All() {
		name, err := spell(key)
		if err != nil {
			err.problem = "in a key: " + err.problem
			return nil, err
		}
		if _, ok := key.(string); ok {
			texts++
		} else if key != nil {
			numbers++
		}
		list = append(list, member{name, key, value})
	}
	if n := len(list); n > 1 && texts != n && numbers != n {
		return nil, &valueError{problem: "keys of different types cannot be sorted; quote those that read as a number, a boolean (on, off, yes, no) or null"}
	}
	return list, nil
}

func sortedMembers(d *Dict) ([]member, *valueError) {
	list, err := members(d)
	slices.SortFunc(list, func(a, b member) int {
		if _, ok := a.key.(string); ok {
			return strings.Compare(a.name, b.name) // UTF-8 sorts by code point
		}
		return exactNumber(a.key).Cmp(exactNumber(b.key))
	})
	return list, err
}

func exactNumber(key any) *big.Float {
	f := new(big.Float)
	switch k := key.(type) {
	case bool:
		if k {
			f.SetInt64(1)
		}
	case int64:
		f.SetInt64(k)
	case *big.Int:
		f.SetInt(k)
	case float64:
		if !math.IsNaN(k) {
			f.SetFloat64(k)
		}
	}
	return f
}

// The characters that JSON escapes with one letter, and those letters.
const (
	shortEscaped = "\"\\\n\r\t\b\f"
	shortEscapes = `"\nrtbf`
)

func appendJSONString(b []byte, s string) []byte {
	b = append(b, '"')
	for {
		n := 0
		for n < len(s) && s[n] >= ' ' && s[n] <= '~' && s[n] != '"' && s[n] != '\\' {
			n++
		}
		b, s = append(b, s[:n]...), s[n:]
		if s == "" {
			return append(b, '"')
		}
		r, size := decodeRune(s)
		if i := strings.IndexByte(shortEscaped, s[0]); i >= 0 {
			b = append(b, '\\', shortEscapes[i])
		} else if r > 0xffff {
			high, low := utf16.EncodeRune(r)
			b = appendUnit(appendUnit(b, high), low)
		} else {
			b = appendUnit(b, r)
		}
		s = s[size:]
	}
}

func appendUnit(b []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	return append(b, '\\', 'u', hex[r>>12], hex[r>>8&0xf], hex[r>>4&0xf], hex[r&0xf])
}
