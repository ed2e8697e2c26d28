package jinja

import (
	"slices"

	"qfleet/internal/base/words"
)

// These filters return generators: they do nothing, and so cannot fail, until
// an item is wanted.

type producer = func() (any, bool)

func lazyFilter(signature string, start func(r *Run, a Args) producer) {
	register(filters, signature, func(r *Run, a Args) any {
		return r.generator(func() producer { return start(r, a) })
	})
}

func init() {
	lazyFilter("items(value)", func(r *Run, a Args) producer {
		if isUndefined(a.At[0]) {
			return nothing
		}
		return r.iterate(&view{dict: WantDict(a.At[0], "items"), kind: itemsView}).next
	})
	lazyFilter("map(value, *, **)", mapFilter)
	lazyFilter("select(value, *, **)", selector(true, false))
	lazyFilter("reject(value, *, **)", selector(false, false))
	lazyFilter("selectattr(value, *, **)", selector(true, true))
	lazyFilter("rejectattr(value, *, **)", selector(false, true))
	lazyFilter("unique(value, case_sensitive=False, attribute=None)", unique)
	lazyFilter("batch(value, linecount, fill_with=None)", batch)
	lazyFilter("slice(value, slices, fill_with=None)", columns)
}

func nothing() (any, bool) { return nil, false }

func keeping(items *iterator, keep func(any) bool) producer {
	return func() (any, bool) {
		for item := range items.all {
			if keep(item) {
				return item, true
			}
		}
		return nil, false
	}
}

// byName applies the filter or test that the argument at i names, with the arguments after it.
func (r *Run) byName(kind string, find func(string) *Func, a Args, i int) func(any) any {
	return func(item any) any {
		fn := find(WantString(a.At[i], "the name of a "+kind))
		if fn == nil {
			name := words.Hidden
			if a.Public(i) {
				name = brief(a.At[i])
			}
			Fail("there is no %s named %s", kind, name)
		}
		r.Spend(len(a.At) + len(a.Named))
		return fn.call(r, Args{At: append([]any{item}, a.At[i+1:]...), Named: a.Named})
	}
}

var mapOptions = Define("map(attribute, default=None)", nil)

func mapFilter(r *Run, a Args) producer {
	if !Truth(a.At[0]) {
		return nothing
	}
	if len(a.At) > 1 {
		return r.mapped(r.iterate(a.At[0]), r.byName("filter", r.env.filter, a, 1)).next
	}
	options := mapOptions.bind(r, Args{Named: a.Named})
	return r.mapped(r.iterate(a.At[0]), r.getter(options.At[0], options.At[1], options.Public(0))).next
}

func selector(wanted, byAttribute bool) func(r *Run, a Args) producer {
	return func(r *Run, a Args) producer {
		if !Truth(a.At[0]) {
			return nothing
		}
		subject, test, next := itself, itself, 1
		if byAttribute {
			if len(a.At) < 2 {
				Fail("the name of the attribute is missing")
			}
			subject, next = r.getter(a.At[1], nil, a.Public(1)), 2
		}
		if next < len(a.At) {
			test = r.byName("test", func(name string) *Func { return tests[name] }, a, next)
		}
		return keeping(r.iterate(a.At[0]), func(item any) bool { return Truth(test(subject(item))) == wanted })
	}
}

func unique(r *Run, a Args) producer {
	key, seen := r.folding(r.getter(a.At[2], nil, a.Public(2)), a.At[1]), r.NewDict()
	return keeping(r.iterate(a.At[0]), func(item any) bool {
		before := len(seen.entries)
		r.Set(seen, key(item), nil)
		return len(seen.entries) > before
	})
}

func batch(r *Run, a Args) producer {
	items, size, filling := r.iterate(a.At[0]), a.At[1], a.At[2]
	var row []any
	return func() (any, bool) {
		for item := range items.all {
			if r.equal(int64(len(row)), size) {
				full := r.NewList(row)
				row = []any{item}
				return full, true
			}
			row = append(row, item)
			fitItems(len(row))
		}
		if len(row) == 0 {
			return nil, false
		}
		last := r.NewList(row)
		row = nil
		if count := int64(len(last.Items)); filling != nil && r.Compare("<", count, size) {
			return r.add(last, r.Operate("*", &List{Items: []any{filling}}, r.Operate("-", size, count))), true
		}
		return last, true
	}
}

// columns deals the items into so many lists, of which the first may be one longer.
func columns(r *Run, a Args) producer {
	items, count, filling := r.Items(a.At[0]), wantIndex(a.At[1], "the number of slices"), a.At[2]
	if count == 0 {
		Fail("division by zero")
	}
	size, longer := len(items)/count, len(items)%count
	return r.counting(func() int { return count }, func(i int) any {
		column := slices.Clone(items[i*size+min(i, longer) : (i+1)*size+min(i+1, longer)])
		if filling != nil && i >= longer {
			column = append(column, filling)
		}
		return r.NewList(column)
	}).next
}
