package jinja

// loop is the variable of that name. It looks ahead only when asked to, which
// shows when a loop's condition depends on what its body does.
type loop struct {
	stmt   *stmt
	frame  *frame // around the loop
	env    *Env
	source any // nil if its length is not that of the loop
	items  *iterator
	depth  int

	index                  int
	length                 int // -1 until asked for
	before, current, ahead any
	changed                *tuple
}

func (r *Run) runLoop(s *stmt, f *frame, source any, depth int) {
	r.line = s.line
	if r.isUnknown(source) {
		r.guess(s, func() { r.runLoop(s, f, r.NewList([]any{Placeholder}), depth) })
		return
	}
	l := &loop{stmt: s, frame: f, env: r.env, source: source, items: r.iterate(source), depth: depth, index: -1, length: -1, ahead: absent{}}
	if s.condition != nil {
		l.source, l.items = nil, r.sift(s, f, l.items)
	}
	inner := &frame{block: s.inner, values: make([]any, len(s.inner.slots)), parent: f, context: f.context}
	loopSlot := s.inner.index["loop"]
	for r.line = s.line; !isAbsent(l.peek()); r.line = s.line {
		l.index++
		l.before, l.current, l.ahead = l.current, l.ahead, absent{}
		r.reset(inner)
		inner.values[loopSlot] = l
		r.assign(s.target, l.current, inner)
		r.execAll(s.inner.body, inner)
	}
	inner.end()
	if l.index < 0 && s.otherwise != nil {
		inner = r.newFrame(s.otherwise, f)
		r.execAll(s.otherwise.body, inner)
		inner.end()
	}
}

// sift keeps the items that meet the loop's condition.
func (r *Run) sift(s *stmt, f *frame, items *iterator) *iterator {
	sieve := r.newFrame(s.sieve, f)
	return r.newIterator(func() (any, bool) {
		for item := range items.all {
			r.assign(s.target, item, sieve)
			if met := r.condition(s.condition, sieve); r.spoils([]any{met}) || Truth(met) {
				return r.eval(s.target, sieve), true
			}
		}
		return nil, false
	})
}

func (l *loop) peek() any {
	if isAbsent(l.ahead) {
		if item, ok := l.items.next(); ok {
			l.ahead = item
		}
	}
	return l.ahead
}

func (r *Run) loopLength(l *loop) int {
	if l.length >= 0 {
		return l.length
	}
	if n, ok := r.size(l.source); ok {
		l.length = n
		return n
	}
	rest := r.Items(l.items)
	l.items, l.length = r.iterate(&List{Items: rest}), l.index+1+len(rest)
	if !isAbsent(l.ahead) {
		l.length++
	}
	return l.length
}

func (r *Run) loopAttribute(l *loop, name string) (any, bool) {
	switch name {
	case "index":
		return int64(l.index + 1), true
	case "index0":
		return int64(l.index), true
	case "revindex":
		return int64(r.loopLength(l) - l.index), true
	case "revindex0":
		return int64(r.loopLength(l) - l.index - 1), true
	case "length":
		return int64(r.loopLength(l)), true
	case "depth":
		return int64(l.depth + 1), true
	case "depth0":
		return int64(l.depth), true
	case "first":
		return l.index == 0, true
	case "last":
		return isAbsent(l.peek()), true
	case "previtem":
		if l.index == 0 {
			return r.undefinedBecause("there is no previous item"), true
		}
		return l.before, true
	case "nextitem":
		if isAbsent(l.peek()) {
			return r.undefinedBecause("there is no next item"), true
		}
		return l.ahead, true
	}
	return nil, false
}

var loopMethods = map[string]*Func{}

func init() {
	register(loopMethods, "cycle(self, /, *)", func(_ *Run, a Args) any {
		if len(a.At) == 1 {
			Fail("cycle needs at least one item")
		}
		return a.At[1+a.At[0].(*loop).index%(len(a.At)-1)]
	})
	register(loopMethods, "changed(self, /, *)", func(r *Run, a Args) any {
		l, now := a.At[0].(*loop), r.newTuple(a.At[1:]...)
		if l.changed != nil && r.equal(l.changed, now) {
			return false
		}
		l.changed = now
		return true
	})
}

func (r *Run) recurse(l *loop, a Args) any {
	if !l.stmt.flag {
		Fail("only a loop that is marked recursive can be called")
	}
	if l.env != r.env {
		panic(unimplemented("calling a loop from another template"))
	}
	if len(a.At) != 1 || len(a.Named) > 0 {
		Fail("loop takes one argument")
	}
	if r.isUnknown(a.At[0]) {
		return Placeholder // Or the one item that is guessed would have no end of children.
	}
	start := len(r.out)
	r.runLoop(l.stmt, l.frame, a.At[0], l.depth+1)
	return markupIf(l.stmt.value.escaping, r.take(start))
}
