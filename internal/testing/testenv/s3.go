package testenv

import (
	"encoding/xml"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// S3Server is moto behind a proxy that records requests, and can fail them.
type S3Server struct {
	// Env holds the NAME=value pairs that point a client at the proxy.
	Env []string

	moto     string
	mu       sync.Mutex
	requests []S3Request
	hook     func(http.ResponseWriter, *http.Request) bool
}

// S3Request is one request that reached an S3Server's proxy.
type S3Request struct{ Method, Path, KeyID, Region string }

// S3 starts an S3Server that has the buckets.
func S3(t testing.TB, buckets ...string) *S3Server {
	t.Helper()
	s := &S3Server{moto: Moto(t)}
	target, err := url.Parse(s.moto)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		scope := strings.Split(credential+"//", "/") // KEY/DATE/REGION/...
		s.mu.Lock()
		s.requests = append(s.requests, S3Request{Method: r.Method, Path: r.URL.Path, KeyID: scope[0], Region: scope[2]})
		hook := s.hook
		s.mu.Unlock()
		if hook == nil || !hook(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	s.Env = []string{
		"AWS_ENDPOINT_URL=" + proxy.URL, "AWS_ENDPOINT_URL_S3=" + proxy.URL, "AWS_EC2_METADATA_DISABLED=true", "AWS_MAX_ATTEMPTS=1",
		"AWS_PROFILE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
	for _, bucket := range buckets {
		s.Put(t, bucket, "")
	}
	return s
}

// Setenv points the test's own process at the proxy.
func (s *S3Server) Setenv(t testing.TB) {
	for _, pair := range s.Env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// Intercept is as KubeProxy's.
func (s *S3Server) Intercept(hook func(w http.ResponseWriter, r *http.Request) (handled bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// Requests returns the requests so far that have a method. Get and Put make none.
func (s *S3Server) Requests(method string) []S3Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r S3Request) bool { return r.Method != method })
}

// Put stores the object BUCKET/KEY.
func (s *S3Server) Put(t testing.TB, path, body string) {
	t.Helper()
	status, text := s.send(t, http.MethodPut, path, body)
	require.Equal(t, http.StatusOK, status, text)
}

// Get returns the object BUCKET/KEY, or "" if there is none.
func (s *S3Server) Get(t testing.TB, path string) string {
	t.Helper()
	status, text := s.send(t, http.MethodGet, path, "")
	if status == http.StatusNotFound {
		return ""
	}
	require.Equal(t, http.StatusOK, status, text)
	return text
}

// Keys lists a bucket of at most a thousand objects.
func (s *S3Server) Keys(t testing.TB, bucket string) []string {
	t.Helper()
	var listing struct {
		Keys []string `xml:"Contents>Key"`
	}
	require.NoError(t, xml.Unmarshal([]byte(s.Get(t, bucket)), &listing))
	return listing.Keys
}

func (s *S3Server) send(t testing.TB, method, path, body string) (int, string) {
	request, err := http.NewRequestWithContext(t.Context(), method, s.moto+(&url.URL{Path: "/" + path}).EscapedPath(), strings.NewReader(body))
	require.NoError(t, err)
	// Moto checks no signature, but wants one.
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20240101/us-east-1/s3/aws4_request, SignedHeaders=host, Signature=0")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}
