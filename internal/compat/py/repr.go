package py

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Str is Python's str(v).
func Str(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case Timestamp:
		return v.str()
	}
	return Repr(v)
}

// Repr is Python's repr(v).
func Repr(v any) string {
	return string(appendRepr(nil, v, nil))
}

// FormatFloat is Python's repr of a float.
func FormatFloat(f float64) string {
	switch abs := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case abs != 0 && (abs < 1e-4 || abs >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', -1, 64) + ".0"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// appendRepr is given the containers it is inside of, to cut cycles as Python does.
func appendRepr(b []byte, v any, inside []any) []byte {
	switch v := v.(type) {
	case nil:
		return append(b, "None"...)
	case bool:
		if v {
			return append(b, "True"...)
		}
		return append(b, "False"...)
	case int64:
		return strconv.AppendInt(b, v, 10)
	case float64:
		return append(b, FormatFloat(v)...)
	case string:
		return appendQuoted(b, v, false)
	case Binary:
		return appendQuoted(append(b, 'b'), v.data, true)
	case Timestamp:
		return append(b, v.repr()...)
	case []any:
		if len(v) == 0 {
			return append(b, "[]"...)
		}
		if slices.Contains(inside, any(&v[0])) {
			return append(b, "[...]"...)
		}
		inside = append(inside, &v[0])
		b = append(b, '[')
		for i, item := range v {
			b = appendRepr(appendComma(b, i), item, inside)
		}
		return append(b, ']')
	case *Dict:
		if slices.Contains(inside, any(v)) {
			return append(b, "{...}"...)
		}
		inside = append(inside, v)
		b = append(b, '{')
		for i := range v.Len() {
			b = appendRepr(appendComma(b, i), v.entries[i].key, inside)
			b = appendRepr(append(b, ": "...), v.entries[i].value, inside)
		}
		return append(b, '}')
	}
	return fmt.Append(b, v)
}

func appendComma(b []byte, i int) []byte {
	if i == 0 {
		return b
	}
	return append(b, ", "...)
}

func appendQuoted(b []byte, s string, asBytes bool) []byte {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	b = utf8.AppendRune(b, quote)
	for s != "" {
		r, size := rune(s[0]), 1
		if !asBytes {
			r, size = decodeRune(s)
		}
		s = s[size:]
		switch {
		case r == quote || r == '\\':
			b = utf8.AppendRune(append(b, '\\'), r)
		case r == '\n':
			b = append(b, `\n`...)
		case r == '\r':
			b = append(b, `\r`...)
		case r == '\t':
			b = append(b, `\t`...)
		case unicode.IsPrint(r) && (!asBytes || r < utf8.RuneSelf):
			b = utf8.AppendRune(b, r)
		case r <= 0xff:
			b = fmt.Appendf(b, `\x%02x`, r)
		case r <= 0xffff:
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = fmt.Appendf(b, `\U%08x`, r)
		}
	}
	return utf8.AppendRune(b, quote)
}

func (t Timestamp) str() string {
	if !t.hasClock {
		return t.clock.Format("2006-01-02")
	}
	s := t.clock.Format("2006-01-02 15:04:05")
	if t.clock.Nanosecond() != 0 {
		s += t.clock.Format(".000000")
	}
	switch minutes := t.offset / 60; {
	case !t.hasZone:
		return s
	case minutes < 0:
		return fmt.Sprintf("%s-%02d:%02d", s, -minutes/60, -minutes%60)
	default:
		return fmt.Sprintf("%s+%02d:%02d", s, minutes/60, minutes%60)
	}
}

func (t Timestamp) repr() string {
	c := t.clock
	args := fmt.Sprintf("%d, %d, %d", c.Year(), c.Month(), c.Day())
	if !t.hasClock {
		return "datetime.date(" + args + ")"
	}
	args += fmt.Sprintf(", %d, %d", c.Hour(), c.Minute())
	if c.Nanosecond() != 0 {
		args += fmt.Sprintf(", %d, %d", c.Second(), c.Nanosecond()/1000)
	} else if c.Second() != 0 {
		args += fmt.Sprintf(", %d", c.Second())
	}
	switch {
	case t.offset > 0:
		args += fmt.Sprintf(", tzinfo=datetime.timezone(datetime.timedelta(seconds=%d))", t.offset)
	case t.offset < 0:
		args += fmt.Sprintf(", tzinfo=datetime.timezone(datetime.timedelta(days=-1, seconds=%d))", secondsPerDay+t.offset)
	case t.hasZone:
		args += ", tzinfo=datetime.timezone.utc"
	}
	return "datetime.datetime(" + args + ")"
}

const secondsPerDay = 24 * 60 * 60
