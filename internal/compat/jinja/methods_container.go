package jinja

import "slices"

var listMethods, tupleMethods, dictMethods = map[string]*Func{}, map[string]*Func{}, map[string]*Func{}

// mutator registers a method that changes its list or dict.
func mutator[T any](table map[string]*Func, signature string, body func(r *Run, self T, a Args) any) {
	register(table, signature, func(r *Run, a Args) any {
		r.mutated = true
		return body(r, a.At[0].(T), Args{At: a.At[1:], Named: a.Named})
	})
}

func init() {
	for _, table := range []map[string]*Func{listMethods, tupleMethods} {
		register(table, "count(self, value, /)", func(r *Run, a Args) any {
			return int64(len(slices.DeleteFunc(r.Items(a.At[0]), func(item any) bool { return !r.same(item, a.At[1]) })))
		})
		register(table, "index(self, value, start=0, stop=None, /)", func(r *Run, a Args) any {
			items := r.Items(a.At[0])
			bounds := spanOf(len(items), a.At[2], a.At[3], nil)
			return int64(bounds.start + r.position(items[bounds.start:][:bounds.count], a.At[1]))
		})
	}
	registerListMethods()
	registerDictMethods()
}

func (r *Run) position(items []any, v any) int {
	i := slices.IndexFunc(items, func(item any) bool { return r.same(item, v) })
	if i < 0 {
		Fail("the value is not in the list")
	}
	return i
}

func (r *Run) insertItems(l *List, at int, items ...any) {
	fitItems(len(l.Items) + len(items))
	r.reserve(len(items))
	r.Spend((len(l.Items) - at) / bytesPerItem)
	l.Items = slices.Insert(l.Items, at, items...)
}

func (r *Run) removeItem(l *List, at int) any {
	item := l.Items[at]
	r.Spend((len(l.Items) - at) / bytesPerItem)
	l.Items = slices.Delete(l.Items, at, at+1)
	return item
}

func registerListMethods() {
	register(listMethods, "copy(self, /)", func(r *Run, a Args) any { return r.NewList(r.Items(a.At[0])) })
	mutator(listMethods, "append(self, item, /)", func(r *Run, l *List, a Args) any {
		r.insertItems(l, len(l.Items), a.At[0])
		return nil
	})
	mutator(listMethods, "extend(self, items, /)", func(r *Run, l *List, a Args) any {
		if lazy, ok := a.At[0].(*iterator); ok {
			// A generator may look at the list, and must see it grow.
			for item := range lazy.all {
				r.insertItems(l, len(l.Items), item)
			}
			return nil
		}
		r.insertItems(l, len(l.Items), r.Items(a.At[0])...)
		return nil
	})
	mutator(listMethods, "insert(self, index, item, /)", func(r *Run, l *List, a Args) any {
		wantIndex(a.At[0], "an index")
		r.insertItems(l, spanOf(len(l.Items), a.At[0], nil, nil).start, a.At[1])
		return nil
	})
	mutator(listMethods, "pop(self, index=-1, /)", func(r *Run, l *List, a Args) any {
		i := wantIndex(a.At[0], "an index")
		if i < 0 {
			i += len(l.Items)
		}
		if i < 0 || i >= len(l.Items) {
			Fail("the list has no such item to pop")
		}
		return r.removeItem(l, i)
	})
	mutator(listMethods, "remove(self, value, /)", func(r *Run, l *List, a Args) any {
		r.removeItem(l, r.position(l.Items, a.At[0]))
		return nil
	})
	mutator(listMethods, "clear(self, /)", func(_ *Run, l *List, _ Args) any {
		l.Items = nil
		return nil
	})
	mutator(listMethods, "reverse(self, /)", func(r *Run, l *List, _ Args) any {
		r.Spend(len(l.Items) / bytesPerItem)
		slices.Reverse(l.Items)
		return nil
	})
	mutator(listMethods, "sort(self, /, **)", sortList)
}

var sortOptions = Define("sort(key=None, reverse=False)", nil)

func sortList(r *Run, l *List, a Args) any {
	options, key := sortOptions.bind(r, a).At, itself
	if options[0] != nil {
		key = func(item any) any { return r.call(options[0], Args{At: []any{item}}) }
	}
	// As in Python, the key function finds the list empty.
	items := l.Items
	l.Items = nil
	if r.sorted(items, key, Truth(options[1])); l.Items != nil {
		Fail("the list changed while it was sorted")
	}
	l.Items = items
	return nil
}

func registerDictMethods() {
	for name, kind := range map[string]string{"keys": keysView, "values": valuesView, "items": itemsView} {
		register(dictMethods, name+"(self, /)", func(_ *Run, a Args) any { return &view{dict: a.At[0].(*Dict), kind: kind} })
	}
	register(dictMethods, "get(self, key, default=None, /)", func(r *Run, a Args) any {
		if v, ok := r.Get(a.At[0].(*Dict), a.At[1]); ok {
			return v
		}
		return a.At[2]
	})
	register(dictMethods, "copy(self, /)", func(r *Run, a Args) any { return r.update(r.NewDict(), a) })
	register(dictMethods, "fromkeys(self, keys, value=None, /)", func(r *Run, a Args) any {
		d := r.NewDict()
		for key := range r.iterate(a.At[1]).all {
			r.Set(d, key, a.At[2])
		}
		return d
	})
	mutator(dictMethods, "update(self, other=?, /, **)", func(r *Run, d *Dict, a Args) any {
		r.update(d, a)
		return nil
	})
	mutator(dictMethods, "setdefault(self, key, default=None, /)", func(r *Run, d *Dict, a Args) any {
		if v, ok := r.Get(d, a.At[0]); ok {
			return v
		}
		r.Set(d, a.At[0], a.At[1])
		return a.At[1]
	})
	mutator(dictMethods, "pop(self, key, default=?, /)", func(r *Run, d *Dict, a Args) any {
		v := a.At[1]
		if i := d.find(r.hash(a.At[0])); i >= 0 {
			v = r.valueAt(d, i)
			r.removeAt(d, i)
		} else if isAbsent(v) {
			Fail("the dict has no key %s to pop", r.Quote(a.At[0]))
		}
		return v
	})
	mutator(dictMethods, "popitem(self, /)", func(r *Run, d *Dict, _ Args) any {
		last := len(d.entries) - 1
		if last < 0 {
			Fail("the dict has no item to pop")
		}
		pair := r.newTuple(d.entries[last].key, r.valueAt(d, last))
		r.removeAt(d, last)
		return pair
	})
	mutator(dictMethods, "clear(self, /)", func(_ *Run, d *Dict, _ Args) any {
		*d = Dict{version: d.version + len(d.entries)}
		return nil
	})
}

// update adds the dict or the pairs in the first argument to d, and then the keywords.
func (r *Run) update(d *Dict, a Args) *Dict {
	switch source := a.At[0].(type) {
	case absent:
	case *Dict:
		for key, value := range r.Pairs(source) {
			r.Set(d, key, value)
		}
	default:
		mustBeDefined(source)
		for item := range r.iterate(source).all {
			pair := r.unpack(item, 2)
			r.Set(d, pair[0], pair[1])
		}
	}
	for _, named := range a.Named {
		r.Set(d, named.Name, named.Value)
	}
	return d
}
