// Package testenv gives tests real servers on loopback, and skips them in one
// uniform way when a program is missing.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
)

// patience is long because only a failing test uses it up, and machines get busy.
const patience = 2 * time.Minute

// Skip skips a test that this machine cannot run. With CI=true it fails the
// test instead, so that a green run means that everything ran.
func Skip(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s cannot run, and with CI=true a skip is a failure: %s", t.Name(), why)
	}
	t.Skipf("%s cannot run: %s", t.Name(), why)
}

// Program returns the path of a program from PATH or .tools, or calls Skip.
// During make test-quick, which runs none, it skips the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	if os.Getenv("QFLEET_TEST_QUICK") != "" {
		t.Skipf("%s cannot run: it needs %s, and is left to make test", t.Name(), name)
	}
	path, err := localcluster.FindProgram(name)
	if err != nil {
		Skip(t, err.Error())
	}
	return path
}

// Upstream returns the path of a file or folder of qontract-reconcile's
// reference data. That data is not part of the project, so without it the test
// is skipped even with CI=true.
func Upstream(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("QFLEET_TEST_UPSTREAM")
	if dir == "" {
		dir = filepath.Join("..", "shared", "upstream")
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(localcluster.Root(), dir)
	}
	if _, err := os.Stat(dir); os.IsNotExist(err) {
		t.Skipf("%s cannot run: upstream's reference data is not in %s (set QFLEET_TEST_UPSTREAM)", t.Name(), dir)
	}
	path := filepath.Join(dir, name)
	_, err := os.Stat(path)
	require.NoError(t, err, "upstream's reference data is incomplete")
	return path
}

// Eventually polls until cond holds, and fails the test if that takes minutes.
// It calls cond on the test's own goroutine, so cond may use require.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; !cond(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up after %s waiting for: %s", patience, what)
		}
		time.Sleep(pause)
	}
}
