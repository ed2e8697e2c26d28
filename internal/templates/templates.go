// Package templates renders resource templates as qontract-reconcile does: it
// adds that program's functions, filters and tags to package jinja.
package templates

import (
	"context"
	"time"

	"qfleet/internal/fault"
	"qfleet/internal/py"
)

// Template is one use of a template file.
type Template struct {
	Path       string // for messages
	Text       string
	ExtraCurly bool
	Variables  string   // the server's JSON text, read as YAML 1.1; may be empty
	Resource   *py.Dict // the resource variable; may be cyclic, and is never changed
	Now        time.Time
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

// Render renders t.
func Render(_ context.Context, t Template, _ Lookups) (Result, error) {
	return Result{}, fault.Permanent("%s:1: templates are not implemented", t.Path)
}
