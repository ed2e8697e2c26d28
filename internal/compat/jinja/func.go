package jinja

import (
	"slices"
	"strconv"
	"strings"
)

// Func is a function, filter, test or method written in Go.
type Func struct {
	name       string
	params     []string
	defaults   []any // of the last params
	positional int   // so many params cannot be named
	varargs    bool
	kwargs     bool
	body       func(r *Run, a Args) any
}

// Args are the arguments of a call. The body of a Func finds a value in At for
// each parameter, and then what * took; Named has what ** took.
type Args struct {
	At     []any
	Named  []Named
	public uint64 // a bit for each of At
}

// Named is a keyword argument.
type Named struct {
	Name    string
	Value   any
	written bool // the name is in the template's source
	literal bool // and so is the value
}

// Public reports whether the argument at i cannot be a secret: it is a literal,
// or the call began before Conceal.
func (a Args) Public(i int) bool { return a.public>>i&1 == 1 }

// AllPublic reports whether that is so for every argument, named ones included.
func (a Args) AllPublic() bool {
	for i := range a.At {
		if !a.Public(i) {
			return false
		}
	}
	return a.public == allPublic || !slices.ContainsFunc(a.Named, func(n Named) bool { return !n.literal })
}

const allPublic = ^uint64(0)

func (a *Args) setPublic(i int, public bool) {
	if public {
		a.public |= 1 << i
	}
}

func (a *Args) add(named Named) {
	if slices.ContainsFunc(a.Named, func(n Named) bool { return n.Name == named.Name }) {
		Fail("the argument '%s' is given twice", named.Name)
	}
	named.written = true
	a.Named = append(a.Named, named)
}

func (r *Run) quoteName(n Named) string {
	if n.written {
		return brief(n.Name)
	}
	return r.Quote(n.Name)
}

// Keywords makes a dict of keyword arguments.
func (r *Run) Keywords(named []Named) *Dict {
	d := r.NewDict()
	for _, n := range named {
		r.Set(d, n.Name, n.Value)
	}
	return d
}

// Define makes a Func from a signature in Python's manner, such as
// "pad(text, /, width=4, fill=' ', *, **)". A lone * or ** takes any further
// arguments. A default is None, True, False, a number or a 'string'.
func Define(signature string, body func(r *Run, a Args) any) *Func {
	name, list, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	fn := &Func{name: name, body: body}
	for param := range strings.SplitSeq(list, ", ") {
		switch param {
		case "":
		case "/":
			fn.positional = len(fn.params)
		case "*":
			fn.varargs = true
		case "**":
			fn.kwargs = true
		default:
			name, text, optional := strings.Cut(param, "=")
			fn.params = append(fn.params, name)
			if optional {
				fn.defaults = append(fn.defaults, parseDefault(text))
			}
		}
	}
	return fn
}

func parseDefault(text string) any {
	switch text {
	case "None":
		return nil
	case "True", "False":
		return text == "True"
	case "?":
		return absent{}
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return f
	}
	return strings.Trim(text, "'")
}

func register(table map[string]*Func, signature string, body func(r *Run, a Args) any, aliases ...string) {
	fn := Define(signature, body)
	for _, name := range append(aliases, fn.name) {
		table[name] = fn
	}
}

func (fn *Func) call(r *Run, a Args) any {
	if len(a.At) > len(fn.params) && !fn.varargs {
		Fail("%s is given too many arguments", fn.name)
	}
	if len(a.At) < len(fn.params) || len(a.Named) > 0 {
		a = fn.bind(r, a)
	}
	if !r.concealed {
		a.public = allPublic
	}
	for _, v := range a.At {
		r.scan(v)
	}
	r.Enter()
	v := fn.body(r, a)
	r.Leave()
	if s, ok := AsString(v); ok {
		r.made(s)
	}
	return v
}

// bind moves keyword arguments and defaults to their places.
func (fn *Func) bind(r *Run, a Args) Args {
	bound := Args{At: make([]any, max(len(a.At), len(fn.params))), public: a.public}
	for i := copy(bound.At, a.At); i < len(fn.params); i++ {
		bound.At[i] = absent{}
	}
	for _, named := range a.Named {
		switch i := slices.Index(fn.params, named.Name); {
		case i >= fn.positional && i < len(a.At):
			Fail("%s is given the argument %s twice", fn.name, r.quoteName(named))
		case i >= fn.positional:
			bound.At[i] = named.Value
			bound.setPublic(i, named.literal)
		case fn.kwargs:
			bound.Named = append(bound.Named, named)
		default:
			Fail("%s takes no argument named %s", fn.name, r.quoteName(named))
		}
	}
	required := len(fn.params) - len(fn.defaults)
	for i, param := range fn.params {
		if !isAbsent(bound.At[i]) {
			continue
		}
		if i < required {
			Fail("%s needs the argument '%s'", fn.name, param)
		}
		bound.At[i] = fn.defaults[i-required]
		bound.setPublic(i, true)
	}
	return bound
}

// method is a Func together with its first argument.
type method struct {
	fn   *Func
	self any
}

func (r *Run) callMethod(m *method, a Args) any {
	a.At, a.public = append([]any{m.self}, a.At...), 0
	if isMarkup(m.self) {
		return r.callOnMarkup(m.fn, a)
	}
	return m.fn.call(r, a)
}

// Method is v.name(args...).
func (r *Run) Method(v any, name string, args ...any) any {
	return r.call(r.getAttr(v, name, true), Args{At: args})
}
