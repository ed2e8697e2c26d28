// Package e2e tests the installed binary against real servers.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/testenv"
)

var (
	// binary is installed as a user would, and run outside the checkout.
	binary string
	// instrumentation has the NAME=value pairs that tell the binary where to report races and coverage.
	instrumentation []string
	// coverDir is where the binary writes its coverage. Empty means that it counts none.
	coverDir = os.Getenv("QFLEET_TEST_COVERDIR")
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "qfleet-e2e-")
	if err != nil {
		panic(err)
	}
	code := installAndTest(m, dir)
	os.RemoveAll(dir)
	os.Exit(code)
}

func installAndTest(m *testing.M, dir string) (code int) {
	args := []string{"install"}
	if detectsRaces() {
		// A report goes to a file, since most processes are killed, and their exit code is never seen.
		args = append(args, "-race")
		instrumentation = append(instrumentation, "GORACE=atexit_sleep_ms=0 log_path="+filepath.Join(dir, "race"))
	}
	if coverDir != "" {
		args = append(args, "-cover", "-covermode=atomic")
		instrumentation = append(instrumentation, "GOCOVERDIR="+coverDir)
	}
	install := exec.Command("go", append(args, "./cmd/qfleet")...)
	install.Dir, install.Env = localcluster.Root(), append(os.Environ(), "GOBIN="+dir)
	if output, err := install.CombinedOutput(); err != nil {
		fmt.Printf("go install: %v\n%s", err, output)
		return 1
	}
	binary = filepath.Join(dir, "qfleet")
	code = testenv.Main(m)

	reports, _ := filepath.Glob(filepath.Join(dir, "race.*"))
	for _, path := range reports {
		report, _ := os.ReadFile(path)
		fmt.Printf("FAIL: the binary has reported a data race:\n%s", report)
		code = 1
	}
	return code
}

// detectsRaces reports whether the tests were built with -race. The binary then is too.
func detectsRaces() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
