package merge

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
)

// sameScalar reports whether the server, sent want, may serve it as live.
func (p place) sameScalar(live, want any) bool {
	switch {
	case !isScalar(live):
		return false
	case scalarID(live) == scalarID(want):
		return true
	case p.isQuantity():
		return sameQuantity(live, want)
	case p.storage == typed: // base64 is unwrapped, times are moved to UTC
		a, aOK := decode(live, p.typ)
		b, bOK := decode(want, p.typ)
		return aOK && bOK && equality.Semantic.DeepEqual(a, b)
	}
	return false
}

// holds reports whether live is the declared value, whatever the server has added or respelled.
func (p place) holds(live, declared any) bool {
	return contains(live, declared) || isScalar(declared) && p.sameScalar(live, declared)
}

func decode(v any, t reflect.Type) (any, bool) {
	encoded, err := json.Marshal(v)
	into := reflect.New(t)
	ok := err == nil && json.Unmarshal(encoded, into.Interface()) == nil
	return into.Elem().Interface(), ok
}

var resourceName = regexp.MustCompile(`^((requests|limits)\.)?(cpu|memory|storage|ephemeral-storage|hugepages-.+|.+/.+)$`)

// isQuantity goes by the names of the keys where there is no type to ask.
func (p place) isQuantity() bool {
	if p.storage == typed {
		return p.valueType() == reflect.TypeFor[resource.Quantity]()
	}
	switch p.parent {
	case "requests", "limits", "hard", "overhead":
		return resourceName.MatchString(p.key)
	case "emptyDir":
		return p.key == "sizeLimit"
	case "resourceFieldRef":
		return p.key == "divisor"
	}
	return false
}

func sameQuantity(live, want any) bool {
	a, aOK := parseQuantity(live)
	b, bOK := parseQuantity(want)
	if !aOK || !bOK {
		return false
	}
	if a.Cmp(b) == 0 {
		return true
	}
	b.RoundUp(resource.Milli) // as the server does in lists of resources
	return a.Cmp(b) == 0
}

// Arithmetic on a quantity such as 1e999999999 would not end.
var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{4}`)

func parseQuantity(v any) (resource.Quantity, bool) {
	s := strings.TrimSpace(fmt.Sprint(v))
	if hugeExponent.MatchString(s) {
		return resource.Quantity{}, false
	}
	q, err := resource.ParseQuantity(s)
	return q, err == nil
}

func isScalar(v any) bool {
	switch v.(type) {
	case nil, bool, string, json.Number:
		return true
	}
	return false
}

// scalarID is equal for scalars that the API server cannot tell apart. It holds
// a number as an int64 if it can, and else as a float64.
func scalarID(v any) any {
	number, ok := v.(json.Number)
	if !ok {
		return v
	}
	if n, err := number.Int64(); err == nil {
		return n
	}
	f, _ := number.Float64()
	if f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
		return int64(f)
	}
	return f
}

// isZero reports whether v is null, false, 0 or "".
func isZero(v any) bool {
	return isScalar(v) && slices.Contains([]any{nil, false, int64(0), ""}, scalarID(v))
}

// isEmpty reports whether v is null, "", {} or [].
func isEmpty(v any) bool {
	switch v := v.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return v == nil || v == ""
}
