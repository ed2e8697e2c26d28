package jinja

import "slices"

// Jinja2 decides while compiling which scope a name belongs to, and the result
// is not what a search at run time would give: a loop does not see a variable
// of the render if the template sets that name further down. So each block is
// read twice, first to declare its names and then to bind their uses.

// origin is where a slot gets its value when its block is entered.
type origin uint8

const (
	unset origin = iota
	fromVars
	fromOuter
)

type slot struct {
	name     string
	origin   origin
	up, from int // for fromOuter
}

type binder struct {
	env      *Env
	block    *block
	outer    *binder
	names    map[string]bool // of the template's named blocks
	inFor    bool
	inNamed  bool
	escaping bool
}

func bindTemplate(env *Env, root *block) {
	b := &binder{env: env, block: root, names: map[string]bool{}}
	b.declareAll(root.body, false)
	b.bindAll(root.body, false)
}

func (b *binder) open(inner *block) *binder {
	opened := *b
	opened.block, opened.outer = inner, b
	return &opened
}

func (b *binder) find(name string) (up, index int, ok bool) {
	for ; b != nil; b, up = b.outer, up+1 {
		if index, ok = b.block.index[name]; ok {
			return up, index, true
		}
	}
	return 0, 0, false
}

// add gives the block a slot, unless it has one of that name.
func (b *binder) add(s slot) int {
	if index, ok := b.block.index[s.name]; ok {
		return index
	}
	if b.block.index == nil {
		b.block.index = map[string]int{}
	}
	b.block.index[s.name] = len(b.block.slots)
	b.block.slots = append(b.block.slots, s)
	return len(b.block.slots) - 1
}

func (b *binder) declareReads(e *expr) {
	if e == nil {
		return
	}
	if e.kind == exprName {
		if _, _, ok := b.find(e.text); !ok {
			if e.text == "self" || e.text == "super" && b.inNamed {
				panic(failureAt(e.line, "not implemented: the variable '%s'", e.text))
			}
			b.add(slot{name: e.text, origin: fromVars})
		}
	}
	for _, operand := range e.operands {
		b.declareReads(operand)
	}
}

func (b *binder) declareWrites(target *expr, conditional bool) {
	switch target.kind {
	case exprAttr:
		b.declareReads(target)
	case exprTuple:
		for _, item := range target.operands {
			b.declareWrites(item, conditional)
		}
	default:
		if b.inFor && target.text == "loop" {
			panic(failureAt(target.line, "'loop' cannot be assigned to in a loop"))
		}
		s := slot{name: target.text}
		if up, from, ok := b.find(s.name); ok {
			s.origin, s.up, s.from = fromOuter, up, from
		} else if conditional {
			s.origin = fromVars
		}
		b.add(s)
	}
}

func (b *binder) declareParams(target *expr) {
	if target.kind == exprName {
		b.add(slot{name: target.text})
	}
	for _, item := range target.operands {
		b.declareParams(item)
	}
}

func (b *binder) declareAll(body []*stmt, conditional bool) {
	for _, s := range body {
		if s.kind != stmtSetBlock {
			b.declareReads(s.value)
		}
		if s.kind == stmtSet || s.kind == stmtSetBlock || s.kind == stmtMacro {
			b.declareWrites(s.target, conditional)
		}
		for _, branch := range s.branches {
			b.declareReads(branch.condition)
			b.declareAll(branch.body, true)
		}
	}
}

// finish declares and binds the statements of an opened block.
func (b *binder) finish() {
	b.declareAll(b.block.body, false)
	b.bindAll(b.block.body, false)
}

