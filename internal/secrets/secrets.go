// Package secrets reads secrets, and keeps their values out of messages.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"qfleet/internal/base/config"
	"qfleet/internal/compat/py"
)

var (
	// ErrNotFound is wrapped by the error for an unversioned secret that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrNoVersion is its counterpart for KV v2. Templates may do without the
	// former, but not without this.
	ErrNoVersion = errors.New("no such secret or version")
)

// Absent reports whether err says that there is no such secret, on any kind of mount.
func Absent(err error) bool { return errors.Is(err, ErrNotFound) || errors.Is(err, ErrNoVersion) }

// Reader reads all fields of a secret. Version 0 means the latest. Callers
// must not change the result.
type Reader interface {
	Read(ctx context.Context, path string, version int) (*py.Dict, error)
}

// Tables reads secrets from the tables of config.toml, which have no versions.
type Tables struct{ Config *config.File }

// Read implements Reader.
func (t Tables) Read(_ context.Context, path string, _ int) (*py.Dict, error) {
	if t.Config.Path == "" {
		return nil, fmt.Errorf("secret %s: no config.toml to read it from; pass --config", path)
	}
	table, ok := t.Config.Table(path)
	if !ok {
		return nil, fmt.Errorf("secret %s: %w: %s has no table [%s]", path, ErrNotFound, t.Config.Path, strings.ReplaceAll(path, "/", "."))
	}
	fields, _ := py.FromPlain(table).(*py.Dict)
	return fields, nil
}
