package jinja

import (
	"slices"
	"strings"
)

func init() {
	register(filters, "default(value, default_value='', boolean=False)", func(_ *Run, a Args) any {
		if isUndefined(a.At[0]) || Truth(a.At[2]) && !Truth(a.At[0]) {
			return a.At[1]
		}
		return a.At[0]
	}, "d")
	register(filters, "attr(obj, name)", func(r *Run, a Args) any {
		mustBeDefined(a.At[0])
		if v, ok := r.attribute(a.At[0], WantString(a.At[1], "the name of an attribute")); ok {
			return v
		}
		return r.lacks(a.At[0], a.At[1], a.Public(1))
	})
	register(filters, "length(value, /)", func(r *Run, a Args) any { return int64(r.Len(a.At[0])) }, "count")
	register(filters, "list(value)", func(r *Run, a Args) any { return r.NewList(r.Items(a.At[0])) })
	register(filters, "first(seq)", func(r *Run, a Args) any { return r.firstOf(r.iterate(a.At[0])) })
	register(filters, "last(seq)", func(r *Run, a Args) any {
		items, ok := r.reversed(a.At[0])
		if !ok {
			panic(typeError(a.At[0], "has no last item"))
		}
		return r.firstOf(items)
	})
	register(filters, "sum(iterable, attribute=None, start=0)", func(r *Run, a Args) any {
		return r.sum(r.mapped(r.iterate(a.At[0]), r.getter(a.At[1], nil, a.Public(1))), a.At[2])
	})
	register(filters, "min(value, case_sensitive=False, attribute=None)", func(r *Run, a Args) any { return r.extreme("<", a) })
	register(filters, "max(value, case_sensitive=False, attribute=None)", func(r *Run, a Args) any { return r.extreme(">", a) })
	register(filters, "reverse(value)", reverse)
	register(filters, "join(value, d='', attribute=None)", join)
	register(filters, "sort(value, reverse=False, case_sensitive=False, attribute=None)", sortFilter)
	register(filters, "dictsort(value, case_sensitive=False, by='key', reverse=False)", dictSort)
	register(filters, "groupby(value, attribute, default=None, case_sensitive=False)", groupBy)
	register(filters, "random(*, **)", func(*Run, Args) any { panic(failure("random is refused: it is not reproducible")) })
}

func (r *Run) firstOf(items *iterator) any {
	if item, ok := items.next(); ok {
		return item
	}
	return r.undefinedBecause("the sequence is empty, so it has no such item")
}

func (r *Run) mapped(items *iterator, change func(any) any) *iterator {
	return r.newIterator(func() (any, bool) {
		item, ok := items.next()
		if ok {
			item = change(item)
		}
		return item, ok
	})
}

// getter follows a dotted path into an item. The fallback, unless nil, stands
// in for whatever is undefined along it.
func (r *Run) getter(attribute, fallback any, public bool) func(any) any {
	var path []any
	if dotted, ok := AsString(attribute); ok {
		for part := range strings.SplitSeq(dotted, ".") {
			r.Spend(1)
			path = append(path, keyOf(part))
		}
	} else if attribute != nil {
		path = []any{attribute}
	}
	return func(v any) any {
		r.Spend(len(path))
		for _, key := range path {
			if v = r.getItem(v, key, public); fallback != nil && isUndefined(v) {
				v = fallback
			}
		}
		return v
	}
}

// folding makes a key ignore case, unless it is to be case-sensitive.
func (r *Run) folding(key func(any) any, caseSensitive any) func(any) any {
	if Truth(caseSensitive) {
		return key
	}
	return func(item any) any {
		v := key(item)
		if s, ok := AsString(v); ok {
			return r.made(lower(r.perChar(s)))
		}
		return v
	}
}

func (r *Run) extreme(operator string, a Args) any {
	key := r.folding(r.getter(a.At[2], nil, a.Public(2)), a.At[1])
	var best, bestKey any = absent{}, nil
	for item := range r.iterate(a.At[0]).all {
		if k := key(item); isAbsent(best) || r.Compare(operator, k, bestKey) {
			best, bestKey = item, k
		}
	}
	if isAbsent(best) {
		return r.undefinedBecause("the sequence is empty, so it has no such item")
	}
	return best
}

func reverse(r *Run, a Args) any {
	if isString(a.At[0]) {
		return r.slice(a.At[0], nil, nil, int64(-1))
	}
	if items, ok := r.reversed(a.At[0]); ok {
		return items
	}
	items := r.Items(a.At[0])
	slices.Reverse(items)
	return r.NewList(items)
}

func join(r *Run, a Args) any {
	items := r.Items(r.mapped(r.iterate(a.At[0]), r.getter(a.At[2], nil, a.Public(2))))
	if r.autoescape && (isMarkup(a.At[1]) || slices.ContainsFunc(items, isMarkup)) {
		return r.joinMarkup(r.escape(a.At[1]), items)
	}
	return r.join(r.Str(a.At[1]), items)
}

func sortFilter(r *Run, a Args) any {
	attributes := a.At[3:]
	if list, ok := AsString(a.At[3]); ok {
		attributes = r.stringList(split(list, ",", -1, false)).Items
	}
	keys := make([]func(any) any, len(attributes))
	for i, attribute := range attributes {
		keys[i] = r.folding(r.getter(attribute, nil, a.Public(3)), a.At[2])
	}
	// Even one key is in a list, so that equal values need have no order.
	return r.NewList(r.sorted(r.Items(a.At[0]), func(item any) any {
		values := make([]any, len(keys))
		for i, key := range keys {
			values[i] = key(item)
		}
		return r.NewList(values)
	}, Truth(a.At[1])))
}

func dictSort(r *Run, a Args) any {
	by := slices.Index([]string{"key", "value"}, WantString(a.At[2], "'by'"))
	if by < 0 {
		Fail("dictsort sorts by 'key' or by 'value'")
	}
	pairs := r.Items(&view{dict: WantDict(a.At[0], "dictsort"), kind: itemsView})
	key := r.folding(func(pair any) any { return pair.(*tuple).items[by] }, a.At[1])
	return r.NewList(r.sorted(pairs, key, Truth(a.At[3])))
}

func groupBy(r *Run, a Args) any {
	spelled := r.getter(a.At[1], a.At[2], a.Public(1))
	key := r.folding(spelled, a.At[3])
	var groups []any
	var members *List
	var groupKey any
	for _, item := range r.sorted(r.Items(a.At[0]), key, false) {
		if k := key(item); members == nil || !r.same(groupKey, k) {
			members, groupKey = r.NewList(nil), k
			groups = append(groups, &tuple{items: []any{spelled(item), members}, group: true})
		}
		members.Items = append(members.Items, item)
	}
	return r.NewList(groups)
}
