package scaffold

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"qfleet/internal/testing/localcluster"
)

// editor writes a repository, and returns it with a check by its schema.
func editor(t *testing.T) (dir string, check func(datafile string) error) {
	dir = t.TempDir()
	_, err := Init(dir, Placeholder())
	require.NoError(t, err)
	compiled, err := jsonschema.NewCompiler().Compile(filepath.Join(dir, schemaFile))
	require.NoError(t, err)
	return dir, func(datafile string) error {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(datafile), &value))
		return compiled.Validate(value)
	}
}

func TestEachDatafileNamesTheEditorsSchemaAndPassesIt(t *testing.T) {
	dir, check := editor(t)
	datafiles := 0
	for path, content := range tree(t, filepath.Join(dir, "data")) {
		if content == "" {
			continue
		}
		datafiles++
		first, _, _ := strings.Cut(content, "\n")
		relative := strings.TrimPrefix(first, "# yaml-language-server: $schema=")
		assert.Equal(t, filepath.Join(dir, schemaFile), filepath.Join(dir, "data", filepath.Dir(path), relative), path)
		assert.NoError(t, check(content), path)
	}
	assert.Positive(t, datafiles)

	for path, content := range tree(t, filepath.Join(localcluster.Root(), "examples", "app-interface", "data")) {
		if content != "" {
			assert.NoError(t, check(content), path)
		}
	}
}

func TestTheEditorFlagsOnlyWhatIsSurelyWrong(t *testing.T) {
	_, check := editor(t)
	const namespace = "$schema: /openshift/namespace-1.yml\n"
	for datafile, place := range map[string]string{
		"$schema: /dependencies/dns-zone-1.yml\nrecords: []":            "",
		"$schema: /openshift/cluster-1.yml\npeering: {connections: []}": "",
		"$schema: /aws/account-1.yml\nuid: 123456789012":                "",
		namespace + "glitchtipProjects: [{$ref: /a.yml}]":               "",
		namespace + "openshiftResources: [{$ref: /a.yml}]":              "",
		"name: web": "$schema",
		namespace + "cluster: /clusters/east.yml":                                "/cluster",
		namespace + "managedResourceTypes: ConfigMap":                            "/managedResourceTypes",
		namespace + "delete: 'true'":                                             "/delete",
		namespace + "openshiftResources: [{provider: manifest}]":                 "/openshiftResources/0/provider",
		namespace + "openshiftResources: [{provider: vault-secret, version: a}]": "/openshiftResources/0/version",
		"$schema: /openshift/quota-1.yml\nquotas: [{resources: {pods: many}}]":   "/quotas/0/resources/pods",
	} {
		if place == "" {
			assert.NoError(t, check(datafile), datafile)
		} else {
			assert.ErrorContains(t, check(datafile), place, datafile)
		}
	}
}
