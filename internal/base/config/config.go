// Package config reads qontract-reconcile's config.toml.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
)

// File is a config.toml. The zero value stands for none given.
type File struct {
	// Path is where it was read from.
	Path string `toml:"-"`

	GraphQL GraphQL `toml:"graphql"`
	Vault   Vault   `toml:"vault"`

	tables map[string]any
}

// GraphQL is the [graphql] table.
type GraphQL struct {
	Server string `toml:"server"`
	// Token is the whole value of the Authorization header.
	Token string `toml:"token"`
}

// Vault is the [vault] table.
type Vault struct {
	Server        string `toml:"server"`
	RoleID        string `toml:"role_id"`
	SecretID      string `toml:"secret_id"`
	KubeAuthRole  string `toml:"kube_auth_role"`
	KubeAuthMount string `toml:"kube_auth_mount"`
}

// Load reads the file at path. No path gives an empty File.
func Load(path string) (*File, error) {
	file := &File{Path: path}
	if path == "" {
		return file, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	// As Python's tomllib does. This parser would keep the CR in a string of several lines.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	if before, _, found := bytes.Cut(text, []byte("\r")); found && utf8.Valid(text) {
		return nil, fmt.Errorf("%s:%d: a line ends in a lone CR; save the file with LF or CRLF", path, 1+bytes.Count(before, []byte("\n")))
	}
	for _, into := range []any{&file.tables, file} {
		if err := toml.Unmarshal(text, into); err != nil {
			return nil, describe(path, err)
		}
	}
	return file, nil
}

// The parser quotes what it stumbled over, which in this file may be a secret.
var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"|'[^']*'|\S*\d\S{5,}`)

func hideLong(token string) string {
	if len(token) > len(`'\n'`) {
		return "…"
	}
	return token
}

func describe(path string, err error) error {
	var syntax toml.ParseError
	if errors.As(err, &syntax) {
		return fmt.Errorf("%s:%d: %s", path, syntax.Position.Line, quoted.ReplaceAllStringFunc(syntax.Message, hideLong))
	}
	return fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "toml: "))
}

// Table returns the table [a.b.c] for the path a/b/c.
func (f *File) Table(path string) (map[string]any, bool) {
	table := f.tables
	for name := range strings.SplitSeq(path, "/") {
		inner, ok := table[name].(map[string]any)
		if !ok {
			return nil, false
		}
		table = inner
	}
	return table, true
}
