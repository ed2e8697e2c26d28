package bundler_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/bundler"
	"qfleet/internal/bundle/source"
)

// realBundle is what qontract-bundler made of zoo.txtar.
const realBundle = "../validator/testdata/zoo.bundle.json"

// zoo writes that site, and more files over it.
func zoo(t *testing.T, more map[string]string) string {
	t.Helper()
	archive, err := txtar.ParseFile("../validator/testdata/zoo.txtar")
	require.NoError(t, err)
	for name, text := range more {
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(text)})
	}
	dir := t.TempDir()
	for _, f := range archive.Files {
		name := filepath.Join(dir, f.Name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, f.Data, 0o600))
	}
	return dir
}

func input(t *testing.T, location, schemas string) bundler.Input {
	t.Helper()
	src, err := source.Open(location, source.Options{Schemas: schemas})
	require.NoError(t, err)
	snapshot, err := src.Latest(t.Context())
	require.NoError(t, err)
	return bundler.Input{Files: snapshot.Bundle(), JSONSchemas: snapshot.JSONSchemas(), Commit: "c0ffee", Time: time.Unix(1700000000, 0)}
}

func written(t *testing.T, in bundler.Input) []byte {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, bundler.Write(&out, in))
	return out.Bytes()
}

func TestWritesTheBytesThatQontractBundlerDoes(t *testing.T) {
	want, err := os.ReadFile(realBundle)
	require.NoError(t, err)
	dir := zoo(t, nil)
	assert.Equal(t, string(want), string(written(t, input(t, dir, dir))))
	assert.Equal(t, string(want), string(written(t, input(t, realBundle, ""))), "bundling a bundle changes nothing")
}

func TestWithoutSchemasTheFilesAreWrittenAsTheyAre(t *testing.T) {
	in := input(t, zoo(t, nil), "")
	text := written(t, in)
	b, err := bundle.Parse("bundle.json", text)
	require.NoError(t, err)

	assert.Equal(t, []string{"c0ffee", "1700000000", "{}"}, []string{b.Commit, b.Timestamp, string(b.JSONSchemas)})
	assert.NotNil(t, b.Schema.Type("Namespace_v1"))
	for before := range bundle.Different(&in.Files.Datafiles, &b.Datafiles) {
		t.Errorf("%s differs", before.Path)
	}
	for before := range bundle.Different(&in.Files.Resources, &b.Resources) {
		t.Errorf("%s differs", before.Path)
	}
	assert.Equal(t, len(text)-1, bytes.IndexByte(text, '\n'))
}

func TestRefusals(t *testing.T) {
	const pen = "$schema: /zoo/pen-1.yml\nname: new\n"
	for _, tt := range []struct{ name, file, text, want string }{
		{"a datafile that does not parse", "data/new.yml", pen + "keepers: [", "data/new.yml:"},
		{"a datafile without $schema", "data/new.yml", "name: new", "data/new.yml:1:1:"},
		{"a schema that does not parse", "schemas/new.json", "{", "schemas/new.json:1:2:"},
		{"text where a back reference looks", "data/new.yml", pen + "keepers: [/keepers/day.yml]", "data/new.yml: keepers[0]: must be a mapping with $ref, but is text"},
		{"null there", "data/new.yml", pen + "keepers:", "data/new.yml: keepers: must be a mapping with $ref, but is null"},
		{"text where none looks", "data/new.yml", pen + "neighbours: [/pens/otters.yml]", ""},
		{"a dangling $ref", "data/new.yml", pen + "keepers: [{$ref: /nobody.yml}]", ""},
		{"a stray picture", "resources/logo.png", "\x89PNG", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			dir := zoo(t, map[string]string{tt.file: tt.text})
			refusals := bundler.Refusals(input(t, dir, dir))
			if tt.want == "" {
				assert.Empty(t, refusals)
				return
			}
			require.Len(t, refusals, 1)
			assert.True(t, strings.HasPrefix(refusals[0].String(), tt.want), refusals[0])
		})
	}
}

type fullDisk struct{}

var errFull = errors.New("the disk is full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestAFailedWriteIsAnError(t *testing.T) {
	assert.ErrorIs(t, bundler.Write(fullDisk{}, input(t, realBundle, "")), errFull)
}
