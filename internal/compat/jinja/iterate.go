package jinja

import "unicode/utf8"

// iterator is a generator, or any other iterator: it can be read once.
type iterator struct {
	run     *Run
	env     *Env               // of the template that made it, which may not be the one that reads it
	produce func() (any, bool) // nil once exhausted
	running bool
}

func (r *Run) newIterator(produce func() (any, bool)) *iterator {
	r.allocate(8 * bytesPerItem)
	return &iterator{run: r, env: r.env, produce: produce}
}

// generator puts off start until the first item is wanted, as Python does.
func (r *Run) generator(start func() func() (any, bool)) *iterator {
	var produce func() (any, bool)
	return r.newIterator(func() (any, bool) {
		if produce == nil {
			produce = start()
		}
		return produce()
	})
}

func (it *iterator) next() (any, bool) {
	if it.produce == nil {
		return nil, false
	}
	if it.running {
		Fail("a generator reads from itself")
	}
	it.run.Enter()
	reader := it.run.env
	it.running, it.run.env = true, it.env
	item, ok := it.produce()
	it.running, it.run.env = false, reader
	it.run.Leave()
	if !ok {
		it.produce = nil
	}
	return item, ok
}

func (it *iterator) all(yield func(any) bool) {
	for {
		if item, ok := it.next(); !ok || !yield(item) {
			return
		}
	}
}

// counting yields at(0), at(1) and so on, while there are that many.
func (r *Run) counting(length func() int, at func(i int) any) *iterator {
	i := -1
	return r.newIterator(func() (any, bool) {
		if i++; i >= length() {
			return nil, false
		}
		return at(i), true
	})
}

func isIterable(v any) bool {
	switch v.(type) {
	case string, Markup, *List, *tuple, *Dict, *view, *rangeValue, *iterator, *undefined, *loop:
		checkStrict(v)
		return true
	}
	checkTransparent(v)
	return false
}

// iterate is Python's iter(v).
func (r *Run) iterate(v any) *iterator {
	switch v := v.(type) {
	case *iterator:
		return v
	case *List:
		return r.counting(func() int { return len(v.Items) }, func(i int) any { return v.Items[i] })
	case *tuple:
		return r.iterate(&List{Items: v.items})
	case *rangeValue:
		return r.counting(func() int { return v.length }, func(i int) any { return v.at(i) })
	case *Dict:
		return r.iterateView(&view{dict: v, kind: keysView}, false)
	case *view:
		return r.iterateView(v, false)
	case Markup:
		return r.iterate(string(v))
	case string:
		return r.newIterator(func() (any, bool) {
			_, size := utf8.DecodeRuneInString(v)
			char := v[:size]
			v = v[size:]
			return char, size > 0
		})
	case *undefined:
		checkStrict(v)
		return &iterator{}
	case *loop:
		panic(unimplemented("looping over 'loop'"))
	}
	panic(typeError(v, "cannot be looped over"))
}

func (r *Run) iterateView(v *view, backwards bool) *iterator {
	d, version := v.dict, v.dict.version
	length := func() int {
		if d.version != version {
			Fail("the keys of a dict changed during a loop over it")
		}
		return len(d.entries)
	}
	return r.counting(length, func(i int) any {
		if backwards {
			i = len(d.entries) - 1 - i
		}
		switch v.kind {
		case keysView:
			return d.entries[i].key
		case valuesView:
			return r.valueAt(d, i)
		}
		return r.newTuple(d.entries[i].key, r.valueAt(d, i))
	})
}

// reversed is Python's reversed(v), if v allows it.
func (r *Run) reversed(v any) (*iterator, bool) {
	switch v := v.(type) {
	case *Dict:
		return r.iterateView(&view{dict: v, kind: keysView}, true), true
	case *view:
		return r.iterateView(v, true), true
	case string, Markup, *List, *tuple, *rangeValue, *undefined:
		i := r.Len(v)
		return r.newIterator(func() (any, bool) {
			if i--; i < 0 {
				return nil, false
			}
			return r.Index(v, int64(i))
		}), true
	}
	return nil, false
}

// Items is Python's list(v), as a new slice.
func (r *Run) Items(v any) []any {
	var items []any
	for item := range r.iterate(v).all {
		items = append(items, item)
		fitItems(len(items))
	}
	r.reserve(len(items))
	return items
}
