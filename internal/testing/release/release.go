// Package release reads and writes what is pinned of each release, in
// testdata/releases. scripts/pin-release records it.
package release

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
)

// Release is the directory of one release's pins.
type Release struct{ Name string }

func root() string { return filepath.Join(localcluster.Root(), "testdata", "releases") }

// Each runs a subtest for each release that is pinned.
func Each(t *testing.T, test func(*testing.T, Release)) {
	t.Helper()
	entries, err := os.ReadDir(root())
	require.NoError(t, err)
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return !entry.IsDir() })
	require.NotEmpty(t, entries, "no release is pinned")
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) { test(t, Release{Name: entry.Name()}) })
	}
}

// Path is where one of the release's files is.
func (r Release) Path(file string) string { return filepath.Join(root(), r.Name, file) }

// Read returns one of the release's files.
func (r Release) Read(t testing.TB, file string) []byte {
	t.Helper()
	content, err := os.ReadFile(r.Path(file))
	require.NoError(t, err)
	return content
}

// Lines returns the lines of one of the release's files.
func (r Release) Lines(t testing.TB, file string) []string {
	t.Helper()
	return strings.Split(strings.TrimSuffix(string(r.Read(t, file)), "\n"), "\n")
}

// Keeps fails the test for each line of the file that is not among today's. More lines are fine.
func (r Release) Keeps(t testing.TB, file string, today []string) {
	t.Helper()
	lost := slices.DeleteFunc(r.Lines(t, file), func(line string) bool { return slices.Contains(today, line) })
	r.Report(t, file, lost)
}

// Report fails the test if there are breaks.
func (r Release) Report(t testing.TB, file string, breaks []string) {
	t.Helper()
	if len(breaks) > 0 {
		assert.Fail(t, "The release "+r.Name+" is broken", "Of its %s, this is gone or has changed:\n%s", file, strings.Join(breaks, "\n"))
	}
}
