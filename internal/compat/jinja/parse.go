package jinja

import (
	"slices"
	"strings"
)

// maxNesting bounds the parser's recursion, and with it the height of the tree.
const maxNesting = 500

type parser struct {
	env    *Env
	tokens []token
	pos    int
	depth  int
}

func (p *parser) peek() token { return p.tokens[p.pos] }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != tokenEOF {
		p.pos++
	}
	return t
}

func (t token) is(text string) bool {
	return t.text == text && (t.kind == tokenName || t.kind == tokenOperator)
}

func (p *parser) at(texts ...string) bool { return slices.ContainsFunc(texts, p.peek().is) }

// then reports whether the token after the next is text.
func (p *parser) then(text string) bool {
	return p.pos+1 < len(p.tokens) && p.tokens[p.pos+1].is(text)
}

func (p *parser) skip(text string) bool {
	found := p.peek().is(text)
	if found {
		p.pos++
	}
	return found
}

func (p *parser) unexpected(wanted string) *Error {
	return failureAt(p.peek().line, "expected %s, found %s", wanted, p.peek())
}

func (p *parser) expect(text string) {
	if !p.skip(text) {
		panic(p.unexpected("'" + text + "'"))
	}
}

func (p *parser) expectKind(kind tokenKind, wanted string) token {
	if p.peek().kind != kind {
		panic(p.unexpected(wanted))
	}
	return p.next()
}

func (p *parser) name() string { return p.expectKind(tokenName, "a name").text }

func (p *parser) deeper() {
	if p.depth++; p.depth > maxNesting {
		panic(failureAt(p.peek().line, "the template is nested too deeply"))
	}
}

// restore is deferred with the depth on entry.
func (p *parser) restore(depth int) { p.depth = depth }

func (p *parser) template() *block {
	body, _ := p.statements()
	return &block{body: body}
}

// statements parses up to and including the name of one of the tags in ends.
func (p *parser) statements(ends ...string) (body []*stmt, end string) {
	for {
		switch t := p.next(); t.kind {
		case tokenData:
			body = append(body, &stmt{kind: stmtData, line: t.line, text: t.text})
		case tokenPrint:
			body = append(body, &stmt{kind: stmtPrint, line: t.line, value: p.tuple(p.expression)})
			p.expectKind(tokenPrintEnd, "the end of the tag")
		case tokenBlock:
			if p.at(ends...) {
				return body, p.next().text
			}
			body = append(body, p.statement(ends)...)
			p.expectKind(tokenBlockEnd, "the end of the tag")
		default:
			return body, ""
		}
	}
}

// body parses the end of an opening tag, and what the tag encloses.
func (p *parser) body(s *stmt, ends ...string) (body []*stmt, end string) {
	defer p.restore(p.depth)
	p.deeper()
	p.skip(":")
	p.expectKind(tokenBlockEnd, "the end of the tag")
	if body, end = p.statements(ends...); end == "" {
		panic(failureAt(s.line, "this tag has no '%s'", ends[len(ends)-1]))
	}
	return body, end
}

func (p *parser) block(s *stmt, end string) *block {
	body, _ := p.body(s, end)
	return &block{body: body}
}

func (p *parser) statement(ends []string) []*stmt {
	tag := p.expectKind(tokenName, "the name of a tag")
	s := &stmt{line: tag.line}
	switch tag.text {
	case "if":
		p.ifTag(s)
	case "for":
		p.forTag(s)
	case "set":
		p.setTag(s)
	case "with":
		p.withTag(s)
	case "macro":
		s.kind, s.target = stmtMacro, p.variable()
		s.text, s.signature = s.target.text, p.signature()
		s.inner = p.block(s, "endmacro")
	case "call":
		p.callTag(s)
	case "filter":
		s.kind, s.value = stmtFilter, p.filterChain(p.filter(&expr{kind: exprBody}))
		s.inner = p.block(s, "endfilter")
	case "block":
		p.blockTag(s)
	case "autoescape":
		p.autoescapeTag(s)
	case "print":
		return p.printTag()
	case "include", "import", "from", "extends":
		// As in Jinja2, these do no harm in a branch that is not taken.
		s.kind, s.text = stmtFail, "'"+tag.text+"' cannot be used: a template has no access to other templates"
		for p.peek().kind != tokenBlockEnd && p.peek().kind != tokenEOF {
			p.next()
		}
	default:
		p.addedTag(s, tag.text, ends)
	}
	return []*stmt{s}
}

func (p *parser) ifTag(s *stmt) {
	s.kind = stmtIf
	end := "elif"
	for end == "elif" {
		b := branch{condition: p.tuple(p.or)}
		b.body, end = p.body(s, "elif", "else", "endif")
		s.branches = append(s.branches, b)
	}
	if end == "else" {
		s.branches = append(s.branches, branch{body: p.block(s, "endif").body})
	}
}

func (p *parser) forTag(s *stmt) {
	s.kind, s.target = stmtFor, p.target(p.primary)
	p.expect("in")
	s.value = p.tuple(p.or)
	if p.skip("if") {
		s.condition, s.sieve = p.expression(), &block{}
	}
	s.flag = p.skip("recursive")
	body, end := p.body(s, "else", "endfor")
	s.inner = &block{body: body}
	if end == "else" {
		s.otherwise = p.block(s, "endfor")
	}
}

