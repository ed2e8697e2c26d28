package schema

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/testenv"
)

func upstream(t *testing.T) *Schema {
	t.Helper()
	s, err := ReadFile(testenv.Upstream(t, "graphql-schema.json"))
	require.NoError(t, err)
	return s
}

func TestSDLIsThatOfQontractServer(t *testing.T) {
	want, err := os.ReadFile(testenv.Upstream(t, "schema.graphql"))
	require.NoError(t, err)
	assert.Equal(t, strings.TrimSpace(string(want)), strings.TrimSpace(upstream(t).SDL()))
}

func TestBuiltinIsASubset(t *testing.T) {
	full := upstream(t)
	for name, ours := range Builtin().types {
		theirs := full.Type(name)
		require.NotNil(t, theirs, name)
		assert.Equal(t, theirs.Datafile, ours.Datafile, name)
		assert.Equal(t, theirs.IsInterface, ours.IsInterface, name)
		assert.Equal(t, theirs.Resolve, ours.Resolve, "%s must know every type, or a valid file would fail", name)
		assert.Subset(t, full.interfaces(theirs), Builtin().interfaces(ours), name)
		for _, f := range ours.Fields {
			want := theirs.Field(f.Name)
			require.NotNil(t, want, "%s.%s", name, f.Name)
			assert.Equal(t, want.Kind(), f.Kind(), "%s.%s", name, f.Name)
			assert.Equal(t, typeOf(want), typeOf(f), "%s.%s", name, f.Name)
			assert.Equal(t, want.DatafileSchema, f.DatafileSchema, "%s.%s", name, f.Name)
			assert.Equal(t, want.Synthetic, f.Synthetic, "%s.%s", name, f.Name)
			assert.Equal(t, want.IsSearchable, f.IsSearchable, "%s.%s", name, f.Name)
			assert.Equal(t, want.IsInterface, f.IsInterface, "%s.%s", name, f.Name)
			assert.Equal(t, full.arguments(want), Builtin().arguments(f), "%s.%s", name, f.Name)
		}
	}
}

func TestGeneratedSDLIsCurrent(t *testing.T) {
	text, err := os.ReadFile("schema.graphql")
	require.NoError(t, err)
	_, sdl, _ := strings.Cut(string(text), "\n\n")
	assert.Equal(t, Builtin().SDL(), sdl, "run go generate")
}

const smallYAML = `
confs:
- name: Thing
  datafile: /thing-1.yml
  fields:
  - {name: size, type: string}
  - {name: name, type: string, isRequired: yes, isSearchable: true}
  - {name: size, type: int, isList: true}
- name: Unused
  isInterface: true
  interfaceResolve: {strategy: schema}
  fields: [{name: name, type: string}]
- name: Query
  fields: [{name: things, type: Thing, isList: true, datafileSchema: /thing-1.yml}]
`

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "schema.yml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestReadFile(t *testing.T) {
	s, err := ReadFile(write(t, smallYAML))
	require.NoError(t, err)
	const want = `type Thing {
  size: [Int!]
  name: String!
}

type Query {
  things(name: String, path: String, filter: JSON): [Thing!]
}

scalar JSON
`
	assert.Equal(t, want, s.SDL())
	assert.Same(t, s.Type("Thing"), s.DatafileType("/thing-1.yml"))

	asJSON, err := ReadFile(write(t, "\ufeff"+s.JSON()))
	require.NoError(t, err)
	assert.Same(t, s, asJSON, "equal confs are built once")

	bare, err := ReadFile(write(t, strings.Replace(smallYAML, "confs:", "", 1)))
	require.NoError(t, err)
	assert.Equal(t, want, bare.SDL())
}

func TestReadFileErrors(t *testing.T) {
	for text, want := range map[string]string{
		"confs:\n- name: [\n": "schema.yml:3:",
		"":                    "no Query type",
		"confs: 3":            "not a list of GraphQL types",
		"[null]":              "no valid name",
		"[{name: Query}]":     "Query: must define one or more fields",
		"[{name: Query, fields: [{name: a, type: Nope}]}]":       "Undefined type Nope",
		"[{name: Query, fields: [{name: 'a b', type: string}]}]": "type Query: a field has no valid name",
		"[{name: I, isInterface: true}]":                         "interface I: unknown strategy",
	} {
		path := write(t, text)
		_, err := ReadFile(path)
		require.ErrorContains(t, err, want, text)
		assert.ErrorContains(t, err, path)
	}
}
