package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"qfleet/internal/testing/localcluster"
)

// exampleServer is the cluster's address as the example's files give it.
const exampleServer = "https://127.0.0.1:6443"

// estate is a copy of the example that points at a running cluster.
type estate struct {
	dir    string   // holds all of the demo's files
	bundle string   // the app-interface checkout
	config string   // config.toml
	env    []string // what qfleet needs in its environment to trust the cluster
}

func copyExample(dir string, cluster *localcluster.Cluster) (estate, error) {
	examples := filepath.Join(localcluster.Root(), "examples")
	e := estate{dir: dir, bundle: filepath.Join(dir, "app-interface"), config: filepath.Join(dir, "config.toml")}
	if err := os.CopyFS(e.bundle, os.DirFS(filepath.Join(examples, "app-interface"))); err != nil {
		return e, fmt.Errorf("copying the example: %w", err)
	}
	config, err := os.ReadFile(filepath.Join(examples, "config.toml"))
	if err != nil {
		return e, err
	}
	if err := os.WriteFile(e.config, config, 0o600); err != nil {
		return e, err
	}
	if err := replaceIn(e.config, exampleServer, cluster.URL); err != nil {
		return e, err
	}

	server := cluster.URL
	if runtime.GOOS == "linux" {
		e.env = []string{"SSL_CERT_FILE=" + cluster.CAFile}
	} else {
		// Go on macOS ignores SSL_CERT_FILE.
		server += "\ninsecureSkipTLSVerify: true"
	}
	return e, replaceIn(filepath.Join(e.bundle, "data", "clusters", "demo.yml"), exampleServer, server)
}

func replaceIn(path, from, to string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !strings.Contains(string(content), from) {
		return fmt.Errorf("%s does not contain %q", path, from)
	}
	return os.WriteFile(path, []byte(strings.ReplaceAll(string(content), from, to)), 0o600)
}
