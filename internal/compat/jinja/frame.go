package jinja

import "slices"

// absent fills a slot or an optional argument that has no value.
type absent struct{}

// expired fills the slots of a block that has ended.
type expired struct{}

// frame holds the variables of one execution of a block.
type frame struct {
	block  *block
	values []any
	parent *frame
	// context is what a named block sees in place of a parent.
	context *frame
}

func (r *Run) newFrame(b *block, parent *frame) *frame {
	f := &frame{block: b, values: make([]any, len(b.slots)), parent: parent}
	if parent != nil {
		f.context = parent.context
	}
	r.reset(f)
	return f
}

// newNamedFrame starts a named block, which sees the top level's variables, or
// if it is scoped all those around it.
func (r *Run) newNamedFrame(s *stmt, around *frame) *frame {
	f := &frame{block: s.inner, values: make([]any, len(s.inner.slots)), context: around}
	switch {
	case s.flag:
	case around.context != nil:
		f.context = around.context
	default:
		for f.context.parent != nil {
			f.context = f.context.parent
		}
	}
	r.reset(f)
	return f
}

func (r *Run) reset(f *frame) {
	r.Spend(len(f.values))
	for i, s := range f.block.slots {
		switch s.origin {
		case fromVars:
			f.values[i] = r.resolve(s.name, f.context)
		case fromOuter:
			f.values[i] = f.above(s.up).values[s.from]
		default:
			f.values[i] = absent{}
		}
	}
}

func (f *frame) above(up int) *frame {
	for range up {
		f = f.parent
	}
	return f
}

// end marks the variables as gone. A macro that is kept in a namespace can
// still reach them, and in Jinja2 finds whatever later blocks left there.
func (f *frame) end() {
	for i := range f.values {
		f.values[i] = expired{}
	}
}

func (r *Run) resolve(name string, context *frame) any {
	for ; context != nil; context = context.context {
		for f := context; f != nil; f = f.parent {
			if i, ok := f.block.index[name]; ok && !isAbsent(f.values[i]) {
				return f.values[i]
			}
		}
	}
	if r.vars != nil {
		if v, ok := r.vars(r, name); ok {
			return v
		}
	}
	if fn, ok := globals[name]; ok {
		return fn
	}
	return absent{}
}

func isAbsent(v any) bool {
	_, ok := v.(absent)
	return ok
}

func (r *Run) read(e *expr, f *frame) any {
	switch v := f.above(e.up).values[e.slot].(type) {
	case absent:
		return &undefined{strict: r.env.Strict, key: e.text}
	case expired:
		r.line = e.line
		panic(unimplemented("reading '%s' after the end of the block that it belongs to", e.text))
	default:
		return v
	}
}

func (r *Run) assign(target *expr, v any, f *frame) {
	switch target.kind {
	case exprName:
		f.values[target.slot] = v
	case exprAttr:
		owner := r.read(target.operands[0], f)
		if r.isUnknown(owner) {
			return
		}
		ns, ok := owner.(*namespace)
		if !ok {
			Fail("'%s' is not a namespace, so its attributes cannot be set", target.operands[0].text)
		}
		r.Set(ns.attributes, target.text, v)
	default:
		for i, item := range r.unpack(v, len(target.operands)) {
			r.assign(target.operands[i], item, f)
		}
	}
}

func (r *Run) unpack(v any, count int) []any {
	if r.isUnknown(v) {
		return slices.Repeat([]any{Placeholder}, count)
	}
	items := make([]any, 0, count)
	for item := range r.iterate(v).all {
		if len(items) == count {
			Fail("there are more than %d values to unpack", count)
		}
		items = append(items, item)
	}
	if len(items) < count {
		Fail("there are fewer than %d values to unpack", count)
	}
	return items
}
