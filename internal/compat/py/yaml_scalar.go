package py

import (
	"encoding/base64"
	"errors"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

const unsupportedTag = "the tag is unknown, or does not suit this value; text that starts with '!' must be quoted"

// The forms of YAML 1.1, as PyYAML narrows them.
var (
	intForm   = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)$`)
	floatForm = regexp.MustCompile(`^(([-+]?\d[\d_]*\.|\.\d)[\d_]*([eE][-+]\d+)?|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	timeForm  = regexp.MustCompile(`^(\d{4})-(\d\d?)-(\d\d?)(?:(?:[Tt]|[ \t]+)(\d\d?):(\d\d):(\d\d)(?:\.(\d*))?(?:[ \t]*(Z|[-+](\d\d?)(?::(\d\d))?))?)?$`)
)

func scalar(n *yaml.Node) (any, error) {
	tag := writtenTag(n)
	if tag == "" {
		if !isPlain(n) && n.Tag != "!" { // PyYAML types even quoted text after a lone "!"
			return n.Value, nil
		}
		tag = inferTag(n.Value)
	}
	var v any
	var ok bool
	switch tag {
	case "!!str":
		return n.Value, nil
	case "!!null":
		return nil, nil
	case "!!bool":
		v, ok = parseBool(n.Value)
	case "!!int":
		v, ok = parseInt(n.Value)
	case "!!float":
		v, ok = parseFloat(n.Value)
	case "!!timestamp":
		v, ok = parseTimestamp(n.Value)
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.Value), ""))
		v, ok = Binary{string(data)}, err == nil
	case "!!value", "!!merge":
		return nil, errorOn(n, "a lone '=' or '<<' must be quoted")
	default:
		return nil, errorOn(n, unsupportedTag)
	}
	if !ok {
		return nil, errorOn(n, "not a valid "+tag[2:]+"; quote it if it is text")
	}
	return v, nil
}

// inferTag types a plain scalar.
func inferTag(s string) string {
	switch s {
	case "", "~", "null", "Null", "NULL":
		return "!!null"
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON",
		"no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return "!!bool"
	case "=":
		return "!!value"
	case "<<":
		return "!!merge"
	}
	switch c := s[0]; {
	case !isDigit(c) && c != '-' && c != '+' && c != '.':
		return "!!str"
	case isDecimal(s) || intForm.MatchString(s):
		return "!!int"
	case strings.Contains(s, ".") && floatForm.MatchString(s):
		return "!!float"
	case len(s) >= len("2006-01-02") && s[4] == '-' && timeForm.MatchString(s): // so 2006-1-2 is text
		return "!!timestamp"
	}
	return "!!str"
}

// isDecimal spots the everyday integer without a regular expression.
func isDecimal(s string) bool {
	return s != "" && (s[0] != '0' || s == "0") && strings.Trim(s, "0123456789") == ""
}

func parseBool(s string) (value, ok bool) {
	switch strings.ToLower(s) {
	case "yes", "true", "on":
		return true, true
	case "no", "false", "off":
		return false, true
	}
	return false, false
}

// splitSign also drops the underscores that may group digits.
func splitSign(s string) (digits string, negative bool) {
	s = strings.TrimSpace(strings.ReplaceAll(s, "_", ""))
	if digits, negative = strings.CutPrefix(s, "-"); negative {
		return digits, true
	}
	return strings.TrimPrefix(s, "+"), false
}

func parseInt(s string) (any, bool) {
	if isDecimal(s) {
		if n, err := strconv.ParseInt(s, 10, 64); err == nil {
			return n, true
		}
	}
	s, negative := splitSign(s)
	if len(s) > MaxDigits {
		return nil, false
	}
	total, base := new(big.Int), 10
	if strings.HasPrefix(s, "0") {
		base = 0 // by prefix: 0b, 0x, or octal
	}
	for part := range strings.SplitSeq(s, ":") {
		n, ok := new(big.Int).SetString(part, base)
		if !ok {
			return nil, false
		}
		total.Mul(total, big.NewInt(60)).Add(total, n)
	}
	if negative {
		total.Neg(total)
	}
	return Narrow(total), true
}

func parseFloat(s string) (float64, bool) {
	s, negative := splitSign(strings.ToLower(s))
	if s == ".inf" || s == ".nan" {
		s = s[1:]
	}
	total, weight := 0.0, 1.0
	for _, part := range slices.Backward(strings.Split(s, ":")) {
		f, err := strconv.ParseFloat(part, 64)
		if errors.Is(err, strconv.ErrSyntax) || strings.Contains(part, "x") {
			return 0, false
		}
		total += float64(f * weight) // the conversion forbids a fused multiply-add, which rounds differently
		weight *= 60
	}
	if negative {
		total = math.Copysign(total, -1)
	}
	return total, true
}

func parseTimestamp(s string) (Timestamp, bool) {
	m := timeForm.FindStringSubmatch(s)
	if m == nil {
		return Timestamp{}, false
	}
	m[7] = (m[7] + "000000")[:6] // microseconds
	var n [11]int
	for i, digits := range m {
		n[i], _ = strconv.Atoi(digits) // an absent part is zero
	}
	clock := time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6], n[7]*1000, time.UTC)
	offset := n[9]*3600 + n[10]*60
	// time.Date carries what is out of range over to the next field.
	valid := n[1] > 0 && int(clock.Month()) == n[2] && clock.Day() == n[3] &&
		n[4] < 24 && n[5] < 60 && n[6] < 60 && offset < secondsPerDay
	if strings.HasPrefix(m[8], "-") {
		offset = -offset
	}
	return Timestamp{clock: clock, offset: offset, hasClock: m[4] != "", hasZone: m[8] != ""}, valid
}
