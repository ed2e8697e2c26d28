package jinja

import (
	"math"
	"slices"
)

func (r *Run) eval(e *expr, f *frame) any {
	switch e.kind {
	case exprConst:
		r.Spend(1)
		return e.value
	case exprName:
		r.Spend(1)
		return r.read(e, f)
	}
	r.Enter()
	v := r.evalCompound(e, f)
	r.Leave()
	return v
}

// operand evaluates the operand at i, and leaves e's line as the one to blame.
func (r *Run) operand(e *expr, i int, f *frame) any {
	v := r.eval(e.operands[i], f)
	r.line = e.line
	return v
}

func (r *Run) operands(e *expr, f *frame) []any {
	values := make([]any, len(e.operands))
	for i := range values {
		values[i] = r.operand(e, i, f)
	}
	return values
}

func (r *Run) evalCompound(e *expr, f *frame) any {
	switch e.kind {
	case exprList:
		return r.NewList(r.operands(e, f))
	case exprTuple:
		return r.newTuple(r.operands(e, f)...)
	case exprDict:
		d := r.NewDict()
		for pair := range slices.Chunk(r.operands(e, f), 2) {
			r.spoils(pair[:1])
			r.Set(d, pair[0], pair[1])
		}
		return d
	case exprSlice:
		v := r.operands(e, f)
		if r.hasPlaceholders() && slices.ContainsFunc(v, r.isUnknown) {
			return Placeholder
		}
		return r.slice(v[0], v[1], v[2], v[3])
	case exprConcat:
		return r.concat(e, r.operands(e, f))
	}
	first := r.operand(e, 0, f)
	switch e.kind {
	case exprAttr, exprUnary, exprNot, exprAnd, exprOr, exprIf:
		if r.isUnknown(first) {
			return Placeholder
		}
	}
	switch e.kind {
	case exprAttr:
		return r.getAttr(first, e.text, true)
	case exprItem:
		key := r.operand(e, 1, f)
		if r.isUnknown(first) || r.isUnknown(key) {
			return Placeholder
		}
		return r.getItem(first, key, e.operands[1].kind == exprConst)
	case exprUnary:
		return unary(e.text, first)
	case exprNot:
		return !Truth(first)
	case exprBinary:
		return r.binary(e, first, r.operand(e, 1, f))
	case exprAnd, exprOr:
		if Truth(first) == (e.kind == exprOr) {
			return first
		}
		return r.eval(e.operands[1], f)
	case exprCompare:
		for i, operator := range e.labels {
			second := r.operand(e, i+1, f)
			if r.eitherUnknown(first, second) {
				return Placeholder
			}
			if !r.Compare(operator, first, second) {
				return false
			}
			first = second
		}
		return true
	case exprIf:
		if Truth(first) {
			return r.eval(e.operands[1], f)
		}
		if len(e.operands) > 2 {
			return r.eval(e.operands[2], f)
		}
		return &undefined{reason: "the inline if is false and has no else"}
	case exprCall:
		args := Args{At: make([]any, 0, len(e.labels))}
		r.evalArgs(e, f, &args)
		if r.callIsUnknown(first, args) {
			return Placeholder
		}
		return r.call(first, args)
	}
	return r.apply(e, first, f)
}

func (r *Run) binary(e *expr, left, right any) any {
	if r.eitherUnknown(left, right) {
		return Placeholder
	}
	// Jinja2 pastes a constant into Python source, where -2 ** n is -(2 ** n).
	if e.text == "**" && e.operands[0].constant && !e.operands[1].constant && isNegative(left) {
		return unary("-", r.Operate("**", unary("-", left), right))
	}
	return r.Operate(e.text, left, right)
}

func isNegative(v any) bool {
	if f, ok := v.(float64); ok {
		return math.Signbit(f)
	}
	return isInt(v) && toBig(v).Sign() < 0
}

func (r *Run) concat(e *expr, values []any) any {
	// Constants are joined while compiling, without regard to markup.
	if e.escaping && !e.constant && slices.ContainsFunc(values, isMarkup) {
		return r.joinMarkup("", values)
	}
	return r.join("", values)
}

// apply calls the filter or test of e.
func (r *Run) apply(e *expr, input any, f *frame) any {
	args := Args{At: append(make([]any, 0, 1+len(e.labels)), input)}
	if e.operands[0].kind == exprConst {
		args.public = 1
	}
	r.evalArgs(e, f, &args)
	switch {
	case e.fn != nil && r.takesUnknown(args):
		return Placeholder
	case e.fn != nil:
		return e.fn.call(r, args)
	case e.kind == exprTest:
		panic(failure("there is no test named '%s'", e.text))
	}
	panic(failure("there is no filter named '%s'", e.text))
}

func (r *Run) evalArgs(e *expr, f *frame, args *Args) {
	r.line = e.line
	for i, label := range e.labels {
		v, literal := r.operand(e, i+1, f), e.operands[i+1].kind == exprConst
		if label == "*" || label == "**" {
			r.spoils([]any{v})
		}
		switch label {
		case "":
			args.setPublic(len(args.At), literal)
			args.At = append(args.At, v)
		case "*":
			args.At = append(args.At, r.Items(v)...)
		case "**":
			r.spread(v, args)
		default:
			args.Named = append(args.Named, Named{Name: label, Value: v, written: true, literal: literal})
		}
	}
}

func (r *Run) spread(v any, args *Args) {
	d := WantDict(v, "**")
	for _, named := range args.Named {
		if _, clash := r.Get(d, named.Name); clash {
			Fail("the argument '%s' is given twice", named.Name)
		}
	}
	for key, value := range r.Pairs(d) {
		args.Named = append(args.Named, Named{Name: WantString(key, "a keyword"), Value: value})
	}
}

func (r *Run) call(callee any, a Args) any {
	switch c := callee.(type) {
	case *Func:
		return c.call(r, a)
	case *method:
		return r.callMethod(c, a)
	case *macro:
		return r.callMacro(c, a)
	case *loop:
		return r.recurse(c, a)
	}
	panic(typeError(callee, "cannot be called"))
}
