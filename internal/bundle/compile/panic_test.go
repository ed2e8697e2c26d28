package compile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/testing/testsite"
)

var namespaces = compile.NewQuery(compile.Namespaces, queries.Namespaces, (*queries.NamespacesResponse).GetItems)

// compileWith compiles the namespaces web and bad with one reader.
func compileWith(t *testing.T, reader compile.Reader) (*compile.Result, error) {
	site := newSite(t)
	site.Namespace("east", "web")
	site.Namespace("east", "bad")
	from, err := source.Open(site.Checkout, source.Options{})
	require.NoError(t, err)
	snapshot, err := from.Latest(t.Context())
	require.NoError(t, err)
	return compile.Compile(t.Context(), snapshot, []compile.Integration{{Name: "test", Readers: []compile.Reader{reader}}}, nil)
}

func TestABugOverOneFileBreaksThatFile(t *testing.T) {
	for message, bug := range map[string]func(*compile.File, spec.Target) error{
		"panic: boom":  func(*compile.File, spec.Target) error { panic("boom") },
		"with no data": func(f *compile.File, target spec.Target) error { return f.Want(target, nil) },
	} {
		t.Run(message, func(t *testing.T) {
			result, err := compileWith(t, compile.Read(namespaces, func(f *compile.File, ns *queries.Namespace) error {
				target := spec.NamespaceTarget("east", ns.Name)
				if ns.Name == "bad" {
					return bug(f, target)
				}
				return f.Want(target, "data")
			}))
			require.NoError(t, err)
			require.Len(t, result.Problems, 1)
			assert.Equal(t, testsite.NamespaceFile("east", "bad"), result.Problems[0].File)
			assert.Contains(t, result.Problems[0].Error, message)
			assert.Len(t, result.Specs, 1)
			assert.Contains(t, result.Specs, web)
		})
	}
}

func TestAPanicOverManyFilesRefusesTheBundle(t *testing.T) {
	_, err := compileWith(t, compile.Combine(func(*compile.MultiReader) error { panic("boom") }))
	require.EqualError(t, err, "test: qfleet has a bug: panic: boom")
	assert.True(t, fault.Is(err, fault.Permanent))
}
