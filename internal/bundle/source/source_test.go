package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Khan/genqlient/graphql"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/testing/bundleserver"
	"qfleet/internal/testing/testenv"
)

var committed = time.Unix(1700000000, 0).UTC()

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// writeBot makes dir a checkout with one bot, whose owner dangles.
func writeBot(t *testing.T, dir, name string) string {
	t.Helper()
	writeFile(t, filepath.Join(dir, "data/bot.yml"), "$schema: /access/bot-1.yml\nowner: {$ref: /gone.yml}\nlabels: null\nname: "+name)
	return dir
}

func encodeBot(t *testing.T, name string) []byte {
	t.Helper()
	text, err := bundle.Encode(writeBot(t, t.TempDir(), name), schema.Builtin(), "commit-"+name, committed)
	require.NoError(t, err)
	return text
}

func open(t *testing.T, location string, o Options) *Source {
	t.Helper()
	s, err := Open(location, o)
	require.NoError(t, err)
	return s
}

func latest(t *testing.T, s *Source) *Snapshot {
	t.Helper()
	snapshot, err := s.Latest(t.Context())
	require.NoError(t, err)
	return snapshot
}

type bots struct {
	Bots []struct{ Name string } `json:"bots_v1"`
}

// generated asks as genqlient's code does.
func generated(t *testing.T, s *Snapshot, selection string) (bots, error) {
	var data bots
	err := s.Client().MakeRequest(t.Context(), &graphql.Request{
		OpName: "Bots",
		Query:  "query Bots($path: String) { bots_v1(path: $path) { " + selection + " } }",
		Variables: &struct {
			Path string `json:"path"`
		}{"/bot.yml"},
	}, &graphql.Response{Data: &data})
	return data, err
}

// startS3 points the SDK's default configuration at a moto with one bucket.
func startS3(t *testing.T) (put func(key string, text []byte)) {
	// With a host name, unlike an address, the SDK would choose virtual-hosted style by itself.
	t.Setenv("AWS_ENDPOINT_URL", strings.Replace(testenv.Moto(t), "127.0.0.1", "localhost", 1))
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_PROFILE": "", "AWS_ENDPOINT_URL_S3": "",
	} {
		t.Setenv(name, value)
	}
	settings, err := config.LoadDefaultConfig(t.Context(), config.WithRegion("us-east-1"))
	require.NoError(t, err)
	client := s3.NewFromConfig(settings, func(o *s3.Options) { o.UsePathStyle = true })
	_, err = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("bundles")})
	require.NoError(t, err)
	return func(key string, text []byte) {
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("bundles"), Key: &key, Body: bytes.NewReader(text)})
		require.NoError(t, err)
	}
}

func TestEveryKindOfSource(t *testing.T) {
	for kind, start := range map[string]func(t *testing.T) (location string, publish func(bot string)){
		"checkout": func(t *testing.T) (string, func(string)) {
			dir := t.TempDir()
			return dir, func(bot string) { writeBot(t, dir, bot) }
		},
		"file": func(t *testing.T) (string, func(string)) {
			path := filepath.Join(t.TempDir(), "bundle.json")
			return path, func(bot string) { writeFile(t, path, string(encodeBot(t, bot))) }
		},
		"s3": func(t *testing.T) (string, func(string)) {
			put := startS3(t)
			return "s3://bundles/a b/bundle.json", func(bot string) { put("a b/bundle.json", encodeBot(t, bot)) }
		},
		"server": func(t *testing.T) (string, func(string)) {
			handler := bundleserver.New()
			server := httptest.NewServer(handler)
			t.Cleanup(server.Close)
			return server.URL + "/some/prefix/graphql", func(bot string) {
				_, err := handler.Load(encodeBot(t, bot))
				require.NoError(t, err)
			}
		},
	} {
		t.Run(kind, func(t *testing.T) {
			location, publish := start(t)
			publish("one")
			source := open(t, location, Options{})
			assert.Equal(t, location, source.String())
			first := latest(t, source)
			assert.Len(t, first.SHA, 64)
			if assert.Equal(t, kind == "checkout", first.Checkout); first.Checkout {
				assert.Equal(t, first.SHA[:40], first.Commit)
				assert.Zero(t, first.Time)
			} else {
				assert.Equal(t, "commit-one", first.Commit)
				assert.Equal(t, committed, first.Time)
			}
			publish("one")
			assert.Same(t, first, latest(t, source))

			publish("two")
			second := latest(t, source)
			assert.NotEqual(t, first.SHA, second.SHA)
			checkAnswers(t, first, "one")
			checkAnswers(t, second, "two")
		})
	}
}

