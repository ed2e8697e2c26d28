package executor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/testing/conformance"
	"qfleet/internal/testing/testenv"
)

type recordedCase struct {
	Name     string
	Request  Request
	Status   int
	Response Response
}

// recorded returns the cases, and their bundle under the schema s.
func recorded(t *testing.T, s *schema.Schema) ([]recordedCase, *bundle.Bundle) {
	t.Helper()
	var file struct {
		Bundle map[string]json.RawMessage
		Cases  []recordedCase
	}
	conformance.Load(t, "graphql.json", &file)
	require.NotEmpty(t, file.Cases)
	file.Bundle["graphql"] = json.RawMessage(s.JSON())
	text, err := json.Marshal(file.Bundle)
	require.NoError(t, err)
	b, err := bundle.Parse("graphql.json", text)
	require.NoError(t, err)
	return file.Cases, b
}

func TestConformanceGraphQL(t *testing.T) {
	t.Run("full schema", func(t *testing.T) {
		full, err := schema.ReadFile(testenv.Upstream(t, "graphql-schema.json"))
		require.NoError(t, err)
		cases, b := recorded(t, full)
		for _, c := range cases {
			t.Run(c.Name, func(t *testing.T) { c.check(t, execute(t, b, c.Request, Options{})) })
		}
	})

	t.Run("built-in schema", func(t *testing.T) {
		cases, b := recorded(t, schema.Builtin())
		ran := 0
		for _, c := range cases {
			if got := execute(t, b, c.Request, Options{}); !c.outgrowsSubset(got) {
				ran++
				t.Run(c.Name, func(t *testing.T) { c.check(t, got) })
			}
		}
		assert.Greater(t, ran, len(cases)/3)
	})
}

var (
	typeName    = regexp.MustCompile(`\b[A-Z]\w+_v\d\b`)
	introspects = regexp.MustCompile(`__(schema|type)\b`)
)

// outgrowsSubset reports whether the case needs a type or field that only the full schema has.
func (c recordedCase) outgrowsSubset(got *Response) bool {
	for _, name := range typeName.FindAllString(c.Request.Query+string(c.Response.Data), -1) {
		if schema.Builtin().Type(name) == nil {
			return true
		}
	}
	return count(got.Errors, codeValidation) > count(c.Response.Errors, codeValidation) ||
		count(got.Errors, codeFilter) > count(c.Response.Errors, codeFilter) ||
		introspects.MatchString(c.Request.Query)
}

func count(errs gqlerror.List, code string) (n int) {
	for _, err := range errs {
		if err.Extensions["code"] == code {
			n++
		}
	}
	return n
}

// check compares data with its key order, schemas as a set, and errors by path and code.
func (c recordedCase) check(t *testing.T, got *Response) {
	assert.Equal(t, c.Status, got.Status())
	assert.Equal(t, tokens(t, c.Response.Data), tokens(t, got.Data))
	assert.ElementsMatch(t, schemas(t, &c.Response), schemas(t, got))
	describe := func(errs gqlerror.List) (lines []string) {
		for _, err := range errs {
			lines = append(lines, fmt.Sprint(err.Path, err.Extensions["code"]))
		}
		return lines
	}
	assert.Equal(t, describe(c.Response.Errors), describe(got.Errors), "%v", got.Errors)
}

func tokens(t *testing.T, text []byte) (all []json.Token) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err)
		all = append(all, token)
	}
}

func schemas(t *testing.T, r *Response) []string {
	var extensions struct{ Schemas []string }
	if len(r.Extensions) > 0 {
		require.NoError(t, json.Unmarshal(r.Extensions, &extensions))
	}
	return extensions.Schemas
}
