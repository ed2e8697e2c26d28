package validate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"qfleet/integrations/all"
	"qfleet/internal/bundle/source"
	"qfleet/internal/testing/release"
)

const (
	prod       = "data/services/pay/prod.yml"
	stage      = "data/services/pay/stage.yml"
	shared     = "data/shared/base.yml"
	flags      = "resources/pay/flags.yml"
	service    = "resources/pay/service.yml"
	config     = "resources/pay/config.yml.j2"
	deployment = "resources/pay/deploy.yml.j2"
)

func typos(t *testing.T) release.Estate {
	archive, err := txtar.ParseFile("testdata/typos.txtar")
	require.NoError(t, err)
	estate := release.Estate{}
	for _, file := range archive.Files {
		estate[file.Name] = string(file.Data)
	}
	return estate
}

// edit replaces the first old in a file. With no old, it writes the whole file.
type edit struct{ file, old, new string }

// edited returns a checkout of the valid repository, after the edits.
func edited(t *testing.T, edits ...edit) string {
	t.Helper()
	estate, dir := typos(t), t.TempDir()
	for _, e := range edits {
		text := e.new
		if e.old != "" {
			require.Contains(t, estate["base/"+e.file], e.old)
			text = strings.Replace(estate["base/"+e.file], e.old, e.new, 1)
		}
		estate["base/"+e.file] = text
	}
	estate.Checkout(t, dir, "base")
	return dir
}

func remove(t *testing.T, dir, file string) { require.NoError(t, os.Remove(filepath.Join(dir, file))) }

func validated(t *testing.T, location string) Report {
	t.Helper()
	src, err := source.Open(location, source.Options{})
	require.NoError(t, err)
	snapshot, err := src.Latest(t.Context())
	require.NoError(t, err)
	list, err := all.List().Select(all.Default(), nil)
	require.NoError(t, err)
	report, err := Validate(t.Context(), snapshot, list, all.List())
	require.NoError(t, err)
	return report
}

func linesOf(report Report) (lines []string) {
	for _, d := range report {
		d.Column = 0
		lines = append(lines, line(d))
	}
	return lines
}
