package validator_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"qfleet/internal/bundle/bundler"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/diagnostic"
)

// edit replaces the first old in a file. Without old it writes the whole file.
type edit struct{ file, old, new string }

// slip is a change to a valid site.
type slip struct {
	name  string
	edits []edit
	// want has the start of each diagnostic, as describe spells it.
	want []string
	// differs says why qontract-validator's verdict is another.
	differs string
}

// zoo writes the site of zoo.txtar. Its directory is both a checkout and one of qontract-schemas.
func zoo(t testing.TB, edits ...edit) string {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/zoo.txtar")
	require.NoError(t, err)
	files, err := txtar.FS(archive)
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, files))
	apply(t, dir, edits)
	return dir
}

func apply(t testing.TB, dir string, edits []edit) {
	t.Helper()
	for _, e := range edits {
		name, text := filepath.Join(dir, e.file), e.new
		if e.old != "" {
			before, err := os.ReadFile(name)
			require.NoError(t, err)
			require.Contains(t, string(before), e.old)
			text = strings.Replace(string(before), e.old, e.new, 1)
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func open(t testing.TB, location string, o source.Options) *source.Snapshot {
	t.Helper()
	src, err := source.Open(location, o)
	require.NoError(t, err)
	snapshot, err := src.Latest(t.Context())
	require.NoError(t, err)
	return snapshot
}

func site(t testing.TB, dir string) *source.Snapshot {
	t.Helper()
	return open(t, dir, source.Options{Schemas: dir})
}

func check(t testing.TB, snapshot *source.Snapshot) []diagnostic.Diagnostic {
	t.Helper()
	found, err := source.NewChecker(source.Everything).Check(snapshot)
	require.NoError(t, err)
	return found
}

func bundleOf(t testing.TB, snapshot *source.Snapshot) []byte {
	t.Helper()
	var out bytes.Buffer
	in := bundler.Input{Files: snapshot.Bundle(), JSONSchemas: snapshot.JSONSchemas(), Commit: "c0ffee", Time: time.Unix(1700000000, 0)}
	require.NoError(t, bundler.Write(&out, in))
	return out.Bytes()
}

func saved(t testing.TB, bundleJSON []byte) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "bundle.json")
	require.NoError(t, os.WriteFile(name, bundleJSON, 0o600))
	return name
}

// describe is "FILE:LINE CODE MESSAGE", with "warning" before the code of one.
func describe(d diagnostic.Diagnostic) string {
	code := string(d.Code)
	if !d.IsError() {
		code = "warning " + code
	}
	return fmt.Sprintf("%s:%d %s %s", d.File, d.Line, code, d.Message)
}

func requireStarts(t testing.TB, want []string, found []diagnostic.Diagnostic) {
	t.Helper()
	var got []string
	for i, d := range found {
		got = append(got, describe(d))
		if i < len(want) && strings.HasPrefix(got[i], want[i]) {
			got[i] = want[i]
		}
	}
	require.Equal(t, want, got)
}
