package jsonpath

import (
	"slices"
	"strings"

	"qfleet/internal/compat/jinja"
)

// parser stops moving at the first mistake, and remembers that there was one.
type parser struct {
	*jinja.Run
	tokens   []token
	extended bool
	failed   bool
}

// parse tries the basic dialect first, as the two read some paths differently.
func parse(r *jinja.Run, text string) (path, bool) {
	for _, extended := range []bool{false, true} {
		rules := basicRules
		if extended {
			rules = extendedRules
		} else if strings.Contains(text, "?") {
			continue
		}
		r.Spend(10 * len(text))
		if tokens, ok := tokenize(text, rules); ok {
			p := parser{Run: r, tokens: tokens, extended: extended}
			if found := p.path(0); !p.failed && p.tokens[0].kind == tokenEnd {
				return found, true
			}
		}
	}
	return nil, false
}

func (p *parser) take(kind tokenKind) (string, bool) {
	t := p.tokens[0]
	if p.failed || t.kind != kind {
		return "", false
	}
	p.tokens = p.tokens[1:]
	return t.text, true
}

func (p *parser) skip(mark string) bool {
	if p.tokens[0].text != mark {
		return false
	}
	_, ok := p.take(tokenMark)
	return ok
}

func (p *parser) expect(mark string) { p.failed = !p.skip(mark) }

// operators are in rising order of precedence. Brackets bind loosest of all.
var operators = []string{"..", ".", "|", "&", "where", "wherenot"}

func (p *parser) path(lowest int) path {
	p.Enter()
	defer p.Leave()
	left := p.primary()
	for {
		mark := p.tokens[0].text
		switch level := slices.Index(operators, mark); {
		case level >= lowest && p.skip(mark):
			left = combine(mark, left, p.path(level+1))
		case lowest > 0 || !p.skip("["):
			return left
		case p.skip("?"):
			left = combine(".", left, filter(p.conditions()))
			p.expect("]")
		default:
			left = combine(".", left, p.brackets())
		}
	}
}

func (p *parser) primary() path {
	switch {
	case p.skip("$"):
		return root
	case p.skip("@"):
		return this
	case p.skip("*"):
		return fields([]string{"*"})
	case p.skip("["):
		return p.brackets()
	case p.skip("("):
		inner := p.path(0)
		p.expect(")")
		return inner
	}
	if name, ok := p.take(tokenFunction); ok {
		function := basicFunctions[name]
		if function == nil && p.extended {
			function = extendedFunctions[name]
		}
		p.failed = function == nil
		return function
	}
	if n := p.integer(); n != nil {
		return fields([]string{p.Str(n)})
	}
	return p.names()
}

// integer is nil if there is none.
func (p *parser) integer() (n any) {
	if text, ok := p.take(tokenInteger); ok {
		n, ok = p.Int(text)
		p.failed = !ok
	}
	return n
}

func (p *parser) names() path {
	var names []string
	for more := true; more; more = p.skip(",") {
		name, ok := p.take(tokenName)
		names, p.failed = append(names, name), !ok
	}
	return fields(names)
}

func (p *parser) brackets() path {
	defer p.expect("]")
	if p.tokens[0].kind == tokenName {
		return p.names()
	}
	if p.skip("*") {
		return slice(nil, nil, nil)
	}
	numbers := []any{p.integer()}
	if p.skip(":") {
		stop := p.integer()
		if p.skip(":") {
			return slice(numbers[0], stop, p.integer())
		}
		return slice(numbers[0], stop, nil)
	}
	for p.skip(",") {
		numbers = append(numbers, p.integer())
	}
	p.failed = p.failed || slices.Contains(numbers, nil)
	return indexes(numbers)
}

func (p *parser) conditions() (all []path) {
	p.Enter()
	defer p.Leave()
	for more := true; more; more = p.skip("&") {
		// A parenthesis belongs to a path if it can.
		before := *p
		subject := p.path(0)
		if !p.failed {
			all = append(all, p.condition(subject))
			continue
		}
		*p = before
		if p.expect("("); !p.failed {
			all = append(all, p.conditions()...)
			p.expect(")")
		}
	}
	return all
}

func (p *parser) condition(subject path) path {
	operator, ok := p.take(tokenComparison)
	if !ok {
		return subject
	}
	var operand any
	if text, ok := p.take(tokenName); ok {
		operand = text
	} else if text, ok := p.take(tokenBool); ok {
		operand = text == "true"
	} else if text, ok := p.take(tokenFloat); ok {
		operand, _ = p.Float(text)
	} else if operand = p.integer(); operand == nil {
		p.failed = true
	}
	return comparison(subject, operator, operand)
}
