// Package jinja renders templates as Jinja2 3.1 does on Python 3.14, to the
// byte. What it does not implement is an error, never different output.
//
// A value is nil, bool, int64, *big.Int, float64, string, Markup, *List, *Dict,
// *Func, or of a type that only templates make, such as a tuple.
//
// Inside a render an error is a panic, which Render turns back into an *Error.
// So Fail and the methods of Run may be used only by a Func or a Vars.
package jinja

import (
	"context"
	"fmt"
)

// Delimiters are the marks that open and close tags. All three openers must
// begin with a brace.
type Delimiters struct {
	Block, BlockEnd, Print, PrintEnd, Comment, CommentEnd string
}

// The two sets of delimiters.
var (
	Short      = Delimiters{"{%", "%}", "{{", "}}", "{#", "#}"}
	ExtraCurly = Delimiters{"{{%", "%}}", "{{{", "}}}", "{{#", "#}}"}
)

// Env is a dialect. It must not change once it has parsed a template.
type Env struct {
	Delimiters Delimiters
	// Strict stands for StrictUndefined in a SandboxedEnvironment, and false for
	// a stock Environment.
	Strict bool
	// Filters are added to the stock ones.
	Filters map[string]*Func
	// BlockTags transform the text between {% name %} and {% endname %}.
	BlockTags map[string]func(body string) string
	// Tags are called with the expression of {% name expression %}, and return text.
	Tags map[string]*Func
}

// Template is a parsed template. Many goroutines may render it at once.
type Template struct {
	env  *Env
	root *block
}

// Vars looks up a top-level variable.
type Vars func(r *Run, name string) (value any, ok bool)

// Error is a failure to parse or to render.
type Error struct {
	Line    int
	Message string
	// Cause is set if the template is not at fault: it is the context's error,
	// or one given to Abort.
	Cause error
	// Undefined is the variable or key that has no value, if that is the failure and no secret.
	Undefined string
	// Keys are those of the dict that lacks it; nil for a variable.
	Keys []string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Unwrap returns the cause, if any.
func (e *Error) Unwrap() error { return e.Cause }

// Parse parses a template. Its errors are of type *Error.
func (env *Env) Parse(source string) (t *Template, err error) {
	line := 1
	defer catch(&err, &line)
	p := parser{env: env, tokens: tokenize(source, env.Delimiters)}
	root := p.template()
	bindTemplate(env, root)
	return &Template{env: env, root: root}, nil
}

// Render renders t. A Func finds host in Run.Host. Errors are of type *Error.
func (t *Template) Render(ctx context.Context, vars Vars, host any) (string, error) {
	r := &Run{Host: host, ctx: ctx}
	return r.Nested(t, vars)
}

// Fail ends the render. The message must not quote a value other than through
// Run.Quote or where Args.Public allows it.
func Fail(format string, args ...any) {
	panic(failure(format, args...))
}

// Abort ends the render for a reason that lies outside the template. The text
// of cause does not show unless message repeats it.
func Abort(cause error, message string) {
	panic(&Error{Message: message, Cause: cause})
}

func failure(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...)}
}

func failureAt(line int, format string, args ...any) *Error {
	return &Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

// unimplemented is for what Jinja2 would render and we do not.
func unimplemented(format string, args ...any) *Error {
	return failure("not implemented: "+format, args...)
}

const internalError = "internal error in the template engine"

func catch(err *error, line *int) {
	switch e := recover().(type) {
	case nil:
	case *Error:
		if e.Line == 0 {
			e.Line = *line
		}
		*err = e
	default:
		// The text of a run-time panic may hold a length or an index of a secret.
		*err = failureAt(*line, "%s (%T)", internalError, e)
	}
}
