package jinja

import "strings"

func node(kind exprKind, t token, operands ...*expr) *expr {
	return &expr{kind: kind, line: t.line, text: t.text, operands: operands}
}

func constant(t token, value any) *expr {
	return &expr{kind: exprConst, line: t.line, value: value}
}

// tuple parses one item, or several with commas and no parentheses.
func (p *parser) tuple(item func() *expr) *expr {
	start := p.peek()
	first := item()
	if !p.at(",") {
		return first
	}
	e := node(exprTuple, start, first)
	for p.skip(",") && !p.at(")") && p.peek().kind != tokenPrintEnd && p.peek().kind != tokenBlockEnd {
		e.operands = append(e.operands, item())
	}
	return e
}

func (p *parser) expression() *expr {
	defer p.restore(p.depth)
	p.deeper()
	e := p.or()
	for p.at("if") {
		p.deeper()
		e = node(exprIf, p.next(), p.or(), e)
		if p.skip("else") {
			e.operands = append(e.operands, p.expression())
		}
	}
	return e
}

// chain parses operators that associate to the left.
func (p *parser) chain(kind exprKind, operand func() *expr, operators ...string) *expr {
	defer p.restore(p.depth)
	e := operand()
	for p.at(operators...) {
		p.deeper()
		e = node(kind, p.next(), e, operand())
	}
	return e
}

func (p *parser) or() *expr      { return p.chain(exprOr, p.and, "or") }
func (p *parser) and() *expr     { return p.chain(exprAnd, p.not, "and") }
func (p *parser) sum() *expr     { return p.chain(exprBinary, p.concat, "+", "-") }
func (p *parser) product() *expr { return p.chain(exprBinary, p.power, "*", "/", "//", "%") }
func (p *parser) power() *expr   { return p.chain(exprBinary, p.filtered, "**") }

func (p *parser) not() *expr {
	if !p.at("not") {
		return p.comparison()
	}
	defer p.restore(p.depth)
	p.deeper()
	return node(exprNot, p.next(), p.not())
}

func (p *parser) comparison() *expr {
	first := p.sum()
	e := first
	for p.at("==", "!=", "<", "<=", ">", ">=", "in") || p.at("not") && p.then("in") {
		t := p.next()
		if e == first {
			e = node(exprCompare, t, first)
		}
		if t.is("not") {
			t.text += " " + p.next().text
		}
		e.labels, e.operands = append(e.labels, t.text), append(e.operands, p.sum())
	}
	return e
}

func (p *parser) concat() *expr {
	e := p.product()
	if p.at("~") {
		e = node(exprConcat, p.peek(), e)
		for p.skip("~") {
			e.operands = append(e.operands, p.product())
		}
	}
	return e
}

func (p *parser) filtered() *expr {
	defer p.restore(p.depth)
	for e := p.unary(); ; p.deeper() {
		switch {
		case p.skip("|"):
			e = p.filter(e)
		case p.skip("is"):
			e = p.test(e)
		case p.at("("):
			e = p.arguments(node(exprCall, p.peek(), e))
		default:
			return e
		}
	}
}

func (p *parser) unary() *expr {
	if !p.at("-", "+") {
		return p.postfix(p.primary())
	}
	defer p.restore(p.depth)
	p.deeper()
	return node(exprUnary, p.next(), p.unary())
}

func (p *parser) primary() *expr {
	switch t := p.peek(); {
	case t.kind == tokenName:
		switch p.next().text {
		case "true", "True":
			return constant(t, true)
		case "false", "False":
			return constant(t, false)
		case "none", "None":
			return constant(t, nil)
		}
		return node(exprName, t)
	case t.kind == tokenString:
		var joined strings.Builder
		for p.peek().kind == tokenString {
			joined.WriteString(p.next().text)
		}
		return constant(t, joined.String())
	case t.kind == tokenNumber:
		return constant(t, p.next().value)
	case p.skip("("):
		if p.skip(")") {
			return node(exprTuple, t)
		}
		e := p.tuple(p.expression)
		p.expect(")")
		return e
	case p.skip("["):
		e := node(exprList, t)
		p.commas("]", func() { e.operands = append(e.operands, p.expression()) })
		return e
	case p.skip("{"):
		e := node(exprDict, t)
		p.commas("}", func() {
			key := p.expression()
			p.expect(":")
			e.operands = append(e.operands, key, p.expression())
		})
		return e
	}
	panic(p.unexpected("an expression"))
}

