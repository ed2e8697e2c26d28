package source

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/bundleserver"
)

const token = "Basic czNjcmV0"

func loadedServer(t *testing.T) http.Handler {
	handler := bundleserver.New()
	_, err := handler.Load(encodeBot(t, "one"))
	require.NoError(t, err)
	return handler
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// faulty starts a server that answers the first requests below prefix with fault.
func faulty(t *testing.T, prefix string, times int32, fault http.HandlerFunc) (*server, *atomic.Int32) {
	handler := loadedServer(t)
	var calls atomic.Int32
	s, _, err := newServer(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, prefix) && calls.Add(1) <= times {
			fault(w, r)
		} else {
			handler.ServeHTTP(w, r)
		}
	}), token)
	require.NoError(t, err)
	s.pause = time.Microsecond
	return s, &calls
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func cutOff(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "100")
	fmt.Fprint(w, `{"data":{"bots_v1":[]}}`)
}

func fetchBots(t *testing.T, s *server) (bots, error) {
	snapshot, err := s.latest(t.Context(), nil)
	if err != nil {
		return bots{}, err
	}
	return generated(t, snapshot, "name")
}

func TestPassingFaultsAreRetried(t *testing.T) {
	for _, test := range []struct {
		prefix string
		fault  http.HandlerFunc
		want   string
	}{
		{"/sha256", answer(503, token), "503 Service Unavailable"},
		{"/git-commit-info/", answer(404, token), "does not hold this bundle"},
		{"/graphqlsha/", answer(404, token), "does not hold this bundle"},
		{"/graphqlsha/", answer(429, token), "429 Too Many Requests"},
		{"/graphqlsha/", answer(200, `{"data":{"bots_v1":[`), "cut short"},
		{"/graphqlsha/", answer(200, ""), "cut short"},
		{"/graphqlsha/", cutOff, "cut short"},
		{"/graphqlsha/", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "EOF"},
	} {
		s, _ := faulty(t, test.prefix, retries, test.fault)
		data, err := fetchBots(t, s)
		require.NoError(t, err, test.want)
		assert.Len(t, data.Bots, 1)

		s, calls := faulty(t, test.prefix, 100, test.fault)
		_, err = fetchBots(t, s)
		require.ErrorContains(t, err, test.want)
		require.ErrorContains(t, err, s.base+test.prefix)
		assert.NotContains(t, err.Error(), token)
		assert.EqualValues(t, retries+1, calls.Load(), test.want)
	}
}

func TestLastingFaultsAreNot(t *testing.T) {
	for _, test := range []struct {
		prefix     string
		status     int
		body, want string
	}{
		{"/sha256", 401, token, "401 Unauthorized; check the token"},
		{"/sha256", 404, "", "404 Not Found"},
		{"/sha256", 200, "<html>" + token, "not a hash"},
		{"/sha256", 200, "", "not a hash"},
		{"/git-commit-info/", 200, "<html>" + token, "not the JSON"},
		{"/git-commit-info/", 200, `{"timestamp":"soon"}`, "not in Unix seconds"},
		{"/graphqlsha/", 403, token, "403 Forbidden; check the token"},
		{"/graphqlsha/", 413, "", "102,400 bytes"},
		{"/graphqlsha/", 400, "<html>" + token, "400 Bad Request"},
		{"/graphqlsha/", 400, `{"data":{"bots_v1":[]}}`, "400 Bad Request"},
		{"/graphqlsha/", 200, "<html>" + token, "not the JSON"},
		{"/graphqlsha/", 200, `{}`, "neither data nor errors"},
		{"/graphqlsha/", 200, `{"errors":[null]}`, "neither data nor errors"},
		{"/graphqlsha/", 200, `{"data":null,"errors":[]}`, "neither data nor errors"},
		{"/graphqlsha/", 200, `{"data":{}}`, "neither data nor errors"},
		{"/graphqlsha/", 200, `{"data":{"bots_v1":null}}`, "neither data nor errors"},
	} {
		s, calls := faulty(t, test.prefix, 1, answer(test.status, test.body))
		_, err := fetchBots(t, s)
		require.ErrorContains(t, err, test.want, test)
		assert.NotContains(t, err.Error(), token)
		assert.EqualValues(t, 1, calls.Load(), test)
	}
}

func TestRetryLeavesALaggingReplica(t *testing.T) {
	handler := loadedServer(t)
	var lagging atomic.Value // the connection that a load balancer gave to the lagging replica
	source := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		lagging.CompareAndSwap(nil, r.RemoteAddr)
		if r.URL.Path != "/sha256" && lagging.Load() == r.RemoteAddr {
			http.NotFound(w, r)
		} else {
			handler.ServeHTTP(w, r)
		}
	}), Options{})
	assert.Equal(t, "commit-one", latest(t, source).Commit)
}

func TestSilentServer(t *testing.T) {
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	s, _ := faulty(t, "/sha256", 100, hang)
	s.infoTimeout = 10 * time.Millisecond
	_, err := s.latest(t.Context(), nil)
	require.ErrorContains(t, err, "no answer within 10ms")

	ctx, cancel := context.WithCancel(t.Context())
	s, _ = faulty(t, "/sha256", 100, func(w http.ResponseWriter, r *http.Request) { cancel(); hang(w, r) })
	_, err = s.latest(ctx, nil)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestCredentials(t *testing.T) {
	handler := loadedServer(t)
	var sent atomic.Value
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		sent.Store(r.Header.Get("Authorization"))
		handler.ServeHTTP(w, r)
	})
	withPassword := strings.Replace(address, "//", "//user:s3cret@", 1) + "/graphql?key=s3cret"
	for given, want := range map[string]string{token: token, "": "Basic dXNlcjpzM2NyZXQ="} {
		source := open(t, withPassword, Options{Token: given})
		assert.Equal(t, address+"/graphql", source.String())
		_, err := generated(t, latest(t, source), "name")
		require.NoError(t, err)
		assert.Equal(t, want, sent.Load())
	}

	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, address+r.URL.Path, http.StatusTemporaryRedirect)
	})
	_, err := generated(t, latest(t, open(t, elsewhere, Options{Token: token})), "name")
	require.NoError(t, err)
	assert.Empty(t, sent.Load(), "another port is another server")
}
