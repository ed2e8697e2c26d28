package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type bundleHead struct {
	Commit    string `json:"git_commit"`
	Timestamp string `json:"git_commit_timestamp"`
}

func TestABundleAnswersAsItsCheckoutDoes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	qfleet(t, "init", dir).exits(t, 0)

	r := qfleet(t, "bundle", "--bundle", dir, "--commit", "c0ffee", "--commit-time", "2031-01-31T10:00:00Z").exits(t, 0)
	assert.Empty(t, r.stderr)
	assert.Equal(t, bundleHead{"c0ffee", "1927620000"}, decoded[bundleHead](t, r))

	file := filepath.Join(t.TempDir(), "bundle.json")
	require.NoError(t, os.WriteFile(file, []byte(r.stdout), 0o600))
	const query = "{ namespaces_v1 { name cluster { name } } resources_v1 { path content } }"
	assert.Equal(t, qfleet(t, "query", "--bundle", dir, query).exits(t, 0).stdout, qfleet(t, "query", "--bundle", file, query).exits(t, 0).stdout)
	assert.Equal(t, r.stdout, qfleet(t, "bundle", "--bundle", file).exits(t, 0).stdout, "a source's own commit and time are kept")

	before := time.Now().Unix()
	seconds, err := strconv.ParseInt(decoded[bundleHead](t, qfleet(t, "bundle", "--bundle", dir).exits(t, 0)).Timestamp, 10, 64)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, seconds, before, "files that are no commit's are of now")
}

func TestNoBundleIsWrittenOfFaultyFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	qfleet(t, "init", dir).exits(t, 0)
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}

	write("data/later.yml", "# Not yet.\n")
	assert.Contains(t, qfleet(t, "bundle", "--bundle", dir).exits(t, 0).stderr, "data/later.yml:1: warning: ")

	write("data/later.yml", "$schema: /openshift/namespce-1.yml\n")
	r := qfleet(t, "bundle", "--bundle", dir).exits(t, 1)
	assert.Empty(t, r.stdout)
	assert.Contains(t, r.stderr, "data/later.yml:1:1: error: unknown $schema")
	assert.Contains(t, qfleet(t, "bundle", "--bundle", dir, "--allow-invalid").exits(t, 0).stdout, "/later.yml")

	write("data/later.yml", "name: [\n")
	r = qfleet(t, "bundle", "--bundle", dir, "--allow-invalid").exits(t, 1)
	assert.Empty(t, r.stdout)
	assert.Contains(t, r.stderr, "first mend data/later.yml")
}
