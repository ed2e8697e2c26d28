// Package testsite builds small app-interfaces, and queues, for tests.
package testsite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/testing/testenv"
)

// Site is a checkout, the bundle that was last made of it, and a config.toml.
type Site struct {
	Checkout, Bundle, Config string

	t       testing.TB
	commits int
}

// New returns a site that has settings and an environment.
func New(t testing.TB) *Site {
	dir := t.TempDir()
	s := &Site{t: t, Checkout: filepath.Join(dir, "app-interface"), Bundle: filepath.Join(dir, "bundle.json"), Config: filepath.Join(dir, "config.toml")}
	s.Settings("vault: false")
	s.Write("data/env.yml", "$schema: /app-sre/environment-1.yml\nname: production\nlabels: {}")
	s.Configure("")
	return s
}

// Write replaces a file of the checkout in one move.
func (s *Site) Write(path string, lines ...string) {
	s.replace(filepath.Join(s.Checkout, path), []byte(strings.Join(lines, "\n")+"\n"))
}

func (s *Site) replace(path string, text []byte) {
	s.t.Helper()
	hidden := filepath.Join(filepath.Dir(path), ".new")
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(s.t, os.WriteFile(hidden, text, 0o600))
	require.NoError(s.t, os.Rename(hidden, path))
}

// Read returns a file of the checkout.
func (s *Site) Read(path string) string {
	text, err := os.ReadFile(filepath.Join(s.Checkout, path))
	require.NoError(s.t, err)
	return string(text)
}

// Edit replaces text, which must be there, in a file of the checkout.
func (s *Site) Edit(path, old, replacement string) {
	s.t.Helper()
	text := s.Read(path)
	require.Contains(s.t, text, old)
	s.replace(filepath.Join(s.Checkout, path), []byte(strings.ReplaceAll(text, old, replacement)))
}

// Remove deletes a file of the checkout.
func (s *Site) Remove(path string) { require.NoError(s.t, os.Remove(filepath.Join(s.Checkout, path))) }

// Configure appends to config.toml.
func (s *Site) Configure(format string, args ...any) {
	old, _ := os.ReadFile(s.Config)
	s.replace(s.Config, fmt.Appendf(old, format+"\n", args...))
}

// Settings writes the settings file.
func (s *Site) Settings(lines ...string) {
	s.Write("data/settings.yml", overridden([]string{"$schema: /app-interface/app-interface-settings-1.yml", "repoUrl: https://git.example.com/site", "hashLength: 7"}, lines)...)
}

// overridden returns the defaults whose keys the lines do not set, and then the lines.
func overridden(defaults, lines []string) []string {
	text := "\n" + strings.Join(lines, "\n")
	kept := slices.DeleteFunc(defaults, func(line string) bool {
		key, _, _ := strings.Cut(line, ":")
		return strings.Contains(text, "\n"+key+":")
	})
	return append(kept, lines...)
}

// Cluster writes a cluster file, and its tokens into config.toml. The lines
// override the keys that it writes by itself.
func (s *Site) Cluster(name, url string, lines ...string) {
	s.Write("data/clusters/"+name+".yml", overridden([]string{
		"$schema: /openshift/cluster-1.yml", "name: " + name, "serverUrl: " + url, "insecureSkipTLSVerify: true", "auth: []",
		"automationToken: {path: clusters/" + name + "/bot, field: token}",
		"clusterAdminAutomationToken: {path: clusters/" + name + "/admin, field: token}",
	}, lines)...)
	if config, _ := os.ReadFile(s.Config); !strings.Contains(string(config), "[clusters."+name+".bot]") {
		s.Configure("[clusters.%[1]s.bot]\nserver = %[2]q\ntoken = %[3]q\n[clusters.%[1]s.admin]\nserver = %[2]q\ntoken = %[4]q", name, url, testenv.BotToken, testenv.AdminToken)
	}
}

// NamespaceFile is where Namespace writes, below data/.
func NamespaceFile(cluster, name string) string {
	return "/namespaces/" + cluster + "/" + name + ".yml"
}

// Namespace writes a namespace file.
func (s *Site) Namespace(cluster, name string, lines ...string) {
	s.Write("data"+NamespaceFile(cluster, name), overridden([]string{
		"$schema: /openshift/namespace-1.yml", "name: " + name, "cluster: {$ref: /clusters/" + cluster + ".yml}", "environment: {$ref: /env.yml}",
	}, lines)...)
}

// Resources writes a namespace that manages the types, given as a YAML list's
// items, and has each manifest as a resource.
func (s *Site) Resources(cluster, name, types string, manifests ...string) {
	lines := []string{"managedResourceTypes: [" + types + "]", "openshiftResources:"}
	for i, manifest := range manifests {
		path := fmt.Sprintf("/%s/%s/%d.yml", cluster, name, i)
		s.Write("resources"+path, manifest)
		lines = append(lines, "- {provider: resource, path: "+path+"}")
	}
	s.Namespace(cluster, name, lines...)
}

// ConfigMap is the manifest of a ConfigMap whose one key is "value".
func ConfigMap(name string, value any) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {value: '%v'}}", name, value)
}

// Commit makes the bundle of the checkout, a minute after the last one, and
// returns its commit.
func (s *Site) Commit() string {
	s.commits++
	commit := strings.Repeat(fmt.Sprintf("%05d", s.commits), 8)
	s.CommitAt(commit, time.Unix(1_700_000_000+60*int64(s.commits), 0))
	return commit
}

// CommitAt makes the bundle of the checkout, and returns it.
func (s *Site) CommitAt(commit string, at time.Time) []byte {
	s.t.Helper()
	text, err := bundle.Encode(s.Checkout, schema.Builtin(), commit, at)
	require.NoError(s.t, err)
	s.Publish(text)
	return text
}

// Publish puts text in the bundle's place.
func (s *Site) Publish(text []byte) { s.replace(s.Bundle, text) }
