package bundle

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle/schema"
)

const confs = `[{"name":"Query","fields":[{"name":"a","type":"string"}]}]`

func document(data string) string {
	return `{"data":{` + data + `},"git_commit":"abc","git_commit_timestamp":"17","graphql":` + confs +
		`,"resources":{"/r":{"$schema":null,"content":"x\n","path":"/r","sha256sum":"0"}}}`
}

func parse(t *testing.T, data string) *Bundle {
	t.Helper()
	b, err := Parse("b.json", []byte(document(data)))
	require.NoError(t, err)
	return b
}

func paths(files []*File) []string {
	names := []string{}
	for _, f := range files {
		names = append(names, f.Path)
	}
	return names
}

func TestParse(t *testing.T) {
	text := "\ufeff" + document(`"/z":{"$schema":"/old"}, "/\u00e4":{"path":"own", "$schema":"\/s", "l":[{"k":1}]}, "/z":{"$schema":"/s"}, "/o":{"$schema":"/t"}`)
	b, err := Parse("b.json", []byte(text))
	require.NoError(t, err)

	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(text))), b.SHA)
	assert.Equal(t, "abc 17", b.Commit+" "+b.Timestamp)
	assert.Equal(t, []string{"/z", "/ä"}, paths(b.Datafiles.OfSchema("/s")))
	assert.Empty(t, b.Datafiles.OfSchema("/old"))
	assert.Equal(t, []string{"/z", "/ä"}, paths(b.Datafiles.Select("/s", []string{"/ä", "/o", "/z", "/nope", "/ä"})))
	assert.Nil(t, b.Datafiles.Get("/z").value.Value(), "nothing is decoded before it is needed")

	assert.Equal(t, `{"$schema":"/s","path":"/z"}`, string(b.Datafiles.Get("/z").Value().AppendJSON(nil)))
	v := b.Datafiles.Get("/ä").Value()
	assert.Equal(t, `{"path":"/ä","$schema":"/s","l":[{"k":1}]}`, string(v.AppendJSON(nil)))
	assert.Equal(t, "/ä: l[0].missing", v.Get("l").Members[0].Value.Place("missing"))
	assert.Equal(t, "x\n", b.Resources.Get("/r").Value().Get("content").Text)
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "b.json:1:1: the JSON ends too early",
		"<html>":                                 "b.json:1:1: invalid JSON: expected a value",
		"[]":                                     `b.json:1:1: "bundle" is not an object`,
		"{\n  \"data\": {}\n  \"a\": 1}":         "b.json:3:3: invalid JSON: expected a comma or }",
		`{"data":null}`:                          `b.json:1:9: "data" is not an object`,
		`{"resources":{}}`:                       `it has no "data"`,
		`{"data":{}}`:                            `it has no "resources"`,
		`{"data":{},"resources":{}}`:             `it has no "graphql"`,
		`{"graphql":{"confs":[]}}`:               "b.json:1:12: graphql: confs has no Query type",
		`{"resources":{"/r":{"path":"/r"}}}`:     `"/r" has no content`,
		document(`"/a.yml":{"name":"a"}`):        `b.json:1:19: "/a.yml" has no $schema`,
		document(`"/a":{"a":{"$schema":""}}`):    `"/a" has no $schema`,
		document(`"/a":{"$schema":null}`):        `"/a" has no $schema`,
		document(`"/a\n":[]`):                    `"/a\n" is not an object`,
		document(`"/a":{"$schema":"","n":NaN}`):  "expected a value",
		document("\"/\xe4\":{\"$schema\":\"\"}"): "b.json:1:12: the text is not UTF-8",
		"\xff\xfe{\x00}\x00":                     "b.json:1:1: the text is UTF-16; save it as UTF-8",
		document("") + "{}":                      "expected nothing more",
	} {
		_, err := Parse("b.json", []byte(text))
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "\n")
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	text := document(`"/a":{"$schema":"/s","l":[-1.5e3,true,null,"\u00e4\n"]}`)
	for length := range len(text) {
		_, err := Parse("b.json", []byte(text[:length]))
		require.EqualError(t, err, fmt.Sprintf("b.json:1:%d: the JSON ends too early; is it truncated?", length+1))
	}
	_, err := Parse("b.json", []byte(`{"git_commit":"`+"ä"[:1]))
	require.ErrorContains(t, err, "is it truncated?")
}

func TestBackRefs(t *testing.T) {
	b := parse(t, `
		"/1":{"$schema":"/s", "a":[{"b":{"$ref":"/x"}}, {"b":[[{"$ref":"/x"}], {"$ref":"/y", "more":1}]}, {}]},
		"/2":{"$schema":"/s", "a":{"b":{"$ref":"/x"}}, "bad":["/x"]},
		"/3":{"$schema":"/other", "a":{"b":{"$ref":"/x"}}}`)
	var group sync.WaitGroup
	for target, want := range map[string][]string{"/x": {"/1", "/2"}, "/y": {"/1"}, "/z": {}} {
		group.Go(func() {
			files, err := b.BackRefs(schema.Synthetic{Schema: "/s", SubAttr: "a.b"}, target)
			assert.NoError(t, err)
			assert.Equal(t, want, paths(files))
		})
	}
	group.Wait()

	_, err := b.BackRefs(schema.Synthetic{Schema: "/s", SubAttr: "bad"}, "/x")
	assert.EqualError(t, err, "/2: bad[0] is text, not an object with $ref")
}

func TestJSONFileSeesARewriteWithEqualSizeAndTime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bundle.json")
	modified := time.Now()
	write := func(text string) {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		require.NoError(t, os.Chtimes(path, modified, modified))
	}
	file := NewJSONFile(path)
	read := func() *Bundle {
		b, err := file.Read()
		require.NoError(t, err)
		return b
	}

	write(document(""))
	first := read()
	write(document(""))
	assert.Same(t, first, read())
	write(strings.Replace(document(""), "abc", "xyz", 1))
	assert.Equal(t, "xyz", read().Commit)

	write("{")
	for range 2 {
		_, err := file.Read()
		assert.ErrorContains(t, err, path+":1:2: ")
	}
}

func TestStampVouchesOnlyForAFileThatWasAtRest(t *testing.T) {
	info, err := os.Stat(t.TempDir())
	require.NoError(t, err)
	other, err := os.Stat(t.TempDir())
	require.NoError(t, err)
	fresh, rested := stamp{info, changeTime(info).Add(time.Second)}, stamp{info, time.Now().Add(time.Minute)}

	assert.False(t, fresh.vouchesFor(rested))
	assert.True(t, rested.vouchesFor(rested))
	assert.False(t, rested.vouchesFor(stamp{other, rested.taken}))
}

func BenchmarkParse(b *testing.B) {
	files := make([]string, 20_000)
	resource := `{"path":"/services/app/resources/config.yaml","provider":"resource-template","variables":{"replicas":3,"zone":"b"}},`
	for i := range files {
		files[i] = fmt.Sprintf(`"/ns/%d.yml":{"$schema":"/s","openshiftResources":[%s{}]}`, i, strings.Repeat(resource, 17))
	}
	text := []byte(document(strings.Join(files, ",")))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, err := Parse("b.json", text)
		require.NoError(b, err)
	}
}
