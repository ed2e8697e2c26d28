package py

import (
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
)

// Plain returns v as encoding/json would decode MarshalJSON(v) with UseNumber:
// made of map[string]any, []any, json.Number, string, bool and nil. It fails
// where MarshalJSON does, and on NaN and infinities.
func Plain(v any) (any, error) {
	p, err := plain(v, 0)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func plain(v any, depth int) (any, *valueError) {
	if depth > maxDepth {
		return nil, &valueError{problem: tooDeep}
	}
	switch x := v.(type) {
	case nil, bool, string:
		return v, nil
	case float64:
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return nil, &valueError{problem: "a number that is not finite cannot be written as JSON; quote it"}
		}
	case []any:
		list := make([]any, len(x))
		for i, item := range x {
			var err *valueError
			if list[i], err = plain(item, depth+1); err != nil {
				return nil, err.underIndex(i)
			}
		}
		return list, nil
	case *Dict:
		list, err := members(x)
		if err != nil {
			return nil, err
		}
		object := make(map[string]any, len(list))
		for _, m := range list {
			if object[m.name], err = plain(m.value, depth+1); err != nil {
				return nil, err.underKey(m.name)
			}
		}
		return object, nil
	}
	text, err := spell(v)
	return json.Number(text), err
}

// FromPlain is the reverse of Plain, with keys in sorted order. It also takes
// Go's other numbers, and any slice or string-keyed map. What it does not know,
// a *Dict for one, it returns as it is.
func FromPlain(v any) any {
	switch x := v.(type) {
	case nil, bool, string, int64, float64:
		return v
	case json.Number:
		return jsonNumber(string(x))
	case map[string]any:
		dict := &Dict{entries: make([]entry, 0, len(x))}
		for _, key := range slices.Sorted(maps.Keys(x)) {
			dict.Set(key, FromPlain(x[key]))
		}
		return dict
	}
	switch x := reflect.ValueOf(v); {
	case x.CanInt():
		return x.Int()
	case x.CanUint():
		return Narrow(new(big.Int).SetUint64(x.Uint()))
	case x.CanFloat():
		return x.Float()
	case x.Kind() == reflect.String:
		return x.String()
	case x.Kind() == reflect.Slice:
		list := make([]any, x.Len())
		for i := range list {
			list[i] = FromPlain(x.Index(i).Interface())
		}
		return list
	case x.Kind() == reflect.Map && x.Type().Key().Kind() == reflect.String:
		object := make(map[string]any, x.Len())
		for key, value := range x.Seq2() {
			object[key.String()] = value.Interface()
		}
		return FromPlain(object)
	}
	return v
}
