package api

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/operator/fleet"
)

// flood makes the same call many times, and counts the answers by status.
func flood(routes http.Handler, method, path, token string, times int) map[int]int {
	codes := map[int]int{}
	for range times {
		request, response := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		routes.ServeHTTP(response, request)
		codes[response.Code]++
	}
	return codes
}

func floodable(trigger func()) http.Handler {
	fine := func() error { return nil }
	return ProducerRoutes(Config{
		Tokens: Tokens{Operator: "operator", Webhook: "hook"}, Hint: trigger, Fleet: &fleet.Fleet{},
		Probes: Probes{Healthy: fine, Ready: fine, Metrics: probe(fine)},
	})
}

func TestOnlyOperatorsUseUpTheOperatorsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		routes := floodable(func() {})
		const path = "/v1/steps?limit=0" // It is answered without a fleet.
		assert.Equal(t, map[int]int{401: 1500}, flood(routes, "GET", path, "wrong", 1500))
		assert.Equal(t, map[int]int{403: 1500}, flood(routes, "GET", path, "hook", 1500))
		assert.Equal(t, map[int]int{200: 100, 429: 1400}, flood(routes, "GET", "/metrics", "", 1500))
		assert.Equal(t, map[int]int{400: 1000, 429: 500}, flood(routes, "GET", path, "operator", 1500))

		for _, open := range []string{"/healthz", "/readyz", "/"} {
			assert.Equal(t, map[int]int{200: 1500}, flood(routes, "GET", open, "", 1500), open)
		}
		assert.Equal(t, map[int]int{202: 1}, flood(routes, "POST", "/v1/bundles", "operator", 1))

		<-time.After(time.Second) // on the bubble's clock
		assert.Equal(t, map[int]int{400: 500, 429: 1000}, flood(routes, "GET", path, "operator", 1500))
	})
}

func TestAHintFollowsTheLastWebhookOfAFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var triggers atomic.Int64
		routes := floodable(func() { triggers.Add(1) })
		for range 2 {
			assert.Equal(t, map[int]int{202: 1000}, flood(routes, "POST", "/v1/bundles", "hook", 1000))
			assert.EqualValues(t, 100, triggers.Swap(0))
			<-time.After(time.Minute) // on the bubble's clock
			assert.EqualValues(t, 1, triggers.Swap(0))
		}
	})
}

func TestAClientThatIsToldToSlowDownMayTryAgain(t *testing.T) {
	server := httptest.NewServer(newShare(0).limit(http.NotFoundHandler()))
	defer server.Close()
	client, err := NewClient(server.URL, "")
	require.NoError(t, err)
	_, err = client.Status(t.Context())
	assert.ErrorIs(t, err, ErrUnavailable)
	assert.ErrorContains(t, err, "/v1/status: more than 0 requests a second")
}
