// Package py holds data as Python does, and reads and writes it as PyYAML and
// the json module do, so that hashes agree with qontract-reconcile's.
//
// A value is nil, bool, int64, *big.Int (only beyond int64), float64, string,
// []any, *Dict, Timestamp or Binary.
package py

import (
	"math/big"
	"time"
)

// maxDepth bounds nesting, and with it recursion on data that contains itself.
// Python gives up at a similar depth.
const maxDepth = 1000

// Timestamp is a YAML date or time. It cannot be written as JSON.
type Timestamp struct {
	clock    time.Time // the wall clock, held as UTC
	offset   int       // seconds east of UTC
	hasClock bool
	hasZone  bool
}

// Binary is a YAML !!binary value. It cannot be written as JSON.
type Binary struct {
	data string
}

// Clone returns a copy of v that shares no list or dict with it.
func Clone(v any) any {
	switch v := v.(type) {
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = Clone(item)
		}
		return list
	case *Dict:
		dict := v.Copy()
		for i := range dict.entries {
			dict.entries[i].value = Clone(dict.entries[i].value)
		}
		return dict
	}
	return v
}

// Truth is Python's bool(v).
func Truth(v any) bool {
	switch v := v.(type) {
	case nil:
		return false
	case bool:
		return v
	case int64:
		return v != 0
	case *big.Int:
		return v.Sign() != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case []any:
		return len(v) > 0
	case *Dict:
		return v.Len() > 0
	case Binary:
		return v.data != ""
	}
	return true
}

// Narrow returns n as an int64 if it fits.
func Narrow(n *big.Int) any {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}
