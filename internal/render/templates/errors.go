package templates

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/compat/jinja"
	"qfleet/internal/core/fault"
	"qfleet/internal/secrets"
)

// located is an error of Render. Its text need not repeat its cause's, which
// may quote a secret.
type located struct {
	text  string
	cause error
}

func (e *located) Error() string { return e.text }
func (e *located) Unwrap() error { return e.cause }

func engineError(err error) *jinja.Error {
	if e, ok := errors.AsType[*jinja.Error](err); ok {
		return e
	}
	return &jinja.Error{Line: 1, Message: err.Error()}
}

func locate(path string, err error) error {
	e := engineError(err)
	text := fmt.Sprintf("%s:%d: %s", path, e.Line, strings.Join(strings.Fields(e.Message), " "))
	if e.Cause == nil {
		return fault.Permanentf("%s", text)
	}
	return &located{text: text, cause: e.Cause}
}

const withheld = "the details are withheld, as they may quote a secret"

// reason says why a lookup failed. Unless its arguments are public, only errors
// of a fixed wording may be repeated.
func reason(err error, public bool) string {
	if public {
		return err.Error()
	}
	for _, known := range []error{secrets.ErrNotFound, secrets.ErrNoVersion, context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, known) {
			return known.Error()
		}
	}
	if fault.Is(err, fault.Permanent) {
		return "refused; " + withheld
	}
	return "failed; " + withheld
}

// argument is text given to a lookup. It is public if it cannot come from a secret.
type argument struct {
	text   string
	public bool
}

func (a argument) String() string {
	if !a.public {
		return words.Hidden
	}
	return fmt.Sprintf("%.200q", a.text)
}

func textArgument(a jinja.Args, i int, what string) argument {
	return argument{jinja.WantString(a.At[i], what), a.Public(i)}
}

// lookUp makes a call to the outside, and ends the render if it fails.
func lookUp[T any](r *jinja.Run, name string, args []argument, call func(ctx context.Context) (T, error)) T {
	const cost = 1000 // so that a loop cannot make millions of requests
	r.Spend(cost)
	result, err := call(r.Context())
	if err == nil {
		return result
	}
	public, shown := true, make([]string, len(args))
	for i, arg := range args {
		public = public && arg.public
		shown[i] = arg.String()
	}
	jinja.Abort(err, fmt.Sprintf("%s(%s): %s", name, strings.Join(shown, ", "), reason(err, public)))
	return result
}

// nested renders text that a template has computed or fetched. If the text is
// not public then nor are the names in it, which an error would quote.
func nested(r *jinja.Run, what string, dialect *jinja.Env, source argument, vars jinja.Vars) string {
	r.Spend(10 + len(source.text))
	var t *jinja.Template
	var text string
	var err error
	if source.public {
		t, err = parsed.get(dialect, source.text)
	} else {
		// The cache would keep a secret for as long as the process lives.
		t, err = dialect.Parse(source.text)
	}
	if err == nil {
		text, err = r.Nested(t, vars)
	}
	if err == nil {
		return text
	}
	e := engineError(err)
	switch {
	case !source.public && e.Cause != nil:
		jinja.Abort(e.Cause, "in "+what+": "+reason(e.Cause, false))
	case !source.public:
		jinja.Fail("%s cannot be rendered; %s", what, withheld)
	}
	// Runaway recursion would repeat the prefix a thousand times.
	jinja.Abort(e.Cause, fmt.Sprintf("in %s, line %d: %s", what, e.Line, tail(e.Message)))
	return ""
}

func tail(message string) string {
	const longest = 1000
	if len(message) <= longest {
		return message
	}
	return "..." + strings.ToValidUTF8(message[len(message)-longest:], "")
}
