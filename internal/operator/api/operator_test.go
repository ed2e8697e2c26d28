package api

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/budget"
	"qfleet/internal/core/spec"
	"qfleet/internal/operator/fleet"
	"qfleet/internal/plan"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
)

// serve answers from a real queue that holds a dead letter for each of n namespaces.
func serve(t *testing.T, tokens Tokens, n int) *httptest.Server {
	q, _ := testsite.Queue(t)
	ctx, now := t.Context(), time.Now()
	origin := spec.Origin{Number: 1, Commit: "c0ffee", Time: now, Accepted: now}
	require.NoError(t, q.PutBundle(ctx, &messages.Bundle{Origin: origin, Stored: true, Budget: &budget.Default, RepoURL: "u", Problems: []spec.Problem{{File: "/a.yml", Error: "bad"}}}))
	require.NoError(t, q.PutShard(ctx, messages.ShardConfig{Shard: messages.Shard{Cluster: "east"}, Lease: time.Minute, HighCap: 1, LowCap: 1}))
	require.NoError(t, q.PutWorker(ctx, messages.Worker{ID: "w", Scope: "east"}))
	for i := range n {
		s := &spec.Spec{Target: spec.NamespaceTarget("east", fmt.Sprint("ns ?#", i)), Parts: []spec.Part{{Integration: "x", Since: origin}}}
		_, err := q.PutSpec(ctx, s, 0)
		require.NoError(t, err)
		step := &messages.Step{Phase: messages.Dead, Bundle: origin, Reason: "no", Entered: now, Ran: now, Notes: []string{"n"}, Planned: []plan.Summary{{Detail: "d"}}}
		step.Hold = &messages.Hold{Bundle: 1, Commit: origin.Commit, Count: 1, Critical: true, First: []string{"Namespace/a"}}
		require.NoError(t, q.PutState(ctx, &messages.State{Target: s.Target, Steps: map[string]*messages.Step{"x": step}, Recent: []messages.Performed{{}}}))
	}
	fine := func() error { return nil }
	server := httptest.NewServer(ProducerRoutes(Config{
		Tokens: tokens, Hint: func() {}, Fleet: fleet.New(q, slog.New(slog.DiscardHandler)),
		Probes: Probes{Healthy: fine, Ready: fine, Metrics: probe(fine)},
	}))
	t.Cleanup(server.Close)
	return server
}

func send(t *testing.T, method, url, token, body string) (int, []byte) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, answer
}

// forbidUnknown makes a schema refuse the fields that it does not describe.
func forbidUnknown(s *openapi3.Schema) {
	if len(s.Properties) > 0 {
		s.AdditionalProperties.Has = new(false)
	}
	for _, property := range s.Properties {
		forbidUnknown(property.Value)
	}
	if s.Items != nil {
		forbidUnknown(s.Items.Value)
	}
}

func TestEveryRouteIsAsDescribedAndClosedToTheWebhooksToken(t *testing.T) {
	description, err := openapi3.NewLoader().LoadFromData(openAPI)
	require.NoError(t, err)
	require.NoError(t, description.Validate(t.Context()))
	routes := operatorRoutes(&fleet.Fleet{})
	for path, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			server := serve(t, Tokens{Operator: "operator", Webhook: "hook"}, 2)
			url := server.URL + strings.NewReplacer("{target}", "east%2Fns%20%3F%230", "{commit}", "c0ffee").Replace(path)
			pattern := method + " " + strings.Replace(path, "{target}", "{target...}", 1)
			if routes[pattern] != nil {
				for token, want := range map[string]int{"": 401, "wrong": 401, "hook": 403} {
					code, _ := send(t, method, url, token, `{"all": true}`)
					assert.Equal(t, want, code, pattern)
				}
				delete(routes, pattern)
			}
			order := `{"all": true}`
			if path == "/v1/approve" {
				order = `{"commit": "c0ffee"}`
			}
			code, body := send(t, method, url, "operator", order)
			require.NotNil(t, operation.Responses.Status(code), "%s: %d %s", pattern, code, body)
			if content := operation.Responses.Status(code).Value.Content.Get("application/json"); content != nil {
				var value any
				require.NoError(t, json.Unmarshal(body, &value))
				forbidUnknown(content.Schema.Value)
				assert.NoError(t, content.Schema.Value.VisitJSON(value), pattern)
			}
		}
	}
	assert.Empty(t, routes, "these are not described")
}

func TestListsArePaged(t *testing.T) {
	server := serve(t, Tokens{}, largestPage+5)
	var page fleet.Page[fleet.Step]
	_, body := send(t, http.MethodGet, server.URL+"/v1/dead-letters", "", "")
	require.NoError(t, json.Unmarshal(body, &page))
	assert.Len(t, page.Items, defaultPage)
	assert.Equal(t, largestPage+5, page.Total)

	client, err := NewClient(server.URL, "")
	require.NoError(t, err)
	steps, err := client.Steps(t.Context(), fleet.StepQuery{}, 0)
	require.NoError(t, err)
	targets := map[string]bool{}
	for _, step := range steps {
		targets[step.Target] = true
	}
	assert.Len(t, steps, largestPage+5)
	assert.Len(t, targets, largestPage+5)
	target, err := client.Target(t.Context(), spec.NamespaceTarget("east", "ns ?#7"))
	require.NoError(t, err)
	assert.Equal(t, "east/ns ?#7", target.Target)
}

func TestAnUnclearOrderDoesNothing(t *testing.T) {
	server := serve(t, Tokens{}, 1)
	for _, body := range []string{"", "{}", `{"all": true, "clutser": "east"}`, `{"all": true, "dryRun": true}`} {
		code, _ := send(t, http.MethodPost, server.URL+"/v1/pause", "", body)
		assert.Equal(t, http.StatusBadRequest, code, body)
	}
	_, status := send(t, http.MethodGet, server.URL+"/v1/status", "", "")
	assert.Contains(t, string(status), `"pauses":[]`)
}

func TestWithoutATokenOnlyLoopbackNamesAreAnswered(t *testing.T) {
	for host, want := range map[string]int{"localhost:8080": 200, "127.0.0.1": 200, "[::1]:8080": 200, "rebound.example.com:8080": 403} {
		response := httptest.NewRecorder()
		Tokens{}.requireOperator(probe(func() error { return nil })).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "http://"+host+"/v1/status", nil))
		assert.Equal(t, want, response.Code, host)
	}
}
