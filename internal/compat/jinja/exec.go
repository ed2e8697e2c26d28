package jinja

func (r *Run) capture(body []*stmt, f *frame) string {
	if r.trial != nil {
		r.trial.captures++
		defer func() { r.trial.captures-- }()
	}
	start := len(r.out)
	r.execAll(body, f)
	return r.take(start)
}

func (r *Run) execAll(body []*stmt, f *frame) {
	r.Enter()
	for _, s := range body {
		r.line = s.line
		r.Spend(1)
		r.exec(s, f)
	}
	r.Leave()
}

func (r *Run) exec(s *stmt, f *frame) {
	switch s.kind {
	case stmtData:
		r.mark(true)
		r.write(s.text)
	case stmtPrint:
		v := r.eval(s.value, f)
		r.line = s.line
		if v = r.printable(v); s.flag {
			v = r.escape(v)
		}
		r.mark(false)
		r.write(r.Str(v))
	case stmtIf:
		r.runIf(s, f)
	case stmtFor:
		r.runLoop(s, f, r.eval(s.value, f), 0)
	case stmtSet:
		r.assign(s.target, r.eval(s.value, f), f)
	case stmtSetBlock:
		v := r.filterBody(s, f)
		if r.autoescape {
			v = Markup(r.Str(v))
		}
		r.assign(s.target, v, f)
	case stmtFilter:
		r.writeResult(r.filterBody(s, f))
	case stmtWith:
		inner := r.newFrame(s.inner, f)
		for i, target := range s.target.operands {
			r.assign(target, r.eval(s.value.operands[i], f), inner)
		}
		r.execAll(s.inner.body, inner)
		inner.end()
	case stmtMacro:
		r.assign(s.target, &macro{stmt: s, frame: f, env: r.env}, f)
	case stmtCall:
		callee, args := r.eval(s.value.operands[0], f), Args{}
		r.evalArgs(s.value, f, &args)
		args.add(Named{Name: "caller", Value: &macro{stmt: s, frame: f, env: r.env}})
		r.writeResult(r.call(callee, args))
	case stmtBlock:
		r.execAll(s.inner.body, r.newNamedFrame(s, f))
	case stmtAutoescape:
		before, inner := r.autoescape, r.newFrame(s.inner, f)
		r.autoescape = s.flag
		r.execAll(s.inner.body, inner)
		r.autoescape = before
		inner.end()
	case stmtFail:
		Fail("%s", s.text)
	}
}

func (r *Run) runIf(s *stmt, f *frame) {
	for i, b := range s.branches {
		var met any = true
		if b.condition != nil {
			met = r.condition(b.condition, f)
		}
		if r.isUnknown(met) {
			r.guessBranch(s, s.branches[i:], f)
			return
		}
		if Truth(met) {
			r.execAll(b.body, f)
			return
		}
	}
}

func (r *Run) condition(e *expr, f *frame) any {
	v := r.eval(e, f)
	r.line = e.line
	return v
}

// writeResult writes what a filter block or a call block gives, which Jinja2 does not convert.
func (r *Run) writeResult(v any) {
	text, ok := AsString(v)
	if !ok {
		Fail("the block gives %s, not text", TypeName(v))
	}
	r.mark(false)
	r.write(text)
}

// filterBody renders the body of a filter or set block, and applies its filters.
func (r *Run) filterBody(s *stmt, f *frame) any {
	inner := r.newFrame(s.inner, f)
	text := r.capture(s.inner.body, inner)
	var apply func(e *expr) any
	apply = func(e *expr) any {
		if e.kind == exprBody {
			return markupIf(e.escaping, text)
		}
		return r.apply(e, apply(e.operands[0]), inner)
	}
	v := apply(s.value)
	inner.end()
	r.line = s.line
	return v
}
