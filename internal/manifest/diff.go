package manifest

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
)

// Change is a wanted field that the live object does not satisfy. Old is nil if
// the field is absent. Old and New are not masked: do not show those of a
// Sensitive object.
type Change struct {
	Path     string
	Old, New any
}

// Unchanged reports whether live needs no write: it bears the integration and
// caller of s and the hash of want, restarts carried over, and Diff is empty.
func Unchanged(live Live, want *Object, s Stamp) (bool, error) {
	want = want.WithRestarts(live)
	hash, err := want.Hash()
	if err != nil || !s.wrote(live) || live.Annotation(HashKey) != hash {
		return false, err
	}
	changes, err := Diff(live, want)
	return err == nil && len(changes) == 0, err
}

// Diff returns the fields of want that live does not satisfy, in key order.
//
// What only live has is no difference, trailing list items included, and nor is
// the order of scalars in a list. Neither is whatever the API server would make
// of the wanted value anyway: a quantity respelled, a zero omitted or defaulted.
// Status, apiVersion, the stamps and the server's own metadata are not compared.
func Diff(live Live, want *Object) ([]Change, error) {
	wanted, err := want.asServed(live)
	if err != nil {
		return nil, err
	}
	return diffMap(rootOf(live), live, wanted), nil
}

func diffMap(p place, live, want map[string]any) []Change {
	var changes []Change
	for _, key := range slices.Sorted(maps.Keys(want)) {
		old, present := live[key]
		if present && isScalar(old) && old == want[key] {
			continue // the usual case needs neither a path nor a type
		}
		changes = append(changes, diffValue(p.member(key, live), old, present, want[key])...)
	}
	return changes
}

func diffValue(p place, live any, present bool, want any) []Change {
	if live == nil && p.omits(want) {
		return nil
	}
	switch want := want.(type) {
	case map[string]any:
		if live, ok := live.(map[string]any); ok {
			return diffMap(p, live, want)
		}
	case []any:
		if live, ok := live.([]any); ok {
			return diffList(p, live, want)
		}
	default:
		if present && (p.sameScalar(live, want) || p.meansUnset(want) && p.isDefault(live)) {
			return nil
		}
	}
	return []Change{{Path: p.path, Old: live, New: want}}
}

// diffList compares mappings and lists by index, and looks for scalars anywhere.
func diffList(p place, live, want []any) []Change {
	unmatched := map[any]int{}
	for _, item := range live {
		if isScalar(item) {
			unmatched[scalarID(item)]++
		}
	}
	var changes []Change
	for i, item := range want {
		switch {
		case isScalar(item):
			id := scalarID(item)
			if unmatched[id] == 0 {
				return []Change{{Path: p.path, Old: live, New: want}}
			}
			unmatched[id]--
		case i < len(live):
			changes = append(changes, diffValue(p.item(i), live[i], true, item)...)
		default:
			changes = append(changes, Change{Path: p.item(i).path, New: item})
		}
	}
	return changes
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