// bindAll binds statements. Directly under an if, an unknown filter or test is
// tolerated until it is reached.
func (b *binder) bindAll(body []*stmt, tolerant bool) {
	for _, s := range body {
		switch s.kind {
		case stmtPrint, stmtSet:
			b.bind(s.value, tolerant)
			b.bind(s.target, tolerant)
			s.flag = b.escaping
		case stmtIf:
			for _, branch := range s.branches {
				b.bind(branch.condition, true)
				b.bindAll(branch.body, true)
			}
		case stmtFor:
			b.bind(s.value, tolerant)
			b.bindLoop(s)
		case stmtWith:
			b.bind(s.value, tolerant)
			inner := b.open(s.inner)
			inner.declareParams(s.target)
			inner.bind(s.target, false)
			inner.finish()
		case stmtSetBlock, stmtFilter:
			inner := b.open(s.inner)
			inner.finish()
			inner.bind(s.value, false)
			b.bind(s.target, false)
		case stmtMacro, stmtCall:
			b.bind(s.value, tolerant)
			b.bind(s.target, false)
			b.open(s.inner).bindMacro(s)
		case stmtAutoescape:
			inner := b.open(s.inner)
			inner.escaping = s.flag
			inner.finish()
		case stmtBlock:
			if b.names[s.text] {
				panic(failureAt(s.line, "there are two blocks named '%s'", s.text))
			}
			b.names[s.text] = true
			(&binder{env: b.env, block: s.inner, names: b.names, inFor: b.inFor, inNamed: true}).finish()
		}
	}
}

// bindLoop puts the target first in both of its blocks, so that its slots are
// the same in each.
func (b *binder) bindLoop(s *stmt) {
	inner := b.open(s.inner)
	inner.inFor = true
	inner.declareParams(s.target)
	if _, taken := s.inner.index["loop"]; taken {
		panic(failureAt(s.line, "'loop' cannot be assigned to in a loop"))
	}
	inner.add(slot{name: "loop"})
	inner.bind(s.target, false)
	inner.finish()
	if s.condition != nil {
		sieve := b.open(s.sieve)
		sieve.declareParams(s.target)
		sieve.declareReads(s.condition)
		sieve.bind(s.condition, false)
	}
	if s.otherwise != nil {
		otherwise := b.open(s.otherwise)
		otherwise.inFor = true
		otherwise.finish()
	}
}

// bindMacro gives the parameters the first slots, in order.
func (b *binder) bindMacro(s *stmt) {
	sig := s.signature
	for _, param := range sig.params {
		b.declareParams(param)
	}
	if i, ok := b.block.index["caller"]; ok && mentions(s.inner.body, "caller") {
		if sig.explicitCaller = true; i < len(sig.params)-len(sig.defaults) {
			panic(failureAt(s.line, "a parameter named 'caller' needs a default"))
		}
	}
	implicit := func(name string) int {
		if _, explicit := b.block.index[name]; explicit || !mentions(s.inner.body, name) {
			return -1
		}
		return b.add(slot{name: name})
	}
	sig.caller, sig.kwargs, sig.varargs = implicit("caller"), implicit("kwargs"), implicit("varargs")
	for _, e := range sig.defaults {
		b.declareReads(e)
	}
	b.finish()
	for _, e := range sig.defaults {
		b.bind(e, false)
	}
}

func (b *binder) bind(e *expr, tolerant bool) {
	if e == nil {
		return
	}
	tolerant = tolerant || e.kind == exprIf
	e.escaping, e.constant = b.escaping, true
	for _, operand := range e.operands {
		b.bind(operand, tolerant)
		e.constant = e.constant && operand.constant
	}
	switch e.kind {
	case exprName:
		var ok bool
		if e.up, e.slot, ok = b.find(e.text); !ok {
			panic(failureAt(e.line, "Jinja2 cannot see '%s' from the filter of a set block", e.text))
		}
		e.constant = false
	case exprCall, exprBody:
		e.constant = false
	case exprFilter:
		if e.fn = b.env.filter(e.text); e.fn == nil && !tolerant {
			panic(failureAt(e.line, "there is no filter named '%s'", e.text))
		}
		e.constant = e.constant && !slices.Contains(runTimeFilters, e.text)
	case exprTest:
		if e.fn = tests[e.text]; e.fn == nil && !tolerant {
			panic(failureAt(e.line, "there is no test named '%s'", e.text))
		}
	}
}

// runTimeFilters are never evaluated while Jinja2 compiles.
var runTimeFilters = []string{"map", "select", "reject", "selectattr", "rejectattr"}

func (env *Env) filter(name string) *Func {
	if fn, ok := env.Filters[name]; ok {
		return fn
	}
	return filters[name]
}
