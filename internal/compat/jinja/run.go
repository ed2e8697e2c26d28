package jinja

import (
	"context"

	"qfleet/internal/base/words"
	"qfleet/internal/compat/py"
)

// The budgets of one render, nested templates included.
const (
	maxSteps     = 10_000_000
	maxDepth     = 2000      // of calls, expressions and data
	maxText      = 16 << 20  // bytes in the output or in one string
	maxItems     = 1_000_000 // in one list or dict
	maxAllocated = 512 << 20 // bytes of all values made, whether kept or not
	maxIntBits   = 1 << 16
	maxRange     = 100_000 // the limit of Jinja2's sandbox

	bytesPerStep  = 64
	bytesPerItem  = 16
	stepsPerCheck = 1024
)

// Run is the state of one render.
type Run struct {
	// Host is what was given to Render.
	Host any

	ctx context.Context
	current
	out       []byte
	steps     int
	nextCheck int
	allocated int
	imported  map[*py.Dict]*Dict
	concealed bool
	mutated   bool
	// trial is nil in a real render.
	trial *trial
}

// current is the part of a Run that a nested template has to itself.
type current struct {
	env        *Env
	vars       Vars
	line       int
	depth      int
	autoescape bool
	nested     bool
}

// Nested renders another template, at the expense of r's budgets.
func (r *Run) Nested(t *Template, vars Vars) (text string, err error) {
	outer, written := r.current, len(r.out)
	defer func() { r.current, r.out = outer, r.out[:written] }()
	defer catch(&err, &r.line)
	r.current = current{env: t.env, vars: vars, line: 1, depth: outer.depth, nested: outer.env != nil}
	r.Enter()
	return r.capture(t.root.body, r.newFrame(t.root, nil)), nil
}

// Context returns the context of the render.
func (r *Run) Context() context.Context { return r.ctx }

// Conceal declares that from now on any value may be a secret.
func (r *Run) Conceal() { r.concealed = true }

// Mutated reports whether the template has changed any list or dict, and so
// may have put a secret into a variable.
func (r *Run) Mutated() bool { return r.mutated }

// Quote spells a value for a message, unless it may be a secret.
func (r *Run) Quote(v any) string {
	if r.concealed {
		return words.Hidden
	}
	return brief(v)
}

func brief(v any) string {
	const longest = 200
	if s, ok := AsString(v); ok {
		if len(s) > longest {
			return py.Repr(s[:longest]) + "..."
		}
		return py.Repr(s)
	}
	switch v.(type) {
	case nil, bool, int64, float64:
		return py.Repr(v)
	}
	return "<" + TypeName(v) + ">"
}

// Spend charges steps to the budget, and notices a cancelled context.
func (r *Run) Spend(steps int) {
	if r.steps += steps; r.steps >= r.nextCheck {
		r.check()
	}
}

func (r *Run) check() {
	if r.steps > maxSteps {
		Fail("the template takes more than %d steps", maxSteps)
	}
	if err := r.ctx.Err(); err != nil {
		Abort(err, err.Error())
	}
	r.nextCheck = r.steps + stepsPerCheck
}

// Enter counts a step and a level of recursion, which Leave gives back.
func (r *Run) Enter() {
	r.Spend(1)
	if r.depth++; r.depth > maxDepth {
		Fail("recursion is too deep")
	}
}

// Leave undoes the level that Enter counted.
func (r *Run) Leave() { r.depth-- }

// scan charges for reading v, if it is text.
func (r *Run) scan(v any) {
	if s, ok := AsString(v); ok {
		r.Spend(len(s) / bytesPerStep)
	}
}

func (r *Run) allocate(size int) {
	if r.allocated += size; r.allocated > maxAllocated {
		Fail("the template makes more than %d MiB of values", maxAllocated>>20)
	}
}

// fitText must be called before making a string that is many times its input.
func fitText(size int) {
	if size > maxText {
		Fail("text is longer than %d MiB", maxText>>20)
	}
}

func fitItems(count int) {
	if count > maxItems {
		Fail("a list or dict has more than %d items", maxItems)
	}
}

// times multiplies sizes without overflow: the result is exact or beyond every budget.
func times(a, b int) int {
	const huge = 1 << 30
	return int(min(int64(min(max(a, 0), huge))*int64(min(max(b, 0), huge)), huge))
}

// made charges for a new string.
func (r *Run) made(s string) string {
	fitText(len(s))
	r.allocate(len(s))
	return s
}

// NewList makes a list of items, which it keeps.
func (r *Run) NewList(items []any) *List {
	r.reserve(len(items))
	return &List{Items: items}
}

func (r *Run) newTuple(items ...any) *tuple {
	r.reserve(len(items))
	return &tuple{items: items}
}

func (r *Run) reserve(items int) {
	fitItems(items)
	r.allocate((items + 2) * bytesPerItem)
}

func (r *Run) write(s string) {
	fitText(len(r.out) + len(s))
	r.out = append(r.out, s...)
}

// take removes what was written since the output had that length, and returns it.
func (r *Run) take(start int) string {
	text := string(r.out[start:])
	r.out = r.out[:start]
	return r.made(text)
}
