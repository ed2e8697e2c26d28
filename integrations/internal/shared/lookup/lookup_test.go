package lookup

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/clients/githubapi"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

// serveGitHub stands in for the contents and blobs APIs of the repository org/repo.
func serveGitHub(t *testing.T, files map[string]string) *atomic.Int32 {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) + "\n" }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v3/repos/org/repo/contents/{path...}", func(w http.ResponseWriter, r *http.Request) {
		path := r.PathValue("path")
		text, found := files[path]
		var answer any
		switch {
		case path == "dir":
			answer = []any{map[string]any{"type": "file", "name": "a"}}
		case path == "nonsense":
			answer = map[string]any{}
		case !found || r.FormValue("ref") != "release/1":
			w.WriteHeader(http.StatusNotFound)
			answer = map[string]any{"message": "MARKER"}
		case len(text) > 1<<20:
			answer = map[string]any{"type": "file", "size": len(text), "sha": path, "encoding": "none", "content": ""}
		default:
			answer = map[string]any{"type": "file", "size": len(text), "sha": path, "encoding": "base64", "content": encode(text)}
		}
		assert.NoError(t, json.NewEncoder(w).Encode(answer))
	})
	mux.HandleFunc("GET /api/v3/repos/org/repo/git/blobs/{sha}", func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(map[string]any{"encoding": "base64", "content": encode(files[r.PathValue("sha")])}))
	})
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		assert.Equal(t, "Bearer main-token", r.Header.Get("Authorization"))
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Setenv("GITHUB_API", server.URL+"/api/v3")
	return &requests
}

func TestGitHub(t *testing.T) {
	files := map[string]string{"dir/a b?#.txt": "héllo\n", "empty": "", "large": strings.Repeat("x", 1<<20+1), "huge": strings.Repeat("x", githubapi.LargestFile+1), "binary": "\xff"}
	requests, site, l := serveGitHub(t, files), testsite.New(t), New()
	org := func(name string, isDefault bool) {
		site.Write("data/"+name+".yml", "$schema: /dependencies/github-org-1.yml", "name: "+name, "default: "+strconv.FormatBool(isDefault), "token: {path: github, field: "+name+"}")
	}
	site.Configure("[github]\nmain = 'main-token'\nother = 'other-token'")
	org("other", false)
	_, err := l.GitHub(t.Context(), site.Step(), "org/repo", "empty", "release/1")
	assert.ErrorContains(t, err, "default: true, and 0 do")

	org("main", true)
	step := site.Step()
	for range 2 {
		for _, path := range []string{"dir/a b?#.txt", "empty", "large"} {
			text, err := l.GitHub(t.Context(), step, "org/repo", "/"+path, "release/1")
			require.NoError(t, err)
			assert.True(t, text == files[path], path)
		}
	}
	assert.EqualValues(t, 4, requests.Load())
	assert.Equal(t, 6, step.Queries, "a cached answer still asks the bundle")

	for path, want := range map[string]string{
		"absent": "404 Not Found", "dir": "is a directory", "nonsense": "not a file", "binary": "not UTF-8", "huge": "larger than 16 MiB", "../../x": "must not leave",
	} {
		_, err := l.GitHub(t.Context(), step, "org/repo", path, "release/1")
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "MARKER")
	}
	_, err = l.GitHub(t.Context(), step, "https://github.example/org/repo", "empty", "release/1")
	assert.ErrorContains(t, err, "OWNER/NAME")
}

func TestS3(t *testing.T) {
	s3, site, l := testenv.S3(t, "files"), testsite.New(t), New()
	s3.Setenv(t)
	site.AWSAccount("prod", "eu-west-1")
	step := site.Step()
	s3.Put(t, "files/d/a b", "héllo")
	s3.Put(t, "files/d/deeper/c", "\xff")
	lastRead := func() testenv.S3Request {
		reads := s3.Requests(http.MethodGet)
		return reads[len(reads)-1]
	}

	for range 2 {
		text, err := l.S3(t.Context(), step, "prod", "files", "d/a b", "")
		require.NoError(t, err)
		assert.Equal(t, "héllo", text)
	}
	assert.Equal(t, []testenv.S3Request{{Method: http.MethodGet, Path: "/files/d/a b", KeyID: "prod", Region: "eu-west-1"}}, s3.Requests(http.MethodGet))
	assert.Equal(t, 2, step.Queries, "a cached answer still asks the bundle")
	for key, want := range map[string]string{"absent": "no such object", "d/deeper/c": "not UTF-8", "": "no request can be made"} {
		_, err := l.S3(t.Context(), step, "prod", "files", key, "us-west-2")
		assert.ErrorContains(t, err, want)
	}
	assert.Equal(t, "us-west-2", lastRead().Region)
	_, err := l.S3(t.Context(), step, "nobody", "files", "d/a b", "")
	assert.ErrorContains(t, err, `no AWS account "nobody"`)
	_, err = l.S3(t.Context(), step, "prod", "absent", "a", "")
	assert.ErrorContains(t, err, "404 NoSuchBucket")

	// Moto's times are whole seconds, and a tie goes by name.
	testenv.Eventually(t, "the newer object to come first", func() bool {
		s3.Put(t, "files/d/z", "newer")
		keys, err := New().S3List(t.Context(), step, "prod", "files", "d/", "")
		require.NoError(t, err)
		require.ElementsMatch(t, []string{"d/a b", "d/z"}, keys)
		return keys[0] == "d/z"
	})
	_, err = l.S3List(t.Context(), step, "prod", "files", "d", "")
	assert.ErrorContains(t, err, "no object has that prefix")

	s3.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.Header.Get("Authorization"), "/ap-south-1/") {
			return false
		}
		w.Header().Set("X-Amz-Bucket-Region", "ap-south-1")
		w.WriteHeader(http.StatusMovedPermanently)
		_, _ = io.WriteString(w, "<Error><Code>PermanentRedirect</Code></Error>")
		return true
	})
	text, err := l.S3(t.Context(), step, "prod", "files", "d/z", "")
	require.NoError(t, err)
	assert.Equal(t, "newer", text)
	assert.Equal(t, "ap-south-1", lastRead().Region)
}

func TestReachable(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/404", http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop?MARKER", http.StatusFound)
		case "/hangup":
			panic(http.ErrAbortHandler)
		default:
			status, _ := strconv.Atoi(r.URL.Path[1:])
			w.WriteHeader(status)
		}
	}))
	defer server.Close()
	at, l := server.URL, New()
	for url, want := range map[string]bool{
		" " + at + "/200\n": true, at + "/403": true, at + "/404": false, at + "/500": false, at + "/moved": false, at + "/hangup": false, " ": false,
	} {
		got, err := l.Reachable(t.Context(), url)
		require.NoError(t, err, url)
		assert.Equal(t, want, got, url)
	}
	for _, url := range []string{at + "/loop?MARKER", "MARKER", "file:///MARKER"} {
		_, err := l.Reachable(t.Context(), url)
		require.Error(t, err, url)
		assert.NotContains(t, err.Error(), "MARKER")
	}
}
