package bundleserver

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle/schema"
)

func load(t *testing.T, s *Server, commit, data, resources string) string {
	t.Helper()
	sha, err := s.Load([]byte(`{"git_commit":"` + commit + `","git_commit_timestamp":"17","data":{` + data + `},"resources":{` + resources +
		`},"graphql":` + schema.Builtin().JSON() + `}`))
	require.NoError(t, err)
	return sha
}

// call GETs the path or, given a body, POSTs it.
func call(s *Server, path, body string) *httptest.ResponseRecorder {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(method, path, strings.NewReader(body)))
	return w
}

func TestRoutes(t *testing.T) {
	s := New()
	assert.Equal(t, http.StatusServiceUnavailable, call(s, "/sha256", "").Code)

	const bot = `"/bot.yml":{"$schema":"/access/bot-1.yml","name":"<b>"}`
	old := load(t, s, "c1", "", "")
	latest := load(t, s, "c2", bot, "")
	assert.Equal(t, old, load(t, s, "c1", "", ""), "a bundle that it holds does not become the latest")
	_, err := s.Load([]byte("{"))
	require.Error(t, err)

	const (
		query  = `{"query":"{ bots_v1 { name } }"}`
		oneBot = `{"data":{"bots_v1":[{"name":"<b>"}]},"extensions":{"schemas":["/access/bot-1.yml"]}}`
	)
	for _, test := range []struct{ path, body, want string }{
		{"/healthz", "", ""},
		{"/sha256", "", latest},
		{"/git-commit", "", "c2"},
		{"/git-commit/" + old, "", "c1"},
		{"/git-commit-info", "", `{"commit":"c2","timestamp":"17"}`},
		{"/git-commit-info/" + old, "", `{"commit":"c1","timestamp":"17"}`},
		{"/graphql", query, oneBot},
		{"/graphql", query + strings.Repeat(" ", maxBody-len(query)), oneBot},
		{"/graphql?query=" + url.QueryEscape("{ bots_v1 { name } }"), "", oneBot},
		{"/graphqlsha/" + old, query, `{"data":{"bots_v1":[]},"extensions":{"schemas":[]}}`},
	} {
		w := call(s, test.path, test.body)
		assert.Equal(t, http.StatusOK, w.Code, test.path)
		assert.Equal(t, test.want, w.Body.String(), test.path)
	}

	for _, test := range []struct {
		path, body, contentType string
		status                  int
	}{
		{"/graphql", `{"query":"{ nope }"}`, "application/json", 400},
		{"/graphql", "[" + query + "]", "application/json", 400},
		{"/graphql", query + strings.Repeat(" ", maxBody-len(query)+1), "text/html", 413},
		{"/graphqlsha/0000", query, "text/html", 404},
		{"/git-commit-info/0000", "", "text/html", 404},
		{"/diff/0000/" + latest, "", "text/html", 404},
		{"/diff/" + latest + "/0000", "", "text/html", 404},
		{"/nope", "", "text/html", 404},
	} {
		w := call(s, test.path, test.body)
		assert.Equal(t, test.status, w.Code, test.path)
		assert.Contains(t, w.Header().Get("Content-Type"), test.contentType, test.path)
	}
}

func TestDiff(t *testing.T) {
	s := New()
	old := load(t, s, "c1", `"/same":{"$schema":"/s","n":1.0},"/changed":{"$schema":"/s"},"/gone":{"$schema":"/s"}`,
		`"/same":{"path":"/same","content":"","sha256sum":"0","backrefs":[]}`)
	latest := load(t, s, "c2", `"/same":{"$schema":"/s","n":1},"/changed":{"$schema":"/t"}`,
		`"/same":{"path":"/same","content":"","sha256sum":"0","backrefs":[{}]},"/new":{"path":"/new","content":"x","sha256sum":"1"}`)
	assert.JSONEq(t, `{
		"datafiles": {
			"/changed": {"datafilepath": "/changed", "datafileschema": "/t",
				"old": {"$schema": "/s", "path": "/changed"}, "new": {"$schema": "/t", "path": "/changed"}},
			"/gone": {"datafilepath": "/gone", "datafileschema": "/s", "old": {"$schema": "/s", "path": "/gone"}}},
		"resources": {"/new": {"resourcepath": "/new", "new": {"path": "/new", "content": "x", "sha256sum": "1"}}}}`,
		call(s, "/diff/"+old+"/"+latest, "").Body.String())
}
