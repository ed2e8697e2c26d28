package bundle

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Decode reads one JSON value.
func Decode(text []byte) (*Value, error) {
	s := scanner{text: text}
	s.value()
	if err := s.finish(); err != nil {
		return nil, err
	}
	return decode(text, s.values), nil
}

// decode builds the tree of text, in which a scanner has counted count values
// and found no problem. The top value has room for one more member.
func decode(text []byte, count int) *Value {
	d := decoder{
		rest:    string(text),
		values:  make([]Value, count),
		members: make([]Member, 0, count),
		open:    make([]Member, 0, min(count, 32)),
	}
	return d.value(nil)
}

type decoder struct {
	rest    string
	values  []Value  // not handed out yet
	members []Member // of finished lists and objects
	open    []Member // of those still being read
}

// skip steps over all that separates values, and returns the next byte.
func (d *decoder) skip() byte {
	for d.rest[0] <= ' ' || d.rest[0] == ',' || d.rest[0] == ':' {
		d.rest = d.rest[1:]
	}
	return d.rest[0]
}

func (d *decoder) value(parent *Value) *Value {
	v := &d.values[0]
	d.values = d.values[1:]
	v.parent = parent
	switch d.skip() {
	case '"':
		v.Kind, v.Text = String, d.quoted()
	case '{':
		v.Kind = Object
		d.container(v, '}')
	case '[':
		v.Kind = List
		d.container(v, ']')
	case 'n':
		d.bare()
	case 't', 'f':
		v.Kind, v.Text = Boolean, d.bare()
	default:
		v.Kind, v.Text = Number, d.bare()
	}
	return v
}

func (d *decoder) container(v *Value, closer byte) {
	d.rest = d.rest[1:]
	first, ascending := len(d.open), true
	for d.skip() != closer {
		var key string
		if v.Kind == Object {
			key = d.quoted()
			ascending = ascending && (len(d.open) == first || d.open[len(d.open)-1].Key < key)
		}
		member := Member{key, d.value(v)}
		d.open = append(d.open, member)
	}
	d.rest = d.rest[1:]

	members := d.open[first:]
	if !ascending { // the bundler sorts keys, which proves them distinct
		members = lastOfEachKey(members)
	}
	start := len(d.members)
	d.members = append(d.members, members...)
	v.Members = d.members[start:]
	d.open = d.open[:first]
}

// lastOfEachKey keeps the last value of a repeated key, in the place of the first.
func lastOfEachKey(members []Member) []Member {
	places := make(map[string]int, len(members))
	unique := members[:0]
	for _, m := range members {
		if i, repeated := places[m.Key]; repeated {
			unique[i] = m
		} else {
			places[m.Key] = len(unique)
			unique = append(unique, m)
		}
	}
	return unique
}

func (d *decoder) bare() string {
	end := 0
	for end < len(d.rest) && d.rest[end] > ' ' && d.rest[end] != ',' && d.rest[end] != '}' && d.rest[end] != ']' {
		end++
	}
	word := d.rest[:end]
	d.rest = d.rest[end:]
	return word
}

func (d *decoder) quoted() string {
	end, escaped := 1, false
	for ; d.rest[end] != '"'; end++ {
		if d.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	inner := d.rest[1:end]
	d.rest = d.rest[end+1:]
	if escaped {
		return unescape(inner)
	}
	return inner
}

// unescape reads the inside of a checked string literal. JavaScript keeps half
// a surrogate pair, so that is stored as UTF-8 would if it allowed it.
func unescape(inner string) string {
	var out strings.Builder
	out.Grow(len(inner))
	for {
		plain, rest, found := strings.Cut(inner, `\`)
		out.WriteString(plain)
		if !found {
			return out.String()
		}
		if rest[0] != 'u' {
			out.WriteByte(shortMeanings[strings.IndexByte(shortEscapes, rest[0])])
			inner = rest[1:]
			continue
		}
		r := codeUnit(rest[1:])
		inner = rest[5:]
		if strings.HasPrefix(inner, `\u`) {
			if pair := utf16.DecodeRune(r, codeUnit(inner[2:])); pair != utf8.RuneError {
				r, inner = pair, inner[6:]
			}
		}
		if utf16.IsSurrogate(r) {
			out.Write([]byte{0xed, 0x80 | byte(r>>6&0x3f), 0x80 | byte(r&0x3f)})
		} else {
			out.WriteRune(r)
		}
	}
}

const (
	shortEscapes  = `n"\tbfr/`
	shortMeanings = "\n\"\\\t\b\f\r/"
)

func codeUnit(hex string) rune {
	unit, _ := strconv.ParseUint(hex[:4], 16, 16)
	return rune(unit)
}
