package compile_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations/all"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/spec"
	"qfleet/internal/testing/bundleserver"
	"qfleet/internal/testing/testsite"
)

func compileAt(t *testing.T, location string, previous *compile.Result) (*compile.Result, error) {
	src, err := source.Open(location, source.Options{})
	require.NoError(t, err)
	snapshot, err := src.Latest(t.Context())
	require.NoError(t, err)
	list, err := all.List().Select(nil, nil)
	require.NoError(t, err)
	if previous == nil {
		previous = &compile.Result{}
	}
	return compile.Compile(t.Context(), snapshot, list, previous.Specs)
}

func mustCompile(t *testing.T, site *testsite.Site, previous *compile.Result) *compile.Result {
	e, err := compileAt(t, site.Checkout, previous)
	require.NoError(t, err)
	return e
}

func serve(t *testing.T, bundle []byte) string {
	server := bundleserver.New()
	_, err := server.Load(bundle)
	require.NoError(t, err)
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	return listener.URL
}

func newSite(t *testing.T) *testsite.Site {
	t.Parallel()
	site := testsite.New(t)
	site.Cluster("east", "https://127.0.0.1:1")
	return site
}

var web = spec.NamespaceTarget("east", "web")

func TestOnlyBrokenFilesFailHoweverManyFilesThereAre(t *testing.T) {
	site := newSite(t)
	var broken []string
	for i := range 600 { // Their paths are more than one request can take.
		name := fmt.Sprintf("%s-%03d", strings.Repeat("n", 200), i)
		if site.Namespace("east", name); i%199 < 2 {
			site.Namespace("east", name, "cluster: {$ref: /gone.yml}")
			broken = append(broken, testsite.NamespaceFile("east", name))
		}
	}
	e, err := compileAt(t, serve(t, site.CommitAt("c", time.Now())), nil)
	require.NoError(t, err)
	assert.Len(t, e.Specs, 600-len(broken))
	require.Len(t, e.Problems, len(broken))
	for i, problem := range e.Problems {
		assert.Equal(t, broken[i], problem.File)
		assert.Contains(t, problem.Error, broken[i]+": cluster")
	}
}

func TestABrokenClusterFreezesItsSpecs(t *testing.T) {
	site := newSite(t)
	site.Namespace("east", "web")
	good := mustCompile(t, site, nil)
	site.Cluster("east", "https://127.0.0.1:2", "disable: {$ref: /gone.yml}")
	site.Namespace("east", "web", "delete: true")
	frozen := mustCompile(t, site, good)
	assert.Equal(t, good.Specs[web].Cluster, frozen.Specs[web].Cluster)
	assert.Equal(t, good.Specs[web].Parts[0].Pieces, frozen.Specs[web].Parts[0].Pieces)
	assert.Equal(t, []string{"/clusters/east.yml"}, frozen.Specs[web].Parts[0].Doubts)
	assert.Contains(t, frozen.Problems[0].Error, "data/clusters/east.yml:8:11: disable")
	assert.Empty(t, mustCompile(t, site, nil).Specs)
}

func TestABrokenTwinTurnsPruningOff(t *testing.T) {
	site := newSite(t)
	site.Resources("east", "web", "ConfigMap", testsite.ConfigMap("a", 1))
	site.Resources("east", "api", "ConfigMap", testsite.ConfigMap("a", 1))
	site.Write("data/twin.yml", "$schema: /openshift/namespace-1.yml", "name: web")
	e := mustCompile(t, site, nil)
	assert.Equal(t, []string{"/twin.yml"}, e.Specs[web].Part("openshift-resources").Doubts)
	assert.Empty(t, e.Specs[spec.NamespaceTarget("east", "api")].Part("openshift-resources").Doubts)
}

func TestAProviderThatOnlyTheSiteKnowsIsIgnored(t *testing.T) {
	site := newSite(t)
	site.Resources("east", "web", "ConfigMap", testsite.ConfigMap("a", 1))
	site.Edit("data"+testsite.NamespaceFile("east", "web"), "openshiftResources:", "openshiftResources:\n- {provider: rhcs-cert}")
	newer := strings.NewReplacer("RhcsCert", "Future", "rhcs-cert", "future").Replace(string(site.CommitAt("c", time.Now())))
	e, err := compileAt(t, serve(t, []byte(newer)), nil)
	require.NoError(t, err)
	assert.Empty(t, e.Problems)
	assert.NotNil(t, e.Specs[web].Part("openshift-resources"))
}

func TestARefusedQueryIsNotAnEmptyBundle(t *testing.T) {
	site := newSite(t)
	site.Namespace("east", "web")
	other := strings.ReplaceAll(string(site.CommitAt("c", time.Now())), "managedResourceTypes", "renamed")
	_, err := compileAt(t, serve(t, []byte(other)), nil)
	require.ErrorContains(t, err, `Cannot query field "managedResourceTypes"`)
}

func TestASchemaWithoutRecentFieldsWillDo(t *testing.T) {
	site := newSite(t)
	site.Resources("east", "web", "ConfigMap", testsite.ConfigMap("a", 1))
	older := strings.NewReplacer("utomationTokens", "utomationOthers", "AutomationTokenEntry", "Other", "managedByExternal", "x", "promtool_version", "y").Replace(string(site.CommitAt("c", time.Now())))
	e, err := compileAt(t, serve(t, []byte(older)), nil)
	require.NoError(t, err)
	assert.Equal(t, mustCompile(t, site, nil).Specs, e.Specs)
}

func TestOnlyAnUnknownKindSuggestsTheSitesSchema(t *testing.T) {
	site := newSite(t)
	site.Namespace("east", "unknown", "openshiftResources: [{provider: future}]")
	site.Namespace("east", "words", "cluster: {$ref: /is not a known kind of.yml}")
	problems := mustCompile(t, site, nil).Problems
	require.Len(t, problems, 2)
	assert.Regexp(t, `unknown value "future".* \(if your site's schema has it`, problems[0].Error)
	assert.NotContains(t, problems[1].Error, "--schema")
}

func TestAFileCannotPassForARefusalByTheSchema(t *testing.T) {
	site := newSite(t)
	site.Namespace("east", "web", "managedByExternal: true")
	alone := mustCompile(t, site, nil)
	site.Namespace("east", "words", `cluster: {$ref: '/Cannot query field "managedByExternal" on type "Namespace_v1"'}`)
	beside := mustCompile(t, site, nil)
	require.Len(t, beside.Problems, 1)
	assert.Equal(t, alone.Specs[web].Parts[0].Pieces, beside.Specs[web].Parts[0].Pieces)
}
