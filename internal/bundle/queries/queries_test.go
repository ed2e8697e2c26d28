package queries_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"qfleet/internal/testing/testenv"
)

func TestEveryQueryIsValidInUpstreamsSchema(t *testing.T) {
	sdl, err := os.ReadFile(testenv.Upstream(t, "schema.graphql"))
	require.NoError(t, err)
	schema, err := gqlparser.LoadSchema(&ast.Source{Input: string(sdl)})
	require.NoError(t, err)
	// The generated code has the texts as they are sent.
	code, err := os.ReadFile("generated.go")
	require.NoError(t, err)
	operations := regexp.MustCompile("const (\\w+)_Operation = `([^`]*)`").FindAllStringSubmatch(string(code), -1)
	require.NotEmpty(t, operations)
	for _, operation := range operations {
		_, errs := gqlparser.LoadQueryWithRules(schema, operation[2], nil)
		assert.Empty(t, errs, operation[1])
	}
}
