package localcluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Found at start-up, because a test may change directory later.
var root = findRoot()

// Root returns the top of the checkout that the process was started in, or ""
// if it was started elsewhere.
func Root() string { return root }

func findRoot() string {
	dir, err := os.Getwd()
	if err != nil {
		return ""
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}

// FindProgram returns the path of a program: from PATH, else from where
// scripts/tools installs it.
func FindProgram(name string) (string, error) {
	candidates := []string{name}
	if root != "" {
		candidates = append(candidates,
			filepath.Join(root, ".tools", "conda", "bin", name),
			filepath.Join(root, ".tools", "bin", name))
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is neither on PATH nor in .tools (try: scripts/tools install %s)", name, name)
}