func checkAnswers(t *testing.T, s *Snapshot, bot string) {
	response, err := s.Query(t.Context(), Request{
		Query:         "query A { __typename } query B($f: JSON) { bots_v1(filter: $f) { name owner { name } } }",
		OperationName: "B",
		Variables:     map[string]any{"f": map[string]any{"path": map[string][]string{"in": {"/bot.yml"}}}},
	})
	require.NoError(t, err)
	body, err := json.Marshal(response)
	require.NoError(t, err)
	assert.Equal(t, `{"data":{"bots_v1":[{"name":"`+bot+`","owner":null}]},"extensions":{"schemas":["/access/bot-1.yml"]}}`, string(body))

	response, err = s.Query(t.Context(), Request{Query: "{ nope }"})
	require.NoError(t, err)
	assert.Len(t, response.Errors, 1)
	assert.Empty(t, response.Data)

	data, err := generated(t, s, "name")
	require.NoError(t, err)
	assert.Equal(t, []struct{ Name string }{{bot}}, data.Bots)

	data, err = generated(t, s, "name labels")
	list, ok := errors.AsType[gqlerror.List](err)
	require.True(t, ok, "%v", err)
	assert.Equal(t, "bots_v1[0].labels", list[0].Path.String())
	assert.Empty(t, data.Bots, "partial data is not decoded")

	if _, err = generated(t, s, "owner { name }"); s.server == nil {
		assert.ErrorContains(t, err, "/bot.yml: owner: $ref /gone.yml does not exist")
	}
}

func TestS3Errors(t *testing.T) {
	put := startS3(t)
	source := open(t, "s3://bundles/bundle.json", Options{})
	_, err := source.Latest(t.Context())
	require.ErrorContains(t, err, "s3://bundles/bundle.json: ")
	require.ErrorContains(t, err, "NoSuchKey")

	text := encodeBot(t, "one")
	put("bundle.json", text)
	first := latest(t, source)
	o := &object{bucket: "bundles", key: "bundle.json"}
	_, etag, err := o.get(t.Context(), nil)
	require.NoError(t, err)
	_, _, err = o.get(t.Context(), etag)
	assert.True(t, isNotModified(err), "%v", err)

	put("bundle.json", text[:50])
	for range 2 {
		_, err = source.Latest(t.Context())
		require.ErrorContains(t, err, "s3://bundles/bundle.json:1:51: the JSON ends too early")
	}
	put("bundle.json", text)
	assert.Same(t, first, latest(t, source))
}

func TestOpenErrors(t *testing.T) {
	dir := t.TempDir()
	for location, want := range map[string]string{
		"":                             "no bundle is given",
		dir + "/nope.json":             "bundle " + dir + "/nope.json: file does not exist",
		dir:                            "it has no data/ directory",
		"ftp://u:s3cret@127.0.0.1/":    "cannot come from ftp://",
		"http://u:s3cret@127.0.0.1:x/": "is not valid",
		"https:///graphql":             "is not valid",
		"s3://bucket":                  "s3://bucket/key",
		"s3://id:s3cret@bucket/key":    "s3://bucket/key",
	} {
		_, err := Open(location, Options{})
		require.ErrorContains(t, err, want, location)
		assert.NotContains(t, err.Error(), "s3cret")
	}
	_, err := Open("http://127.0.0.1:1", Options{Token: "Basic s3cret\n"})
	require.ErrorContains(t, err, "line break")
	assert.NotContains(t, err.Error(), "s3cret")
}

func TestSchemaOption(t *testing.T) {
	dir := writeBot(t, t.TempDir(), "one")
	file := writeFile(t, filepath.Join(dir, "schema.yml"), `confs:
- {name: Bot, fields: [{name: name, type: string}]}
- {name: Query, fields: [{name: robots, type: Bot, isList: true, datafileSchema: /access/bot-1.yml}]}`)
	snapshot := latest(t, open(t, dir, Options{Schema: file}))
	response, err := snapshot.Query(t.Context(), Request{Query: "{ robots { name } }"})
	require.NoError(t, err)
	assert.JSONEq(t, `{"robots":[{"name":"one"}]}`, string(response.Data))
	assert.NotEqual(t, latest(t, open(t, dir, Options{})).SHA, snapshot.SHA)

	_, err = Open(dir, Options{Schema: file + ".missing"})
	require.ErrorIs(t, err, os.ErrNotExist)
	bundleJSON := writeFile(t, filepath.Join(dir, "bundle.json"), string(encodeBot(t, "one")))
	assert.Equal(t, "commit-one", latest(t, open(t, bundleJSON, Options{Schema: file + ".missing"})).Commit)
}

func TestUnreadableTimestamp(t *testing.T) {
	text := strings.Replace(string(encodeBot(t, "one")), `"1700000000"`, `"yesterday"`, 1)
	_, err := open(t, writeFile(t, filepath.Join(t.TempDir(), "bundle.json"), text), Options{}).Latest(t.Context())
	assert.ErrorContains(t, err, "bundle.json: the commit's timestamp is not in Unix seconds")
}
