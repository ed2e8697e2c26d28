package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"qfleet/internal/operator/preview"
	"qfleet/internal/testing/testsite"
)

// savedSite has each kind of file, with spaces and accents in names and contents.
func savedSite(t *testing.T) *testsite.Site {
	s := testsite.New(t)
	s.Cluster("east", "https://127.0.0.1:1")
	s.Configure("[app.db]\nkey = '''\nune\nclé'''")
	s.Write("data/to do.yml", "# nothing yet")
	s.Write("data/équipe web/shared file.json", `{"$schema": "/openshift/shared-resources-1.yml", "name": "é",`,
		`"openshiftResources": [{"provider": "resource", "path": "/équipe web/a map.yml"}]}`)
	s.Write("resources/équipe web/a map.yml", "apiVersion: v1", "kind: ConfigMap", "data:", "  value: |", "    déjà", "    vu 🚀", "metadata: {name: a}")
	s.Write("resources/équipe web/b map.j2", "{% set key = vault('app/db', 'key') %}", "apiVersion: v1", "kind: ConfigMap",
		"data:", "  value: |", "    {{ word }}", "    {{ key | tojson }}", "metadata: {name: b}")
	s.Namespace("east", "web", "managedResourceTypes: [ConfigMap]", "sharedResources: [{$ref: /équipe web/shared file.json}]",
		"openshiftResources:", "- provider: resource-template", "  path: /équipe web/b map.j2", "  variables:", "    word: >-", "      très", "      bien")
	return s
}

func resave(t *testing.T, root string, save func(string) string) {
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return os.WriteFile(path, []byte(save(string(text))), 0o600)
	}))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	wide := func(text string) string {
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return text
	}
	render := func(s *testsite.Site, bundle string) result {
		return qfleet(t, "render", "-o", "json", "--show-secrets", "--bundle", bundle, "--config", s.Config)
	}
	check := func(name string, r result) {
		var values []any
		for _, o := range decoded[preview.Rendering](t, r.exits(t, 0)).Objects {
			if o.Object.Kind() == "ConfigMap" {
				values = append(values, o.Object["data"].(map[string]any)["value"])
			}
		}
		assert.ElementsMatch(t, []any{"déjà\nvu 🚀\n", "très bien\n\"une\\ncl\\u00e9\"\n"}, values, name)
	}
	for name, save := range map[string]func(string) string{
		"byte order mark":  func(text string) string { return "\ufeff" + text },
		"CRLF":             func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"no final newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
	} {
		s := savedSite(t)
		resave(t, filepath.Dir(s.Checkout), save)
		check(name, render(s, s.Checkout))
		s.Commit()
		resave(t, s.Bundle, save)
		check(name+", bundled", render(s, s.Bundle))
	}

	s := savedSite(t)
	s.Commit()
	resave(t, filepath.Join(s.Checkout, "data"), wide)
	check("UTF-16", render(s, s.Checkout))
	query := filepath.Join(t.TempDir(), "my query.graphql")
	require.NoError(t, os.WriteFile(query, []byte(wide(`{ shared_resources_v1(name: "é") { path } }`)), 0o600))
	assert.Contains(t, qfleet(t, "query", "--bundle", s.Checkout, "@"+query).exits(t, 0).stdout, "/équipe web/shared file.json")
	resave(t, s.Bundle, wide)
	assert.Contains(t, render(s, s.Bundle).exits(t, 2).stderr, "bundle.json:1:1: the text is UTF-16")
	resave(t, filepath.Join(s.Checkout, "resources"), wide)
	assert.Contains(t, render(s, s.Checkout).exits(t, 1).stderr, "équipe web/a map.yml is skipped: a resource must be UTF-8 text")
}
