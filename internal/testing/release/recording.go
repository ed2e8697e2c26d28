package release

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
)

// Recording is a release that is being pinned.
type Recording struct {
	Release
	// Checkout has its sources, and Binary is built from those.
	Checkout, Binary string
}

// Record returns what scripts/pin-release has asked for.
func Record(t testing.TB) Recording {
	t.Helper()
	r := Recording{
		Release:  Release{Name: os.Getenv("QFLEET_PIN_NAME")},
		Checkout: os.Getenv("QFLEET_PIN_CHECKOUT"),
		Binary:   os.Getenv("QFLEET_PIN_BINARY"),
	}
	require.NotEmpty(t, r.Name, "run scripts/pin-release")
	return r
}

// Write stores a file. It never replaces one, as a pin that follows the code holds nothing.
func (r Recording) Write(t testing.TB, file string, content []byte) {
	t.Helper()
	r.RequirePortable(t, file, content)
	out, err := os.OpenFile(r.Path(file), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	require.NoError(t, err, "a release's pins are never replaced")
	_, err = out.Write(content)
	require.NoError(t, err)
	require.NoError(t, out.Close())
}

// WriteLines stores a file of lines.
func (r Recording) WriteLines(t testing.TB, file string, lines []string) {
	t.Helper()
	require.NotEmpty(t, lines, file)
	r.Write(t, file, []byte(strings.Join(lines, "\n")+"\n"))
}

// RequirePortable fails if the content names a directory of this machine.
func (r Recording) RequirePortable(t testing.TB, what string, content []byte) {
	t.Helper()
	for _, dir := range []string{os.TempDir(), localcluster.Root(), r.Checkout} {
		require.False(t, strings.Contains(string(content), dir+"/"), "%s names %s", what, dir)
	}
}
