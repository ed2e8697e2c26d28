// Package standin has servers for the services that tests cannot run. Each keeps
// state, and follows the service's published API as far as qfleet uses it.
package standin

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"
)

// Server is what the stand-ins have in common. Its lock is held around each handler.
type Server struct {
	URL string

	mu       sync.Mutex
	requests []Request
	hook     func(http.ResponseWriter, *http.Request) bool
}

// Request is one that has arrived.
type Request struct {
	Method, Path string
	Query        url.Values
	Body         string
}

func (s *Server) start(t testing.TB, handler http.Handler) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.mu.Lock()
		s.requests = append(s.requests, Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Body: string(body)})
		hook := s.hook
		s.mu.Unlock()
		if hook == nil || !hook(w, r) {
			defer s.lock()()
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// Intercept sets the hook that sees each request first, and may answer it. Nil removes it.
func (s *Server) Intercept(hook func(w http.ResponseWriter, r *http.Request) (handled bool)) {
	defer s.lock()()
	s.hook = hook
}

// Requests returns all requests so far.
func (s *Server) Requests() []Request {
	defer s.lock()()
	return slices.Clone(s.requests)
}

// Writes returns the requests that try to change something.
func (s *Server) Writes() []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool { return r.Method == http.MethodGet || r.Path == TokenPath })
}

// Object is a JSON object.
type Object = map[string]any

// Reply answers with JSON.
func Reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client has gone.
}

// pageOf returns a page of items. Pages count from 1.
func pageOf[T any](items []T, page, size int) []T {
	return items[min(len(items), (page-1)*size):min(len(items), page*size)]
}
