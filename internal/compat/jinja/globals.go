package jinja

var globals, cyclerMethods = map[string]*Func{}, map[string]*Func{}

type cycler struct {
	items *tuple
	pos   int
}

func init() {
	register(globals, "range(start, stop=?, step=1, /)", func(r *Run, a Args) any {
		start, stop := a.At[0], a.At[1]
		if isAbsent(stop) {
			start, stop = int64(0), start
		}
		numbers := newRange(start, stop, a.At[2])
		if r.env.Strict && numbers.length > maxRange {
			Fail("a range may have at most %d items", maxRange)
		}
		return numbers
	})
	register(globals, "dict(source=?, /, **)", func(r *Run, a Args) any { return r.update(r.NewDict(), a) })
	register(globals, "namespace(source=?, /, **)", func(r *Run, a Args) any {
		return &namespace{attributes: r.update(r.NewDict(), a)}
	})
	register(globals, "joiner(sep=?)", func(_ *Run, a Args) any {
		sep, used := a.At[0], false
		if isAbsent(sep) {
			sep = ", "
		}
		return &Func{name: "joiner", body: func(*Run, Args) any {
			if used {
				return sep
			}
			used = true
			return ""
		}}
	})
	register(globals, "cycler(first, /, *)", func(r *Run, a Args) any { return &cycler{items: r.newTuple(a.At...)} })
	register(cyclerMethods, "next(self, /)", func(_ *Run, a Args) any {
		c := a.At[0].(*cycler)
		item := c.items.items[c.pos]
		c.pos = (c.pos + 1) % len(c.items.items)
		return item
	})
	register(cyclerMethods, "reset(self, /)", func(_ *Run, a Args) any {
		a.At[0].(*cycler).pos = 0
		return nil
	})
	register(globals, "lipsum(*, **)", func(*Run, Args) any { panic(failure("lipsum is refused: it is not reproducible")) })
}

func newRange(start, stop, step any) *rangeValue {
	bound := func(v any) int64 {
		n := wantBound(v, "range")
		if limit := 1 << 53; n > limit || n < -limit {
			panic(unimplemented("a range of such large numbers"))
		}
		return int64(n)
	}
	v := &rangeValue{start: bound(start), stop: bound(stop), step: bound(step)}
	switch {
	case v.step == 0:
		Fail("the step of a range cannot be zero")
	case v.step > 0 && v.start < v.stop:
		v.length = int((v.stop-v.start-1)/v.step + 1)
	case v.step < 0 && v.start > v.stop:
		v.length = int((v.start-v.stop-1)/-v.step + 1)
	}
	return v
}
