package jinja

import (
	"fmt"
	"iter"
	"math"
	"math/big"
	"slices"

	"qfleet/internal/compat/py"
)

// Dict is a Python dict. Unlike a py.Dict it takes tuples as keys, notices
// changes during a loop, and converts imported values lazily.
type Dict struct {
	entries []entry
	index   map[any]int // only once a scan of entries would be slow
	version int         // counts keys added and removed
}

type entry struct {
	id, key, value any
	raw            bool // value awaits Import
}

const (
	maxUnindexed  = 16
	bytesPerEntry = 96
)

// view is what keys, values and items return.
type view struct {
	dict *Dict
	kind string
}

const (
	keysView   = "dict_keys"
	valuesView = "dict_values"
	itemsView  = "dict_items"
)

// NewDict makes an empty dict.
func (r *Run) NewDict() *Dict {
	r.allocate(bytesPerEntry)
	return &Dict{}
}

// Get returns the value of key in d, and whether there is one.
func (r *Run) Get(d *Dict, key any) (any, bool) {
	if i := d.find(r.hash(key)); i >= 0 {
		return r.valueAt(d, i), true
	}
	return nil, false
}

// Set stores value in d.
func (r *Run) Set(d *Dict, key, value any) {
	id := r.hash(key)
	if i := d.find(id); i >= 0 {
		d.entries[i].value, d.entries[i].raw = value, false
		return
	}
	r.insert(d, entry{id: id, key: key, value: value})
}

// Pairs yields the keys and values of d in order.
func (r *Run) Pairs(d *Dict) iter.Seq2[any, any] {
	return func(yield func(any, any) bool) {
		for i := 0; i < len(d.entries); i++ {
			if r.Spend(1); !yield(d.entries[i].key, r.valueAt(d, i)) {
				return
			}
		}
	}
}

func (r *Run) valueAt(d *Dict, i int) any {
	e := &d.entries[i]
	if e.raw {
		e.value, e.raw = r.Import(e.value), false
	}
	return e.value
}

func (r *Run) insert(d *Dict, e entry) {
	fitItems(len(d.entries) + 1)
	r.allocate(bytesPerEntry)
	d.entries = append(d.entries, e)
	d.version++
	if d.index != nil {
		d.index[e.id] = len(d.entries) - 1
	} else if len(d.entries) > maxUnindexed {
		d.index = make(map[any]int, cap(d.entries))
		d.reindex(0)
	}
}

func (r *Run) removeAt(d *Dict, i int) {
	r.Spend(len(d.entries) - i)
	delete(d.index, d.entries[i].id)
	d.entries = slices.Delete(d.entries, i, i+1)
	d.version++
	if d.index != nil {
		d.reindex(i)
	}
}

func (d *Dict) reindex(from int) {
	for i := from; i < len(d.entries); i++ {
		d.index[d.entries[i].id] = i
	}
}

func (d *Dict) find(id any) int {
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

// compositeID identifies the keys that Go's == cannot.
type compositeID string

// hashable reports whether v can be a key.
func (r *Run) hashable(v any) bool {
	switch v := v.(type) {
	case *List, *Dict:
		return false
	case *view:
		return v.kind == valuesView
	case *tuple:
		r.Enter()
		defer r.Leave()
		r.Spend(len(v.items))
		return !slices.ContainsFunc(v.items, func(item any) bool { return !r.hashable(item) })
	}
	return true
}

// hash maps keys that are equal in Python to values that are equal in Go.
func (r *Run) hash(key any) any {
	r.scan(key)
	switch k := key.(type) {
	case nil, string, int64, byteString:
		return key
	case Markup:
		return string(k)
	case bool:
		n, _ := smallInt(k)
		return n
	case *big.Int:
		return compositeID(r.made(k.Text(16)))
	case float64:
		if math.IsNaN(k) {
			panic(unimplemented("NaN as a key"))
		}
		if k == math.Trunc(k) && !math.IsInf(k, 0) {
			return r.hash(truncate(k))
		}
		return k
	case *tuple:
		r.Enter()
		defer r.Leave()
		id := []byte("(")
		for _, item := range k.items {
			inner := r.hash(item)
			text := fmt.Sprint(inner)
			id = fmt.Appendf(id, "%T%d:%s", inner, len(text), text)
			r.Spend(1)
			fitText(len(id))
		}
		return compositeID(r.made(string(id)))
	case *undefined:
		checkStrict(k)
		return absent{}
	case py.Timestamp:
		return compositeID(py.Repr(k))
	case *List, *Dict:
		panic(typeError(key, "cannot be a key"))
	}
	panic(unimplemented("a value of type %s as a key", TypeName(key)))
}
