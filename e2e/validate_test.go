package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/diagnostic"
	"qfleet/internal/testing/testsite"
)

func TestValidateNeedsNothingButTheFiles(t *testing.T) {
	t.Parallel()
	site := testsite.New(t)
	site.Cluster("east", "https://127.0.0.1:1")
	site.Resources("east", "web", "ConfigMap", testsite.ConfigMap("a", 1))
	assert.Equal(t, "[]\n", qfleet(t, "validate", "-o", "json", "--bundle", site.Checkout).exits(t, 0).stdout)

	require.NoError(t, os.Symlink(site.Config, filepath.Join(site.Checkout, "resources", "stolen.yml")))
	warnings := decoded[[]diagnostic.Diagnostic](t, qfleet(t, "validate", "-o", "json", site.Checkout).exits(t, 0))
	require.Len(t, warnings, 1)
	assert.Equal(t, "resources/stolen.yml", warnings[0].File)

	site.Edit("resources/east/web/0.yml", " data:", " dta:")
	require.NoError(t, exec.Command("git", "init", "-q", filepath.Dir(site.Checkout)).Run())
	assert.Contains(t, qfleet(t, "validate", site.Checkout).exits(t, 1).stdout, "resources/east/web/0.yml:1:56: error: unknown field dta")
	assert.Contains(t, qfleet(t, "validate", "-o", "github", site.Checkout).exits(t, 1).stdout, "::error file=app-interface/resources/east/web/0.yml,line=1,")
	assert.Contains(t, qfleet(t, "validate", "-o", "gitlab", site.Checkout).exits(t, 1).stdout, `"path": "app-interface/resources/east/web/0.yml"`)
	assert.Contains(t, qfleet(t, "validate", "-o", "markdown", site.Checkout).exits(t, 1).stdout, "1 error, 1 warning")

	assert.Contains(t, qfleet(t, "validate", "http://127.0.0.1:1/graphql").exits(t, 2).stderr, "no network")
	qfleet(t, "validate", filepath.Join(site.Checkout, "nowhere")).exits(t, 2)
}
