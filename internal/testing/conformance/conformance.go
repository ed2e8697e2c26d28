// Package conformance gives tests the results recorded from qontract-reconcile.
package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
)

// Load decodes the JSON file name into into, keeping numbers as json.Number.
// The file is in the absolute directory $CONFORMANCE if that is set, and the
// test is skipped if it is not there; otherwise in testdata/conformance.
func Load(t testing.TB, name string, into any) {
	t.Helper()
	override := os.Getenv("CONFORMANCE")
	dir := override
	if dir == "" {
		dir = filepath.Join(localcluster.Root(), "testdata", "conformance")
	}
	require.True(t, filepath.IsAbs(dir), "$CONFORMANCE must be an absolute path, not %q", dir)
	require.DirExists(t, dir)

	text, err := os.ReadFile(filepath.Join(dir, name))
	if override != "" && errors.Is(err, fs.ErrNotExist) {
		t.Skipf("$CONFORMANCE (%s) has no %s", dir, name)
	}
	require.NoError(t, err)

	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(into), "decoding %s", name)
}
