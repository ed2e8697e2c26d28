package testenv

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// KubeProxy stands in front of a cluster, so that one test can count, fail and
// hold its own requests while other tests use the same cluster.
type KubeProxy struct {
	URL    string
	CAFile string // the same as the cluster's

	forward *httputil.ReverseProxy

	mu       sync.Mutex
	requests []ProxyRequest
	hook     func(http.ResponseWriter, *http.Request) bool
}

// ProxyRequest is one request that reached a KubeProxy.
type ProxyRequest struct {
	Method string
	Path   string
	Query  url.Values
}

// Proxy starts a TLS reverse proxy to a cluster, for the length of the test.
// Credentials pass through it as they are.
func Proxy(t testing.TB, k *Kube) *KubeProxy {
	t.Helper()
	target, err := url.Parse(k.URL)
	require.NoError(t, err)
	quiet := log.New(io.Discard, "", 0) // Tests cut connections on purpose.
	p := &KubeProxy{CAFile: k.CAFile, forward: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: k.cluster.Client().Transport,
		ErrorLog:  quiet,
	}}

	ctx, release := context.WithCancel(context.Background())
	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{k.cluster.Certificate()}}
	server.EnableHTTP2 = true
	server.TLS.NextProtos = []string{"h2", "http/1.1"}
	server.Config.ErrorLog = quiet
	server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	server.StartTLS()
	t.Cleanup(func() {
		release()
		// Not server.Close, which would wait for a hook that never returns.
		server.Config.Close()
	})
	p.URL = server.URL
	return p
}

// Intercept sets the hook that sees each request first; nil removes it. A
// request is forwarded unless the hook returns true. The hook runs concurrently
// and may block: the request's context ends, at the latest, with the test.
func (p *KubeProxy) Intercept(hook func(w http.ResponseWriter, r *http.Request) (handled bool)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hook = hook
}

// Forward sends a request on to the cluster. A hook calls it to act after the
// cluster has, for example to lose the answer.
func (p *KubeProxy) Forward(w http.ResponseWriter, r *http.Request) { p.forward.ServeHTTP(w, r) }

// Requests returns all requests so far in order of arrival, also those that the
// hook has answered or is holding.
func (p *KubeProxy) Requests() []ProxyRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Writes returns those of the Requests that try to change something. Dry runs
// are left out.
func (p *KubeProxy) Writes() []ProxyRequest {
	mutating := []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	return slices.DeleteFunc(p.Requests(), func(r ProxyRequest) bool {
		return r.Query.Has("dryRun") || !slices.Contains(mutating, r.Method)
	})
}

func (p *KubeProxy) serve(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.requests = append(p.requests, ProxyRequest{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query()})
	hook := p.hook
	p.mu.Unlock()

	if hook == nil || !hook(w, r) {
		p.Forward(w, r)
	}
}
