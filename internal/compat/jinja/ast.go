package jinja

import "slices"

type exprKind uint8

// The comments say what the operands are.
const (
	exprConst   exprKind = iota // none
	exprName                    // none
	exprList                    // the items
	exprTuple                   // the items
	exprDict                    // keys and values in turn
	exprAttr                    // the object
	exprItem                    // the object, the key
	exprSlice                   // the object, start, stop, step
	exprUnary                   // one
	exprNot                     // one
	exprBinary                  // two
	exprAnd                     // two
	exprOr                      // two
	exprCompare                 // one more than there are labels
	exprConcat                  // any number
	exprIf                      // the condition, then, and perhaps else
	exprCall                    // the callee, the arguments
	exprFilter                  // the input, the arguments
	exprTest                    // the input, the arguments
	exprBody                    // none: the text of a filter or set block
)

type expr struct {
	kind     exprKind
	line     int
	text     string // a name or an operator
	value    any
	operands []*expr
	// labels has an entry for each operand after the first: the operator of a
	// comparison, or for an argument "", its keyword, "*" or "**".
	labels []string

	// Set by the binder.
	up, slot int   // where a name is: so many frames up
	fn       *Func // nil for an unknown filter or test
	constant bool  // Jinja2 would evaluate it while compiling
	escaping bool  // within {% autoescape true %}
}

type stmtKind uint8

const (
	stmtData stmtKind = iota
	stmtPrint
	stmtIf
	stmtFor
	stmtSet
	stmtSetBlock
	stmtWith
	stmtMacro
	stmtCall
	stmtFilter
	stmtBlock
	stmtAutoescape
	stmtFail
)

type stmt struct {
	kind   stmtKind
	line   int
	text   string // data, a name or a message
	flag   bool   // recursive, scoped, or escaping
	target *expr
	value  *expr
	inner  *block

	branches []branch // of an if

	condition *expr  // of a for
	sieve     *block // the scope of condition
	otherwise *block

	signature *signature // of a macro or call block
}

type branch struct {
	condition *expr // nil for else
	body      []*stmt
}

// block is a list of statements with variables of its own.
type block struct {
	body  []*stmt
	slots []slot
	index map[string]int
}

type signature struct {
	params   []*expr
	defaults []*expr // of the last params
	// The slots of the implicit parameters, or -1 where the body has no use for one.
	caller, kwargs, varargs int
	explicitCaller          bool
}

// mentions reports whether the statements use a name, outside any named block.
func mentions(body []*stmt, name string) bool {
	var inExpr func(e *expr) bool
	inExpr = func(e *expr) bool {
		return e != nil && (e.kind == exprName && e.text == name || slices.ContainsFunc(e.operands, inExpr))
	}
	inBlock := func(b *block) bool { return b != nil && mentions(b.body, name) }
	inBranch := func(b branch) bool { return inExpr(b.condition) || mentions(b.body, name) }
	for _, s := range body {
		// A name that is assigned before it is read is the template's own.
		if s.kind == stmtSet && s.target.kind == exprName && s.target.text == name {
			return false
		}
		if s.kind != stmtBlock && (inExpr(s.value) || inExpr(s.condition) || inBlock(s.inner) ||
			inBlock(s.otherwise) || slices.ContainsFunc(s.branches, inBranch)) {
			return true
		}
	}
	return false
}
