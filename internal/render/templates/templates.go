// Package templates renders resource templates as qontract-reconcile does: it
// adds that program's functions, filters and tags to package jinja.
package templates

import (
	"context"
	"errors"
	"fmt"
	"time"

	"qfleet/internal/compat/jinja"
	"qfleet/internal/compat/py"
)

// Template is one use of a template file.
type Template struct {
	Path       string // for messages
	Text       string
	ExtraCurly bool
	Variables  string   // the server's JSON text, read as YAML 1.1; may be empty
	Values     *py.Dict // variables in place of those; errors may quote them
	Now        time.Time
	// Resource makes the resource variable, which few templates read. It returns the same
	// mapping each time, which may be cyclic and is never changed.
	Resource func() (*py.Dict, error)
}

// Lookups is the world outside a template.
type Lookups interface {
	// Secret reads all fields of a secret; version 0 is the latest. Its error may
	// wrap secrets.ErrNotFound or secrets.ErrNoVersion. The result is not changed.
	Secret(ctx context.Context, path string, version int) (*py.Dict, error)
	// GitHub returns the text of a file in a repository.
	GitHub(ctx context.Context, repo, path, ref string) (string, error)
	// S3 returns the text of an object. The region may be empty.
	S3(ctx context.Context, account, bucket, key, region string) (string, error)
	// S3List returns the keys under a prefix.
	S3List(ctx context.Context, account, bucket, prefix, region string) ([]string, error)
	// Reachable reports whether a GET answers with a status below 404.
	Reachable(ctx context.Context, url string) (bool, error)
	// ResourceFile returns the text of a file below resources/.
	ResourceFile(ctx context.Context, path string) (string, error)
	// Query returns the JSON of an answer's data, with keys in the order selected.
	Query(ctx context.Context, query string) ([]byte, error)
}

// Result is a rendered template.
type Result struct {
	Text   string
	Secret bool      // vault() was called
	Until  time.Time // when the clock changes Text; zero if it never does
}

// Render renders t. An error is one line that reads "PATH:LINE: what" and quotes
// nothing that may come from a secret. It wraps the error of a lookup or of ctx,
// if that is the cause, and is otherwise Permanent.
func Render(ctx context.Context, t Template, l Lookups) (Result, error) {
	s := &rendering{template: t, lookups: l}
	text, err := s.render(ctx)
	if err != nil {
		return Result{}, locate(t.Path, err)
	}
	return Result{Text: text, Secret: s.secretsRead > 0, Until: s.until}, nil
}

// rendering is the state of one render that is not the engine's.
type rendering struct {
	template    Template
	lookups     Lookups
	variables   *py.Dict
	mocks       *py.Dict
	values      *jinja.Dict // variables, as the template sees and changes them
	secrets     map[secretKey]*py.Dict
	answers     map[string]any // by the text of the query
	secretsRead int
	until       time.Time
	// onTrial has placeholders stand in for all lookups but query.
	onTrial bool
}

func (s *rendering) render(ctx context.Context) (string, error) {
	t, err := s.prepare()
	if err != nil {
		return "", err
	}
	return t.Render(ctx, s.variable, s)
}

func (s *rendering) prepare() (*jinja.Template, error) {
	if err := s.readVariables(); err != nil {
		return nil, &jinja.Error{Line: 1, Message: err.Error()}
	}
	dialect := shortDialect
	if s.template.ExtraCurly {
		dialect = extraCurlyDialect
	}
	return parsed.get(dialect, s.template.Text)
}

func (s *rendering) readVariables() error {
	s.variables = s.template.Values
	if s.template.Variables == "" {
		return nil
	}
	v, err := py.ParseYAML([]byte(s.template.Variables))
	if err != nil {
		return fmt.Errorf("the variables cannot be read: %w", err)
	}
	var ok bool
	if s.variables, ok = v.(*py.Dict); !ok {
		return errors.New("the variables are not a mapping")
	}
	if mocks, mocked := s.variables.Get("_template_mocks"); mocked {
		if s.mocks, ok = mocks.(*py.Dict); !ok {
			return errors.New("_template_mocks is not a mapping")
		}
	}
	return nil
}

func (s *rendering) variable(r *jinja.Run, name string) (any, bool) {
	if _, ok := s.mocks.Get(name); ok {
		return mock, true
	}
	if fn, ok := functions[name]; ok {
		return fn, true
	}
	if name == "resource" && s.template.Resource != nil {
		resource, err := s.template.Resource()
		if err != nil {
			jinja.Abort(err, "resource: "+err.Error())
		}
		return r.Import(resource), true
	}
	if s.values == nil {
		s.values = r.Import(s.variables).(*jinja.Dict)
	}
	return r.Get(s.values, name)
}

// mock returns the value of the last mock whichever is called, as qontract-reconcile's do.
var mock = jinja.Define("mock(*, **)", func(r *jinja.Run, _ jinja.Args) (last any) {
	for _, value := range r.Pairs(r.Import(r.Host.(*rendering).mocks).(*jinja.Dict)) {
		last = value
	}
	return last
})
