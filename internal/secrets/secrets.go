// Package secrets reads secrets, and keeps their values out of messages.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"qfleet/internal/base/config"
	"qfleet/internal/clients/remote"
	"qfleet/internal/clients/vault"
	"qfleet/internal/compat/py"
)

var (
	// ErrNotFound is wrapped by the error for an unversioned secret that does not exist.
	ErrNotFound = vault.ErrNotFound
	// ErrNoVersion is its counterpart for KV v2. Templates may do without the
	// former, but not without this.
	ErrNoVersion = vault.ErrNoVersion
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

// vaultReader reads secrets from Vault, with the types that Python would give their values.
type vaultReader struct{ client *vault.Client }

// Read implements Reader.
func (v vaultReader) Read(ctx context.Context, path string, version int) (*py.Dict, error) {
	text, err := v.client.Read(ctx, path, version)
	if err != nil {
		return nil, err
	}
	// The parser's error could quote the secret.
	parsed, _ := py.ParseJSON(text)
	fields, ok := parsed.(*py.Dict)
	if !ok {
		return nil, fmt.Errorf("secret %s: asking Vault: %w", path, remote.ErrNonsense)
	}
	return fields, nil
}
