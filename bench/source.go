package main

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"qfleet/internal/testing/bundleserver"
)

// The kinds of source.
const (
	fromFile   = "file"
	fromServer = "server"
)

// source is where a producer gets its bundles.
type source interface {
	location() string
	publish(c commit) error
	// busy is how long the source itself has worked so far.
	busy() time.Duration
}

// fileSource is the path of a bundle.json.
type fileSource string

func (f fileSource) location() string    { return string(f) }
func (f fileSource) busy() time.Duration { return 0 }

func (f fileSource) publish(c commit) error {
	next := string(f) + ".next"
	if err := os.WriteFile(next, c.text, 0o600); err != nil {
		return err
	}
	return os.Rename(next, string(f))
}

// readAndScan is the median time to read the file and check that it is JSON.
func (f fileSource) readAndScan() (time.Duration, error) {
	var times samples
	for range 5 {
		start := time.Now()
		text, err := os.ReadFile(string(f))
		if err != nil {
			return 0, err
		}
		if !json.Valid(text) {
			return 0, errors.New("the bundle is not JSON")
		}
		times = append(times, time.Since(start))
	}
	return times.median(), nil
}

// serverSource stands in for a qontract-server.
type serverSource struct {
	*httptest.Server
	routes atomic.Pointer[bundleserver.Server]
	latest []byte

	mu       sync.Mutex // covers the rest
	requests int        // in flight
	since    time.Time  // when requests last changed
	worked   time.Duration
}

func startServerSource() *serverSource {
	s := &serverSource{}
	s.routes.Store(bundleserver.New())
	s.Server = httptest.NewServer(s)
	return s
}

func (s *serverSource) location() string { return s.URL }

// publish starts afresh with the last two bundles, which is all that a diff
// needs: a bundleserver never lets go of one.
func (s *serverSource) publish(c commit) error {
	routes := bundleserver.New()
	if s.latest != nil {
		if _, err := routes.Load(s.latest); err != nil {
			return err
		}
	}
	if _, err := routes.Load(c.text); err != nil {
		return err
	}
	s.latest = c.text
	s.routes.Store(routes)
	return nil
}

// ServeHTTP buffers the answer, so that a slow reader is not booked as the server's time.
func (s *serverSource) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := httptest.NewRecorder()
	s.account(+1)
	s.routes.Load().ServeHTTP(answer, r)
	s.account(-1)
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // It fails only if the client has gone.
}

func (s *serverSource) busy() time.Duration { return s.account(0) }

// account counts the time in which requests overlap once.
func (s *serverSource) account(change int) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if s.requests > 0 {
		s.worked += now.Sub(s.since)
	}
	s.requests, s.since = s.requests+change, now
	return s.worked
}
