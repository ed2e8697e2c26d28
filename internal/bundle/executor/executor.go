// Package executor answers GraphQL queries on a bundle as qontract-server does.
//
// That server is JavaScript, and its habits with odd data (coercion, nulls,
// comparisons) are kept: the same bundle must mean the same thing either way.
package executor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"qfleet/internal/base/panics"
	"qfleet/internal/bundle"
)

// MaxResponse is the default bound on an answer, in bytes. It is the longest
// string that Node.js holds, so qontract-server cannot send more either.
const MaxResponse = 512 << 20

// Request is the body of a GraphQL request.
type Request struct {
	Query         string          `json:"query"`
	OperationName string          `json:"operationName,omitempty"`
	Variables     json.RawMessage `json:"variables,omitempty"`
}

// Options change how a request is answered.
type Options struct {
	// Strict makes a dangling $ref an error even where null is allowed.
	Strict bool
	// MaxResponse bounds the answer, in bytes. Zero means the constant of that name.
	MaxResponse int
}

// Response is the body of an answer.
type Response struct {
	// Data is empty if the request was refused, and may be the text null.
	Data       json.RawMessage `json:"data"`
	Errors     gqlerror.List   `json:"errors"`
	Extensions json.RawMessage `json:"extensions"`
	// Irregular says that a $ref led to a file of another type than its field's.
	Irregular bool `json:"-"`
}

// Status returns the HTTP status that goes with r.
func (r Response) Status() int {
	if len(r.Data) == 0 {
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// MarshalJSON writes r as qontract-server does: errors first, and nothing that is empty.
func (r Response) MarshalJSON() ([]byte, error) {
	var errs bytes.Buffer
	if len(r.Errors) > 0 {
		encoder := json.NewEncoder(&errs)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(r.Errors); err != nil {
			return nil, err
		}
	}
	out := append(make([]byte, 0, errs.Len()+len(r.Data)+len(r.Extensions)+64), '{')
	add := func(key string, value []byte) {
		if len(value) == 0 {
			return
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(out, key...), value...)
	}
	add(`"errors":`, bytes.TrimSpace(errs.Bytes()))
	add(`"data":`, r.Data)
	add(`"extensions":`, r.Extensions)
	return append(out, '}'), nil
}

// Execute answers a request. What is wrong with the request or the data is in
// the Response; the only errors are that of ctx, and a panic.
func Execute(ctx context.Context, b *bundle.Bundle, request Request, o Options) (_ *Response, err error) {
	defer panics.Recover(&err)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r := &run{ctx: ctx, bundle: b, kept: map[*bundle.Value]bool{}, strict: o.Strict, budget: cmp.Or(o.MaxResponse, MaxResponse)}
	operation, refusal := r.prepare(request)
	if len(refusal) > 0 {
		return &Response{Errors: refusal, Extensions: r.extensions()}, nil
	}

	if operation.Operation != ast.Query {
		r.errors = gqlerror.List{newError(codeInternal, operation.Position, "a bundle is read-only: there is no %s", operation.Operation)}
		r.out = []byte("null")
	} else if !r.object(&selection{sets: []ast.SelectionSet{operation.SelectionSet}}, b.Schema.AST.Query, nil) {
		r.out = []byte("null")
	}
	switch {
	case errors.Is(r.stopped, errTooLarge):
		r.errors = gqlerror.List{newError(codeInternal, r.stoppedAt, "%v (%d MiB); narrow the query", r.stopped, r.budget>>20)}
	case errors.Is(r.stopped, errFilterTooSlow):
		r.errors = gqlerror.List{newError(codeInternal, r.stoppedAt, "%v", r.stopped)}
	case r.stopped != nil:
		return nil, r.stopped
	}
	return &Response{Data: r.out, Errors: r.errors, Extensions: r.extensions(), Irregular: r.irregular}, nil
}

func (r *run) extensions() json.RawMessage {
	out := []byte(`{"schemas":[`)
	for i, schema := range r.schemas {
		if i > 0 {
			out = append(out, ',')
		}
		out = bundle.AppendString(out, schema)
	}
	return append(out, "]}"...)
}

// The values of an error's extensions.code.
const (
	codeRequest    = "BAD_REQUEST"
	codeSyntax     = "GRAPHQL_PARSE_FAILED"
	codeValidation = "GRAPHQL_VALIDATION_FAILED"
	codeOperation  = "OPERATION_RESOLUTION_FAILURE"
	codeVariable   = "BAD_USER_INPUT"
	codeFilter     = "BAD_FILTER_FIELD"
	codeInternal   = "INTERNAL_SERVER_ERROR"
)

func newError(code string, at *ast.Position, format string, args ...any) *gqlerror.Error {
	err := gqlerror.Errorf(format, args...)
	err.Extensions = map[string]any{"code": code}
	if at != nil {
		err.Locations = []gqlerror.Location{{Line: at.Line, Column: at.Column}}
	}
	return err
}
