package s3state

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/permit"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

var settings = &queries.StateSettings{Provider: "s3", Bucket: "settings", Region: "us-east-1", Credentials: &queries.SecretRef{Path: "aws/fromsettings"}}

func TestSourcesInOrder(t *testing.T) {
	s3, site := testenv.S3(t, "settings", "environment"), testsite.New(t)
	s3.Setenv(t)
	site.AWSKeys("fromsettings")
	site.AWSKeys("fromsecret")
	site.AWSAccount("fromaccount", "eu-west-1")
	step := site.Step()
	expect := func(bucket, keyID, region string) {
		t.Helper()
		store, err := New().Open(t.Context(), step, settings, "demo")
		require.NoError(t, err)
		_, err = store.Get(t.Context(), "a/b")
		require.NoError(t, err)
		reads := s3.Requests(http.MethodGet)
		assert.Equal(t, testenv.S3Request{Method: http.MethodGet, Path: "/" + bucket + "/state/demo/a/b", KeyID: keyID, Region: region}, reads[len(reads)-1])
	}

	store, err := New().Open(t.Context(), step, nil, "demo")
	require.NoError(t, err)
	assert.Nil(t, store)
	_, err = New().Open(t.Context(), step, &queries.StateSettings{Provider: "gcs"}, "demo")
	assert.ErrorContains(t, err, "provider s3")

	t.Setenv(envPrefix+"BUCKET", "environment")
	_, err = New().Open(t.Context(), step, nil, "demo")
	assert.ErrorContains(t, err, "APP_INTERFACE_STATE_BUCKET is set")
	expect("settings", "fromsettings", "us-east-1")
	t.Setenv(envPrefix+"BUCKET_ACCOUNT", "fromaccount")
	expect("environment", "fromaccount", "eu-west-1")
	t.Setenv(envPrefix+"BUCKET_REGION", "us-west-2")
	expect("environment", "fromaccount", "us-west-2")
	t.Setenv(envPrefix+"BUCKET_ACCESS_KEY_ID", "static")
	t.Setenv(envPrefix+"BUCKET_SECRET_ACCESS_KEY", "dummy")
	expect("environment", "static", "us-west-2")
	t.Setenv(envPrefix+"VAULT_SECRET", "aws/fromsecret")
	t.Setenv(envPrefix+"AWS_PROFILE", "state")
	expect("environment", "fromsecret", "us-west-2")

	file := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(file, []byte("[profile state]\naws_access_key_id = fromprofile\naws_secret_access_key = dummy\n"), 0o600))
	t.Setenv("AWS_CONFIG_FILE", file)
	expect("environment", "fromprofile", "us-west-2")
}

func TestRecords(t *testing.T) {
	s3, site := testenv.S3(t, "settings"), testsite.New(t)
	s3.Setenv(t)
	site.AWSKeys("fromsettings")
	store, err := New().Open(t.Context(), site.Step(), settings, "demo")
	require.NoError(t, err)
	permitted := permit.Grant(t.Context(), func() error { return nil })
	get := func(key string) *Record {
		record, err := store.Get(t.Context(), key)
		require.NoError(t, err)
		return record
	}

	record, absent := get("k"), get("k")
	assert.Nil(t, record.Value)
	require.Error(t, store.Put(t.Context(), record, 1))
	assert.Empty(t, s3.Requests(http.MethodPut))
	require.NoError(t, store.Put(permitted, record, map[string]any{"b": []string{"é", "x"}, "a": 1}))
	assert.Equal(t, `{"a": 1, "b": ["\u00e9", "x"]}`, s3.Get(t, "settings/state/demo/k"))
	overtaken := get("k")
	require.NoError(t, store.Put(permitted, record, []string{"a"}))
	assert.ErrorContains(t, store.Put(permitted, absent, 2), "412")
	assert.ErrorContains(t, store.Put(permitted, overtaken, 2), "412")
	assert.Equal(t, []any{"a"}, get("k").Value)

	s3.Put(t, "settings/state/demo/junk", "not JSON")
	assert.Nil(t, get("junk").Value)

	for body, status := range map[string]int{
		"<Error><Code>AccessDenied</Code><Message>MARKER</Message></Error>": http.StatusForbidden,
		"<Error><Code>NoSuchBucket</Code></Error>":                          http.StatusNotFound,
		"<html>MARKER</html>": http.StatusNotFound,
		"MARKER":              http.StatusInternalServerError,
		"<p>MARKER</p>":       http.StatusOK,
	} {
		s3.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
			return true
		})
		_, err := store.Get(t.Context(), "k")
		require.ErrorContains(t, err, "s3://settings/state/demo/k", body)
		assert.NotContains(t, err.Error(), "MARKER")
	}
}
