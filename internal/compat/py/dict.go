package py

import (
	"iter"
	"maps"
	"math"
	"math/big"
	"slices"
)

// Dict is a Python dict: it keeps insertion order, and keys that Python holds
// equal (1, 1.0 and true) are one key. Keys must be comparable Go values, so
// not lists. The zero value is empty, and a nil *Dict can be read.
type Dict struct {
	entries []entry
	index   map[any]int // only once a scan of entries would be slow
}

type entry struct {
	id, key, value any
}

const maxUnindexed = 16

// NewDict returns an empty Dict.
func NewDict() *Dict { return &Dict{} }

// DictOf builds a Dict from alternating keys and values.
func DictOf(kv ...any) *Dict {
	if len(kv)%2 != 0 {
		panic("py.DictOf: a key has no value")
	}
	d := &Dict{entries: make([]entry, 0, len(kv)/2)}
	for pair := range slices.Chunk(kv, 2) {
		d.Set(pair[0], pair[1])
	}
	return d
}

// Len returns the number of keys.
func (d *Dict) Len() int {
	if d == nil {
		return 0
	}
	return len(d.entries)
}

// Get returns the value of key, and whether there is one.
func (d *Dict) Get(key any) (any, bool) {
	if i := d.find(identity(key)); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
}

// Has reports whether key is there, even if its value is nil.
func (d *Dict) Has(key any) bool { return d.find(identity(key)) >= 0 }

// Set stores value. A key that is already there keeps its place and spelling.
func (d *Dict) Set(key, value any) {
	id := identity(key)
	if i := d.find(id); i >= 0 {
		d.entries[i].value = value
		return
	}
	d.entries = append(d.entries, entry{id, key, value})
	if d.index != nil {
		d.index[id] = len(d.entries) - 1
	} else if len(d.entries) > maxUnindexed {
		d.index = make(map[any]int, 2*maxUnindexed)
		d.reindex(0)
	}
}

// Delete removes key, if it is there.
func (d *Dict) Delete(key any) {
	id := identity(key)
	i := d.find(id)
	if i < 0 {
		return
	}
	d.entries = slices.Delete(d.entries, i, i+1)
	if d.index != nil {
		delete(d.index, id)
		d.reindex(i)
	}
}

// All yields the keys and values in insertion order. The loop may replace
// values; if it adds or deletes keys, some may be skipped.
func (d *Dict) All() iter.Seq2[any, any] {
	return func(yield func(any, any) bool) {
		for i, n := 0, d.Len(); i < min(n, d.Len()); i++ {
			if !yield(d.entries[i].key, d.entries[i].value) {
				return
			}
		}
	}
}

// Copy returns a new Dict that shares its values with d, like dict.copy.
func (d *Dict) Copy() *Dict {
	if d == nil {
		return NewDict()
	}
	return &Dict{entries: slices.Clone(d.entries), index: maps.Clone(d.index)}
}

func (d *Dict) find(id any) int {
	if d == nil {
		return -1
	}
	if d.index != nil {
		if i, ok := d.index[id]; ok {
			return i
		}
		return -1
	}
	for i := range d.entries {
		if d.entries[i].id == id {
			return i
		}
	}
	return -1
}

func (d *Dict) reindex(from int) {
	for i := from; i < len(d.entries); i++ {
		d.index[d.entries[i].id] = i
	}
}

// numberID identifies the numbers that Go's == cannot: big integers and NaN.
type numberID string

// identity maps keys that are equal in Python to values that are equal in Go.
func identity(key any) any {
	switch k := key.(type) {
	case bool:
		if k {
			return int64(1)
		}
		return int64(0)
	case *big.Int:
		if k.IsInt64() {
			return k.Int64()
		}
		return numberID(k.String())
	case float64:
		if math.IsNaN(k) {
			return numberID("nan")
		}
		if k == math.Trunc(k) && !math.IsInf(k, 0) {
			whole, _ := big.NewFloat(k).Int(nil)
			return identity(whole)
		}
	}
	return key
}