// commas parses items up to and including closer. The last may have a comma.
func (p *parser) commas(closer string, item func()) {
	for !p.skip(closer) {
		item()
		if !p.at(closer) && !p.skip(",") {
			panic(p.unexpected("',' or '" + closer + "'"))
		}
	}
}

func (p *parser) postfix(e *expr) *expr {
	defer p.restore(p.depth)
	for ; ; p.deeper() {
		switch t := p.peek(); {
		case p.skip("."):
			if isInt(p.peek().value) {
				e = node(exprItem, t, e, p.primary())
			} else {
				e = node(exprAttr, p.expectKind(tokenName, "a name or an integer"), e)
			}
		case p.skip("["):
			e = p.subscript(t, e)
		case p.at("("):
			e = p.arguments(node(exprCall, t, e))
		default:
			return e
		}
	}
}

func (p *parser) subscript(t token, object *expr) *expr {
	if p.skip("]") {
		return node(exprItem, t, object, node(exprTuple, t))
	}
	bound := func() *expr {
		if p.at(":", "]") {
			return constant(t, nil)
		}
		return p.expression()
	}
	e := node(exprItem, t, object, bound())
	switch {
	case p.skip(":"):
		e.kind, e.operands = exprSlice, append(e.operands, bound(), constant(t, nil))
		if p.skip(":") {
			e.operands[3] = bound()
		}
	case p.at(","):
		key := node(exprTuple, t, e.operands[1])
		for p.skip(",") {
			key.operands = append(key.operands, p.expression())
		}
		e.operands[1] = key
	}
	p.expect("]")
	return e
}

// arguments adds those in parentheses to a call, filter or test.
func (p *parser) arguments(e *expr) *expr {
	seen := map[string]bool{}
	p.expect("(")
	p.commas(")", func() {
		label := ""
		if p.at("*", "**") {
			label = p.next().text
		} else if p.peek().kind == tokenName && p.then("=") {
			label = p.next().text
			p.next()
		}
		if seen["**"] || seen[label] || label == "" && len(seen) > 0 {
			panic(failureAt(p.peek().line, "an argument is repeated or out of order"))
		}
		if label != "" {
			seen[label] = true
		}
		e.labels, e.operands = append(e.labels, label), append(e.operands, p.expression())
	})
	return e
}

// dotted parses the name of a filter or test.
func (p *parser) dotted(kind exprKind, input *expr) *expr {
	e := node(kind, p.peek(), input)
	parts := []string{p.name()}
	for p.skip(".") {
		parts = append(parts, p.name())
	}
	e.text = strings.Join(parts, ".")
	return e
}

func (p *parser) filter(input *expr) *expr {
	e := p.dotted(exprFilter, input)
	if p.at("(") {
		p.arguments(e)
	}
	return e
}

func (p *parser) filterChain(e *expr) *expr {
	defer p.restore(p.depth)
	for ; p.skip("|"); p.deeper() {
		e = p.filter(e)
	}
	return e
}

func (p *parser) test(input *expr) *expr {
	negated := p.skip("not")
	e := p.dotted(exprTest, input)
	switch t := p.peek(); {
	case p.at("("):
		p.arguments(e)
	case p.at("is"):
		panic(failureAt(t.line, "tests cannot be chained"))
	case p.at("else", "or", "and"):
	case t.kind == tokenName || t.kind == tokenString || t.kind == tokenNumber || p.at("[", "{"):
		e.labels, e.operands = []string{""}, append(e.operands, p.postfix(p.primary()))
	}
	if negated {
		return &expr{kind: exprNot, line: e.line, operands: []*expr{e}}
	}
	return e
}
