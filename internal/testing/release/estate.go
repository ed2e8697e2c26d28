package release

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"
)

// Estate is the input that a release was given: the files of its estate.txtar, by name.
// The head of that file says what its folders are for.
type Estate map[string]string

// Estate reads the release's.
func (r Release) Estate(t testing.TB) Estate {
	t.Helper()
	estate := Estate{}
	for _, file := range txtar.Parse(r.Read(t, "estate.txtar")).Files {
		require.NotContains(t, estate, file.Name)
		estate[file.Name] = string(file.Data)
	}
	return estate
}

// Folder returns the files below a folder, by their path within it.
func (e Estate) Folder(name string) map[string]string {
	files := map[string]string{}
	for path, text := range e {
		if below, found := strings.CutPrefix(path, name+"/"); found {
			files[below] = text
		}
	}
	return files
}

// Checkout makes dir an app-interface of just the folders, each copied over the one before.
func (e Estate) Checkout(t testing.TB, dir string, folders ...string) {
	t.Helper()
	require.NoError(t, os.RemoveAll(dir))
	for _, folder := range folders {
		for path, text := range e.Folder(folder) {
			path = filepath.Join(dir, path)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		}
	}
}

// Options returns the values of --option.
func (e Estate) Options() []string { return strings.Fields(e["options"]) }
