package testenv_test

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/testenv"
)

const configMaps = "/api/v1/namespaces/default/configmaps"

func TestMain(m *testing.M) { testenv.Main(m) }

func TestObjectsRoundTrip(t *testing.T) {
	k := testenv.SharedCluster(t, 0)
	require.Same(t, k, testenv.SharedCluster(t, 0))
	k.InstallCRD(t, "example.com", "Widget", "widgets", true)
	k.InstallCRD(t, "example.com", "Widget", "widgets", true)

	const widgets = "/apis/example.com/v1/namespaces/default/widgets"
	k.Create(t, widgets, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, size: 1}")
	k.Patch(t, widgets+"/one", `{"size": 2}`)
	assert.Equal(t, json.Number("2"), k.Get(t, widgets+"/one")["size"])
	k.Delete(t, widgets+"/one")
	assert.Nil(t, k.Get(t, widgets+"/one"))
}

func TestAuditLogHasEveryAnsweredRequest(t *testing.T) {
	k := testenv.Cluster(t)
	bot := newCaller(t, k.URL, k.CAFile, testenv.BotToken)
	for i := range 20 {
		name := fmt.Sprint("map-", i)
		bot.call(http.MethodPost, configMaps, configMap(name))
		writes := k.Writes(t, "bot")
		require.Len(t, writes, i+1)
		require.Equal(t, testenv.Request{
			Verb: "create", URI: configMaps, Resource: "configmaps", Namespace: "default", Name: name, Code: 201,
		}, writes[i])
	}

	bot.call(http.MethodPost, configMaps+"?dryRun=All", configMap("dry"))
	bot.call(http.MethodGet, configMaps+"?watch=true", "")
	assert.Len(t, k.Requests(t, "bot"), 22)
	assert.Len(t, k.Writes(t, "bot"), 20)

	newCaller(t, k.URL, k.CAFile, testenv.LimitedToken).call(http.MethodGet, configMaps, "")
	limited := k.Requests(t, "limited")
	require.Len(t, limited, 1)
	assert.Equal(t, http.StatusForbidden, limited[0].Code)
	assert.Empty(t, k.Requests(t, "admin"))
}

func TestProxyCountsFailsAndHolds(t *testing.T) {
	k := testenv.SharedCluster(t, 0)
	p := testenv.Proxy(t, k)
	bot := newCaller(t, p.URL, p.CAFile, testenv.BotToken)
	name := strings.ToLower(rand.Text())

	p.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	assert.Equal(t, http.StatusServiceUnavailable, bot.call(http.MethodPost, configMaps, configMap(name)))

	release, code := make(chan struct{}), make(chan int)
	p.Intercept(func(http.ResponseWriter, *http.Request) bool {
		<-release
		return false
	})
	go func() { code <- bot.call(http.MethodPost, configMaps, configMap(name)) }()
	testenv.Eventually(t, "the held request", func() bool { return len(p.Writes()) == 2 })
	assert.Nil(t, k.Get(t, configMaps+"/"+name))
	close(release)
	assert.Equal(t, http.StatusCreated, <-code)

	p.Intercept(nil)
	assert.Equal(t, http.StatusOK, bot.call(http.MethodGet, configMaps+"/"+name, ""))
	assert.Len(t, p.Requests(), 3)
	assert.Len(t, p.Writes(), 2)
}

func TestMotoKeepsBuckets(t *testing.T) {
	s3 := caller{t: t, client: http.DefaultClient, url: testenv.Moto(t)}
	assert.Equal(t, http.StatusNotFound, s3.call(http.MethodHead, "/bundles", ""))
	assert.Equal(t, http.StatusOK, s3.call(http.MethodPut, "/bundles", ""))
	assert.Equal(t, http.StatusOK, s3.call(http.MethodHead, "/bundles", ""))
}

func TestWhatIsMissingSkipsOrFails(t *testing.T) {
	t.Setenv("QFLEET_TEST_UPSTREAM", filepath.Join(t.TempDir(), "absent"))
	program := func(t testing.TB) { testenv.Program(t, "no-such-program") }
	upstream := func(t testing.TB) { testenv.Upstream(t, "schema.graphql") }

	t.Setenv("CI", "")
	assert.Regexp(t, "^skip: .*no-such-program", outcomeOf(t, program))
	t.Setenv("CI", "true")
	assert.Regexp(t, "^fail: .*no-such-program", outcomeOf(t, program))
	assert.Regexp(t, "^skip: .*reference data", outcomeOf(t, upstream))
}

// recorder notes how a test would have ended.
type recorder struct {
	testing.TB
	outcome string
}

func (r *recorder) Skipf(format string, args ...any)  { r.end("skip: " + fmt.Sprintf(format, args...)) }
func (r *recorder) Fatalf(format string, args ...any) { r.end("fail: " + fmt.Sprintf(format, args...)) }

func (r *recorder) end(outcome string) {
	r.outcome = outcome
	runtime.Goexit()
}

func outcomeOf(t *testing.T, test func(testing.TB)) string {
	r, done := &recorder{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(r)
	}()
	<-done
	return r.outcome
}

type caller struct {
	t          *testing.T
	client     *http.Client
	url, token string
}

func newCaller(t *testing.T, url, caFile, token string) caller {
	ca, err := os.ReadFile(caFile)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(ca))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return caller{t: t, client: client, url: url, token: token}
}

// call returns the status code. It may run on any goroutine.
func (c caller) call(method, path, body string) int {
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	if !assert.NoError(c.t, err) {
		return 0
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.client.Do(req)
	if !assert.NoError(c.t, err) {
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func configMap(name string) string { return fmt.Sprintf(`{"metadata": {"name": %q}}`, name) }