func (p *parser) setTag(s *stmt) {
	s.target = p.target(func() *expr {
		e := p.primary()
		if e.kind == exprName && p.skip(".") {
			return &expr{kind: exprAttr, line: e.line, text: p.name(), operands: []*expr{e}, value: namespaceTarget{}}
		}
		return e
	})
	if p.skip("=") {
		s.kind, s.value = stmtSet, p.tuple(p.expression)
		return
	}
	s.kind, s.value = stmtSetBlock, p.filterChain(&expr{kind: exprBody})
	s.inner = p.block(s, "endset")
}

// namespaceTarget marks the only kind of attribute that can be assigned to.
type namespaceTarget struct{}

func (p *parser) target(item func() *expr) *expr {
	e := p.tuple(item)
	checkTarget(e)
	return e
}

func checkTarget(e *expr) {
	switch {
	case e.kind == exprTuple:
		for _, item := range e.operands {
			checkTarget(item)
		}
	case e.kind != exprName && e.value != namespaceTarget{}:
		panic(failureAt(e.line, "only names can be assigned to"))
	}
}

func (p *parser) variable() *expr {
	if p.peek().kind != tokenName {
		panic(p.unexpected("a name"))
	}
	e := p.primary()
	checkTarget(e)
	return e
}

func (p *parser) withTag(s *stmt) {
	s.kind, s.target, s.value = stmtWith, &expr{kind: exprTuple}, &expr{kind: exprTuple}
	for p.peek().kind != tokenBlockEnd {
		if len(s.target.operands) > 0 {
			p.expect(",")
		}
		s.target.operands = append(s.target.operands, p.target(p.primary))
		p.expect("=")
		s.value.operands = append(s.value.operands, p.expression())
	}
	s.inner = p.block(s, "endwith")
}

func (p *parser) signature() *signature {
	sig := &signature{}
	seen := map[string]bool{}
	p.expect("(")
	for !p.skip(")") {
		if len(sig.params) > 0 {
			p.expect(",")
		}
		param := p.variable()
		if seen[param.text] {
			panic(failureAt(param.line, "there are two parameters named '%s'", param.text))
		}
		seen[param.text] = true
		sig.params = append(sig.params, param)
		if p.skip("=") {
			sig.defaults = append(sig.defaults, p.expression())
		} else if len(sig.defaults) > 0 {
			panic(failureAt(param.line, "'%s' needs a default, as it follows a parameter with one", param.text))
		}
	}
	return sig
}

func (p *parser) callTag(s *stmt) {
	s.kind, s.signature = stmtCall, &signature{}
	if p.at("(") {
		s.signature = p.signature()
	}
	if s.value = p.expression(); s.value.kind != exprCall {
		panic(failureAt(s.line, "the call tag needs a call"))
	}
	s.inner = p.block(s, "endcall")
}

func (p *parser) blockTag(s *stmt) {
	s.kind, s.text = stmtBlock, p.name()
	s.flag = p.skip("scoped")
	required := p.skip("required")
	s.inner = p.block(s, "endblock")
	p.skip(s.text)
	if required {
		s.kind, s.text, s.inner = stmtFail, "the required block '"+s.text+"' is not filled in", nil
	}
}

func (p *parser) autoescapeTag(s *stmt) {
	on, ok := p.expression().value.(bool)
	if !ok {
		panic(failureAt(s.line, "not implemented: autoescape with anything but true or false"))
	}
	s.kind, s.flag = stmtAutoescape, on
	s.inner = p.block(s, "endautoescape")
}

func (p *parser) printTag() (prints []*stmt) {
	for p.peek().kind != tokenBlockEnd {
		if len(prints) > 0 {
			p.expect(",")
		}
		e := p.expression()
		prints = append(prints, &stmt{kind: stmtPrint, line: e.line, value: e})
	}
	return prints
}

// addedTag parses a tag of the Env. It is a call block, and has the scope of one.
func (p *parser) addedTag(s *stmt, name string, ends []string) {
	s.kind, s.signature, s.inner = stmtCall, &signature{}, &block{}
	callee := &expr{kind: exprConst}
	s.value = &expr{kind: exprCall, line: s.line, operands: []*expr{callee}}
	if transform, ok := p.env.BlockTags[name]; ok {
		s.inner = p.block(s, "end"+name)
		callee.value = Define(name+"(caller)", func(r *Run, a Args) any {
			body := r.Str(r.call(a.At[0], Args{}))
			if r.isUnknown(body) {
				return Placeholder
			}
			return transform(body)
		})
	} else if fn, ok := p.env.Tags[name]; ok {
		s.value.operands, s.value.labels = append(s.value.operands, p.expression()), []string{""}
		callee.value = Define(name+"(argument, caller)", func(r *Run, a Args) any {
			return fn.call(r, Args{At: a.At[:1], public: a.public & 1})
		})
	} else if len(ends) > 0 {
		panic(failureAt(s.line, "unknown tag '%s' where '%s' is due", name, strings.Join(ends, "' or '")))
	} else {
		panic(failureAt(s.line, "unknown tag '%s'", name))
	}
}
