// Package bundleserver is a stand-in for qontract-server in tests and
// benchmarks: its routes, answered by qfleet's own executor.
package bundleserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/executor"
)

const maxBody = 102400

// Server is an http.Handler. It holds every bundle that it was ever given.
type Server struct {
	routes *http.ServeMux

	mu      sync.RWMutex
	bundles map[string]*bundle.Bundle
	latest  *bundle.Bundle
}

// New returns a server that has no bundle yet.
func New() *Server {
	s := &Server{routes: http.NewServeMux(), bundles: map[string]*bundle.Bundle{}}
	s.routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { page(w, http.StatusNotFound) })
	s.routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	s.route(sha256, "GET /sha256")
	s.route(commit, "GET /git-commit", "GET /git-commit/{sha}")
	s.route(commitInfo, "GET /git-commit-info", "GET /git-commit-info/{sha}")
	s.route(graphql, "GET /graphql", "POST /graphql", "GET /graphqlsha/{sha}", "POST /graphqlsha/{sha}")
	s.route(s.diff, "GET /diff/{old}/{sha}")
	return s
}

// Load makes a bundle.json the latest bundle. Like a reload of qontract-server,
// it changes nothing if the bundle is broken or is one that it already holds.
func (s *Server) Load(bundleJSON []byte) (sha string, err error) {
	b, err := bundle.Parse("bundle.json", bytes.Clone(bundleJSON))
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bundles[b.SHA] == nil {
		s.bundles[b.SHA], s.latest = b, b
	}
	return b.SHA, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// find returns the bundle with that hash or, given none, the latest.
func (s *Server) find(sha string) *bundle.Bundle {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if sha == "" {
		return s.latest
	}
	return s.bundles[sha]
}

func (s *Server) route(handle func(http.ResponseWriter, *http.Request, *bundle.Bundle), patterns ...string) {
	for _, pattern := range patterns {
		s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			sha := r.PathValue("sha")
			switch b := s.find(sha); {
			case b != nil:
				handle(w, r, b)
			case sha == "":
				page(w, http.StatusServiceUnavailable)
			default:
				page(w, http.StatusNotFound)
			}
		})
	}
}

func sha256(w http.ResponseWriter, _ *http.Request, b *bundle.Bundle) { fmt.Fprint(w, b.SHA) }

func commit(w http.ResponseWriter, _ *http.Request, b *bundle.Bundle) { fmt.Fprint(w, b.Commit) }

func commitInfo(w http.ResponseWriter, _ *http.Request, b *bundle.Bundle) {
	body, err := json.Marshal(map[string]string{"commit": b.Commit, "timestamp": b.Timestamp})
	reply(w, http.StatusOK, body, err)
}

func graphql(w http.ResponseWriter, r *http.Request, b *bundle.Bundle) {
	request, err := readRequest(w, r)
	var response *executor.Response
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		page(w, http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		response = &executor.Response{Errors: gqlerror.List{gqlerror.Errorf("the body is not one GraphQL request in JSON")}}
	} else if response, err = executor.Execute(r.Context(), b, request, executor.Options{}); err != nil {
		page(w, http.StatusServiceUnavailable)
		return
	}
	body, err := response.MarshalJSON()
	reply(w, response.Status(), body, err)
}

func readRequest(w http.ResponseWriter, r *http.Request) (executor.Request, error) {
	if r.Method != http.MethodPost {
		q := r.URL.Query()
		return executor.Request{Query: q.Get("query"), OperationName: q.Get("operationName"), Variables: []byte(q.Get("variables"))}, nil
	}
	var request executor.Request
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	return request, err
}

func reply(w http.ResponseWriter, status int, body []byte, err error) {
	if err != nil {
		page(w, http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // it fails only if the client has gone
}

// page answers in HTML, as qontract-server does outside GraphQL.
func page(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprintf(w, "<!DOCTYPE html>\n<title>%d</title>\n<p>%s</p>\n", status, http.StatusText(status))
}
