// Package e2e tests the installed binary against real servers.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/testenv"
)

// binary is installed as a user would, and run outside the checkout.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "qfleet-e2e-")
	if err != nil {
		panic(err)
	}
	install := exec.Command("go", "install", "./cmd/qfleet")
	install.Dir, install.Env = localcluster.Root(), append(os.Environ(), "GOBIN="+dir)
	output, err := install.CombinedOutput()
	code := 1
	if err == nil {
		binary = filepath.Join(dir, "qfleet")
		code = testenv.Main(m)
	} else {
		fmt.Printf("go install: %v\n%s", err, output)
	}
	os.RemoveAll(dir)
	os.Exit(code)
}
