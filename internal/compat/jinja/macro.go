package jinja

import "slices"

// macro is a macro, or the body of a call block.
type macro struct {
	stmt  *stmt
	frame *frame // where it was defined
	env   *Env
}

func (m *macro) name() string {
	if m.stmt.kind == stmtCall {
		return "caller"
	}
	return m.stmt.text
}

func (r *Run) callMacro(m *macro, a Args) any {
	if m.env != r.env {
		panic(unimplemented("calling a macro from another template"))
	}
	line, sig := r.line, m.stmt.signature
	f := r.newFrame(m.stmt.inner, m.frame)
	r.passArguments(m, a, f)
	required := len(sig.params) - len(sig.defaults)
	for i, param := range sig.params {
		switch {
		case !isAbsent(f.values[i]):
		case i < required:
			f.values[i] = r.undefinedBecause("the parameter '" + param.text + "' was not given")
		default:
			f.values[i] = r.eval(sig.defaults[i-required], f)
		}
	}
	text := r.capture(m.stmt.inner.body, f)
	r.line = line
	return markupIf(r.autoescape, text)
}

func (r *Run) passArguments(m *macro, a Args, f *frame) {
	sig := m.stmt.signature
	given := copy(f.values[:len(sig.params)], a.At)
	if sig.varargs >= 0 {
		f.values[sig.varargs] = r.newTuple(a.At[given:]...)
	} else if given < len(a.At) {
		Fail("the macro '%s' takes at most %d arguments", m.name(), len(sig.params))
	}
	if sig.caller >= 0 {
		f.values[sig.caller] = r.undefinedBecause("there is no caller")
	}
	var rest []Named
	for _, named := range a.Named {
		i, known := m.stmt.inner.index[named.Name]
		switch {
		case known && given <= i && i < len(sig.params):
			f.values[i] = named.Value
		case known && i == sig.caller:
			if named.Value != nil {
				f.values[i] = named.Value
			}
		case sig.kwargs < 0:
			Fail("the macro '%s' has no use for the argument %s", m.name(), r.quoteName(named))
		default:
			rest = append(rest, named)
		}
	}
	if sig.kwargs >= 0 {
		f.values[sig.kwargs] = r.Keywords(rest)
	}
}

func (r *Run) macroAttribute(m *macro, name string) (any, bool) {
	sig := m.stmt.signature
	switch name {
	case "name":
		if m.stmt.kind == stmtCall {
			return nil, true
		}
		return m.stmt.text, true
	case "arguments":
		names := make([]any, len(sig.params))
		for i, param := range sig.params {
			names[i] = param.text
		}
		return r.newTuple(names...), true
	case "catch_kwargs":
		return sig.kwargs >= 0, true
	case "catch_varargs":
		return sig.varargs >= 0, true
	case "caller":
		return sig.caller >= 0 || sig.explicitCaller, true
	case "explicit_caller":
		return slices.ContainsFunc(sig.params, func(param *expr) bool { return param.text == "caller" }), true
	}
	return nil, false
}
