package helmchart_test

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
	"qfleet/internal/render/helmchart"
	"qfleet/internal/testing/testenv"
)

func write(t *testing.T, root string, files map[string]string) {
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
}

func treeOf(root string) helmchart.Tree {
	return func(_ context.Context, directory string) (map[string][]byte, error) {
		files, below := map[string][]byte{}, os.DirFS(filepath.Join(root, directory))
		return files, fs.WalkDir(below, ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files[name], err = fs.ReadFile(below, name)
			}
			return err
		})
	}
}

func texts(documents []any) (all []string) {
	for _, document := range documents {
		if document != nil {
			all = append(all, py.Repr(document))
		}
	}
	return all
}

func helm(t *testing.T, args ...string) []byte {
	cmd := exec.Command(testenv.Program(t, "helm3"), args...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir()}, t.Output()
	output, err := cmd.Output()
	require.NoError(t, err)
	return output
}

func TestItRendersAsHelmTemplateDoes(t *testing.T) {
	root, values := t.TempDir(), `{"big": 12345678, "nulls": {"c": null, "d": null}, "image": {"tag": "2"}, "off": {"enabled": false}}`
	write(t, root, map[string]string{
		"Chart.yaml":  "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0}, {name: sub, alias: 'off', version: 1.0.0, condition: off.enabled}]}",
		"values.yaml": "image: {repository: shop, tag: '1'}\nglobal: {tier: web}\nnulls: {a: 1, b: null, c: 2}\nopt:\n", "given.json": values, ".helmignore": "*.bak\nold/\n",
		"templates/a.yaml":            "kind: A\nv: {{ toJson .Values.image }}\nbig: {{ .Values.big }}\nrelease: {{ include \"name\" . }}\n---\nkind: B\nfile: {{ .Files.Get \"file.txt\" }}\n",
		"templates/nulls.yaml":        "kind: Nulls\nv: {{ toJson .Values.nulls }}\nhas: {{ hasKey .Values \"opt\" }}\n",
		"templates/capabilities.yaml": "kind: Capabilities\nkube: {{ toJson .Capabilities.KubeVersion }}\napis: {{ toJson .Capabilities.APIVersions }}\nhelm: {{ substr 0 6 .Capabilities.HelmVersion.Version }}\n",
		"templates/hook.yaml":         "kind: Job\nmetadata: {name: j, annotations: {helm.sh/hook: pre-install}}\n",
		"templates/_helpers.tpl":      `{{ define "name" }}{{ .Release.Name }}.{{ .Release.Namespace }}{{ end }}`, "templates/empty.yaml": "{{ if false }}a{{ end }}",
		"templates/NOTES.txt": "not: [YAML", "templates/a.bak": "kind: Ignored", "templates/old/b.yaml": "kind: Ignored", "crds/c.yaml": "kind: Ignored", "file.txt": "text",
		"charts/sub/Chart.yaml": "{apiVersion: v2, name: sub, version: 1.0.0}", "charts/sub/templates/a.yaml": "kind: Sub\nof: {{ .Chart.Name }} {{ .Values.global.tier }}\n",
	})
	want, err := py.ParseYAMLStream(helm(t, "template", root, "--namespace", "web", "--values", filepath.Join(root, "given.json")))
	require.NoError(t, err)
	require.Len(t, want, 6)
	require.Contains(t, fmt.Sprint(texts(want)), "'b': None", "helm3 is not Helm 3.19")
	chart, err := helmchart.NewLoader().Load(t.Context(), treeOf(root), "/")
	require.NoError(t, err)
	for range 2 {
		got, err := chart.Render("web", []byte(values))
		require.NoError(t, err)
		assert.ElementsMatch(t, texts(want), texts(got))
	}
}

func TestDependencies(t *testing.T) {
	root, served := t.TempDir(), t.TempDir()
	chartOf := func(name, version string) {
		write(t, filepath.Join(root, name), map[string]string{
			"Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: %s, version: %s}", name, version), "templates/a.yaml": "{{ .Chart.Name }}-{{ .Chart.Version }}",
		})
	}
	for _, c := range [][2]string{{"ranged", "1.1.0"}, {"ranged", "1.10.0"}, {"ranged", "2.0.0"}, {"locked", "1.0.0"}, {"locked", "1.1.0"}, {"pushed", "3.0.0"}} {
		chartOf(c[0], c[1])
		helm(t, "package", filepath.Join(root, c[0]), "--destination", served)
	}
	helm(t, "repo", "index", served)
	repository, registry := httptest.NewServer(http.FileServer(http.Dir(served))), testenv.Registry(t, "")
	defer repository.Close()
	packed, err := os.ReadFile(filepath.Join(served, "pushed-3.0.0.tgz"))
	require.NoError(t, err)
	artifact, err := mutate.AppendLayers(empty.Image, static.NewLayer(packed, "application/vnd.cncf.helm.chart.content.v1.tar+gzip"))
	require.NoError(t, err)
	registry.Push(t, "charts/pushed:3.0.0", artifact)
	chartOf("local", "0.1.0")
	write(t, filepath.Join(root, "shop"), map[string]string{
		"Chart.yaml": fmt.Sprintf(`{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: ranged, version: ^1, repository: %[1]q}, {name: locked, version: ^1, repository: %[1]q},
  {name: pushed, version: ^3, repository: 'oci://%s/charts'}, {name: local, version: 0.1.0, repository: 'file://../local'}]}`, repository.URL, registry.Host),
		"Chart.lock": fmt.Sprintf("dependencies: [{name: locked, version: 1.0.0, repository: %q}]", repository.URL),
	})
	chart, err := helmchart.NewLoader().Load(t.Context(), treeOf(root), "/shop")
	require.NoError(t, err)
	documents, err := chart.Render("web", []byte("{}"))
	require.NoError(t, err)
	assert.ElementsMatch(t, []any{"ranged-1.10.0", "locked-1.0.0", "pushed-3.0.0", "local-0.1.0"}, documents)

	repository.Close()
	_, err = helmchart.NewLoader().Load(t.Context(), treeOf(root), "/shop")
	assert.ErrorContains(t, err, "/shop: the dependency locked: the index of")
}
