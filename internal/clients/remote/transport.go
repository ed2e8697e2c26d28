// Package remote holds what the clients of outside services share: one HTTP
// transport, a cache, and errors that quote nothing that a server said.
package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"sync"

	"qfleet/internal/core/permit"
	"qfleet/internal/core/slot"
)

// Transport carries every request to an outside service. The zero value is ready to use.
//
//   - A request other than GET or HEAD is refused unless its context has a write
//     permit, or comes from Reading.
//   - A slow request gives up the worker's slot until its body is closed, so a host
//     that hangs cannot keep other targets waiting.
//   - A host gets at most requestsPerHost requests at once from one process.
type Transport struct {
	// Base makes the connections. Nil means the process's shared pool, which verifies TLS.
	Base http.RoundTripper
	// Limit is the size in bytes at which reading a body fails. Zero leaves that to the caller.
	Limit int64
}

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	retakeSlot := slot.YieldIfSlow(ctx)
	leaveHost, err := hosts.enter(ctx, request.URL.Host)
	if err != nil {
		closeBody(request)
		retakeSlot()
		return nil, err
	}
	// The host comes first: runs that have slots may be waiting for it.
	finish := sync.OnceFunc(func() {
		leaveHost()
		retakeSlot()
	})

	response, err := t.send(request)
	if err != nil {
		finish()
		return nil, err
	}
	if t.Limit > 0 {
		response.Body = http.MaxBytesReader(nil, response.Body, t.Limit)
	}
	response.Body = &responseBody{ReadCloser: response.Body, finish: finish}
	return response, nil
}

// send asks for the permit at the last moment, since a lease can be lost during any wait.
func (t Transport) send(request *http.Request) (*http.Response, error) {
	if isWrite(request) {
		if err := permit.MayWrite(request.Context()); err != nil {
			closeBody(request)
			return nil, &notPermitted{err}
		}
	}
	if t.Base == nil {
		return Pool(true).RoundTrip(request)
	}
	return t.Base.RoundTrip(request)
}

// NewPool returns a Base with the usual settings, for a client that must change some.
func NewPool() *http.Transport { return http.DefaultTransport.(*http.Transport).Clone() }

// Pool returns the shared Base that does, or does not, verify certificates.
func Pool(verifyTLS bool) http.RoundTripper {
	if verifyTLS {
		return http.DefaultTransport
	}
	return unverifiedPool()
}

var unverifiedPool = sync.OnceValue(func() http.RoundTripper {
	pool := NewPool()
	pool.TLSClientConfig = &tls.Config{InsecureSkipVerify: true}
	return pool
})

type readingKey struct{}

// Reading returns a context under which a POST needs no write permit. It is for
// requests that change nothing that qfleet manages, such as a login or a query.
func Reading(ctx context.Context) context.Context {
	return context.WithValue(ctx, readingKey{}, true)
}

func isWrite(request *http.Request) bool {
	if request.Method == http.MethodGet || request.Method == http.MethodHead {
		return false
	}
	return request.Context().Value(readingKey{}) == nil
}

// Denied returns the permit's own error if Transport refused a write, and otherwise nil.
func Denied(err error) error {
	if e, ok := errors.AsType[*notPermitted](err); ok {
		return e.error
	}
	return nil
}

type notPermitted struct{ error }

func (e *notPermitted) Unwrap() error { return e.error }

// RetryableError keeps the AWS SDK from repeating the request.
func (e *notPermitted) RetryableError() bool { return false }

// closeBody is a RoundTripper's duty, even if it sends nothing.
func closeBody(request *http.Request) {
	if request.Body != nil {
		request.Body.Close()
	}
}

// responseBody ends its request when it is closed. A host can hang after the headers too.
type responseBody struct {
	io.ReadCloser
	finish func()
}

func (b *responseBody) Close() error {
	defer b.finish()
	return b.ReadCloser.Close()
}
