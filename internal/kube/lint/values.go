package lint

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
)

// value checks a value against a Go type, which is a part of the struct parent.
func (l *linter) value(value any, t, parent reflect.Type) {
	if value == nil || isUnknown(value) {
		return
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	mapping, isMapping := value.(*py.Dict)
	list, isList := value.([]any)
	switch {
	case t.Kind() == reflect.Struct && decodesItself(t):
		l.selfDecoding(value, t)
	case t.Kind() == reflect.Struct && isMapping:
		l.fields(mapping, t, parent)
	case t.Kind() == reflect.Map && isMapping:
		l.keys(mapping)
		for key, member := range mapping.All() {
			l.inKey(py.Str(key), func() { l.value(member, t.Elem(), nil) })
		}
	case t == reflect.TypeFor[[]byte]():
		l.encoded(value)
	case t.Kind() == reflect.Slice && isList:
		for i, item := range list {
			l.inItem(i, func() { l.value(item, t.Elem(), parent) })
		}
	default:
		l.scalar(value, t)
	}
}

// scalar also gets the mappings and lists that are out of place.
func (l *linter) scalar(value any, t reflect.Type) {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		l.wrongType(value, "a mapping")
	case reflect.Slice:
		l.wrongType(value, "a list")
	case reflect.String:
		if text, isText := value.(string); isText {
			l.choice(text, t)
		} else {
			l.wrongType(value, "text")
		}
	case reflect.Bool:
		if _, isBool := value.(bool); !isBool {
			l.wrongType(value, "true or false")
		}
	case reflect.Int32, reflect.Int64:
		if n, isWhole := whole(value); !isWhole {
			l.wrongType(value, "a whole number")
		} else if t.OverflowInt(n) {
			l.refuse(value, "%d is out of range", n)
		}
	}
}

// whole takes 1.0 too, which is sent as 1.
func whole(value any) (int64, bool) {
	if f, isFloat := value.(float64); isFloat {
		return int64(f), f == math.Trunc(f) && math.Abs(f) < math.MaxInt64
	}
	n, isInt := value.(int64)
	return n, isInt
}

func (l *linter) wrongType(value any, want string) {
	advice := ""
	switch value.(type) {
	case *py.Dict, []any:
	case string:
		if want == "a whole number" || want == "true or false" {
			advice = ", without quotes"
		}
	default:
		if want == "text" {
			advice = "; put it in quotes"
		}
	}
	l.report(diagnostic.Manifest, "%s is %s, but must be %s%s", l.at, describe(value), want, advice)
}

func describe(value any) string {
	switch value := value.(type) {
	case *py.Dict:
		return "a mapping"
	case []any:
		return "a list"
	case string:
		return "text"
	case bool:
		return fmt.Sprint(value)
	case int64, *big.Int, float64:
		return "a number"
	case py.Timestamp:
		return "a date"
	}
	return "binary"
}

func (l *linter) encoded(value any) {
	text, isText := value.(string)
	if !isText {
		l.wrongType(value, "text")
	} else if _, err := base64.StdEncoding.DecodeString(text); err != nil {
		l.report(diagnostic.Manifest, "%s is not base64", l.at)
	}
}

// quantity is Kubernetes' syntax. Its own parser would compute 1e999999999.
var quantity = regexp.MustCompile(`^\s*[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?\s*$`)

var decoders sync.Map // reflect.Type -> bool

func decodesItself(t reflect.Type) bool {
	decodes, known := decoders.Load(t)
	if !known {
		decodes = reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
		decoders.Store(t, decodes)
	}
	return decodes.(bool)
}

// selfDecoding is for the types that say themselves what they take.
func (l *linter) selfDecoding(value any, t reflect.Type) {
	text, isText := value.(string)
	_, isWhole := whole(value)
	_, isFloat := value.(float64)
	switch t {
	case reflect.TypeFor[intstr.IntOrString]():
		if !isText && !isWhole {
			l.wrongType(value, "a whole number or text")
		}
	case reflect.TypeFor[resource.Quantity]():
		if !isText && !isWhole && !isFloat {
			l.wrongType(value, "a quantity")
		} else if isText && !quantity.MatchString(text) {
			l.refuse(text, "%.64q is not a quantity, such as 100m, 2 or 512Mi", text)
		}
	default:
		l.anything(value)
	}
}

// anything checks only that a value can be sent as JSON.
func (l *linter) anything(value any) {
	switch value := value.(type) {
	case *py.Dict:
		l.keys(value)
		for key, member := range value.All() {
			l.inKey(py.Str(key), func() { l.anything(member) })
		}
	case []any:
		for i, item := range value {
			l.inItem(i, func() { l.anything(item) })
		}
	case py.Timestamp, py.Binary:
		l.wrongType(value, "text")
	}
}

// keys checks that a mapping can be written as JSON, if it has a key that is not text.
func (l *linter) keys(mapping *py.Dict) {
	for key := range mapping.All() {
		if _, isText := key.(string); isText {
			continue
		}
		bare := py.NewDict()
		for key := range mapping.All() {
			bare.Set(key, nil)
		}
		if _, err := py.MarshalJSON(bare); err != nil {
			l.inKey(py.Str(key), func() { l.refuse(nil, "%v", err) })
		}
		return
	}
}
