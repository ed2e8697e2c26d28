package bundle

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// AppendJSON appends v as JavaScript's JSON.stringify spells it. That spelling
// reaches templates and hashes.
func (v *Value) AppendJSON(out []byte) []byte {
	switch v.Kind {
	case Boolean:
		return append(out, v.Text...)
	case Number:
		return AppendNumber(out, v.Float())
	case String:
		return AppendString(out, v.Text)
	case List:
		out = append(out, '[')
		for i, m := range v.Members {
			if i > 0 {
				out = append(out, ',')
			}
			out = m.Value.AppendJSON(out)
		}
		return append(out, ']')
	case Object:
		out = append(out, '{')
		for i, m := range indexesFirst(v.Members) {
			if i > 0 {
				out = append(out, ',')
			}
			out = m.Value.AppendJSON(append(AppendString(out, m.Key), ':'))
		}
		return append(out, '}')
	default:
		return append(out, "null"...)
	}
}

const noIndex = math.MaxUint32

// indexesFirst puts members in the order of a JavaScript object: keys that
// could index an array ascending, then the others as they came.
func indexesFirst(members []Member) []Member {
	if !slices.ContainsFunc(members, func(m Member) bool { return arrayIndex(m.Key) != noIndex }) {
		return members
	}
	return slices.SortedStableFunc(slices.Values(members), func(a, b Member) int {
		return cmp.Compare(arrayIndex(a.Key), arrayIndex(b.Key))
	})
}

func arrayIndex(key string) uint64 {
	if key == "0" || (key != "" && '1' <= key[0] && key[0] <= '9') {
		if index, err := strconv.ParseUint(key, 10, 32); err == nil {
			return index
		}
	}
	return noIndex
}

// AppendNumber appends f as JSON.stringify spells it.
func AppendNumber(out []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 0):
		return append(out, "null"...)
	case size == 0:
		return append(out, '0')
	case 1e-6 <= size && size < 1e21:
		return strconv.AppendFloat(out, f, 'f', -1, 64)
	}
	return append(out, strings.Replace(strconv.FormatFloat(f, 'e', -1, 64), "e-0", "e-", 1)...)
}

// AppendString appends s in quotes, escaping no more than JSON.stringify does.
func AppendString(out []byte, s string) []byte {
	out = append(out, '"')
	start := 0
	for i := 0; i < len(s); {
		c := s[i]
		if c < utf8.RuneSelf && verbatim[c] {
			i++
			continue
		}
		if _, size := utf8.DecodeRuneInString(s[i:]); size > 1 {
			i += size
			continue
		}
		out = append(out, s[start:i]...)
		switch short := strings.IndexByte(shortMeanings, c); {
		case short >= 0:
			out = append(out, '\\', shortEscapes[short])
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		case c == 0xed && i+2 < len(s) && s[i+1]&0xe0 == 0xa0 && s[i+2]&0xc0 == 0x80: // half a surrogate pair
			out = fmt.Appendf(out, `\ud%03x`, int(s[i+1]&0x3f)<<6|int(s[i+2]&0x3f))
			i += 2
		default:
			out = utf8.AppendRune(out, utf8.RuneError)
		}
		i++
		start = i
	}
	return append(append(out, s[start:]...), '"')
}
