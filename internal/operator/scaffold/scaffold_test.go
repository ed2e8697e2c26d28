package scaffold

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"qfleet/internal/base/config"
)

// tree returns the contents of a directory's files by path, and "" for each directory in it.
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		var content []byte
		if !entry.IsDir() {
			content, err = os.ReadFile(filepath.Join(dir, path))
		}
		found[path] = string(content)
		return err
	}))
	return found
}

func put(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestCredentialsGoOnlyIntoAPrivateIgnoredFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "my site")
	cluster := Cluster{Name: "yes", Server: "https://[::1]:6443/a&b", CA: authority(t), ServerName: "api", Token: `s3cret"\'<`, Context: "yes"}
	result, err := Init(dir, cluster)
	require.NoError(t, err)

	loaded, err := config.Load(filepath.Join(dir, configFile))
	require.NoError(t, err)
	table, _ := loaded.Table("clusters/yes")
	assert.Equal(t, map[string]any{"server": cluster.Server, "token": cluster.Token, "certificate_authority": cluster.CA, "tls_server_name": "api"}, table)
	info, err := os.Stat(loaded.Path)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode())

	files := tree(t, dir)
	assert.Contains(t, files[".gitignore"], "\n/config.toml\n")
	var written struct{ Name, ServerURL any }
	require.NoError(t, yaml.Unmarshal([]byte(files["data/clusters/yes.yml"]), &written))
	assert.Equal(t, "yes", written.Name, "not the boolean")
	assert.Equal(t, cluster.Server, written.ServerURL)
	assert.NotContains(t, files["data/clusters/yes.yml"], "insecure")

	var screen bytes.Buffer
	result.Print(&screen)
	files["the screen"] = screen.String()
	delete(files, configFile)
	for path, content := range files {
		assert.NotContains(t, content, "s3cret", path)
	}
}

func TestInitTouchesNothingThatIsThere(t *testing.T) {
	for _, existing := range []string{"README.md", "config.toml", "data/own.yml", ".gitignore"} {
		dir := t.TempDir()
		put(t, filepath.Join(dir, existing), "mine")
		before := tree(t, dir)
		_, err := Init(dir, Placeholder())
		assert.ErrorContains(t, err, "is not empty (it has "+strings.Split(existing, "/")[0]+")")
		assert.Equal(t, before, tree(t, dir))
	}

	_, err := Init(put(t, filepath.Join(t.TempDir(), "file"), "mine"), Placeholder())
	assert.ErrorContains(t, err, "not a directory")

	clone := t.TempDir()
	put(t, filepath.Join(clone, ".git", "HEAD"), "mine")
	result, err := Init(clone, Placeholder())
	require.NoError(t, err)
	assert.Contains(t, result.Files, "data/clusters/example.yml")
	assert.Equal(t, "mine", tree(t, clone)[".git/HEAD"])
}

func TestAFailedWriteLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	_, err := Init(filepath.Join(dir, "new", "site"), Cluster{Name: strings.Repeat("x", 300)})
	assert.ErrorContains(t, err, "file name too long")
	assert.Empty(t, tree(t, dir))

	// A file that has appeared since the directory was found empty.
	put(t, filepath.Join(dir, "late"), "mine")
	err = writeAll(dir, []file{{path: "a/b/first"}, {path: "late", content: []byte("ours")}})
	assert.ErrorIs(t, err, fs.ErrExist)
	assert.Equal(t, map[string]string{"late": "mine"}, tree(t, dir))
}

func TestTokenCommandsKeepNamesAsWords(t *testing.T) {
	commands := tokenCommands(Cluster{Kubeconfig: "my config", Context: "it's $(here)"}, "my site/config.toml")
	assert.Equal(t, `kubectl --kubeconfig 'my config' --context 'it'\''s $(here)' -n kube-system create serviceaccount qfleet`, commands[0])
	assert.Equal(t, `  echo "token = '$token'" >> 'my site/config.toml'`, commands[3])
}
