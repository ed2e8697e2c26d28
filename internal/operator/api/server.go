// Package api serves qfleet's HTTP routes.
package api

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"qfleet/internal/operator/fleet"
	"qfleet/internal/operator/web"
)

//go:embed openapi.yaml
var openAPI []byte

// This leaves room for the cookies of a proxy that signs people in.
const largestHeader = 64 << 10

// Probes says how a process is doing. A nil error is good.
type Probes struct {
	// Healthy fails only if a restart would help.
	Healthy func() error
	Ready   func() error
	Metrics http.Handler
}

// Config configures the routes of a producer.
type Config struct {
	Probes
	Tokens Tokens
	// Hint is called for each webhook, and must not block.
	Hint  func()
	Fleet *fleet.Fleet
}

// Listener is an open port that does not answer yet.
type Listener struct{ net.Listener }

// Listen opens the port.
func Listen(address string) (*Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	return &Listener{listener}, nil
}

// IsLoopback reports whether only this machine can reach an address of the form HOST:PORT.
func IsLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// WorkerRoutes serves only what a monitor needs.
func WorkerRoutes(probes Probes) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", probe(probes.Healthy))
	mux.Handle("GET /metrics", newShare(metricsRate).limit(probes.Metrics))
	mux.HandleFunc("GET /readyz", probe(probes.Ready))
	return mux
}

// ProducerRoutes adds the webhook, the operator API and its page.
func ProducerRoutes(cfg Config) *http.ServeMux {
	mux := WorkerRoutes(cfg.Probes)
	mux.Handle("POST /v1/bundles", webhook(cfg.Tokens, newShare(triggerRate).merge(cfg.Hint)))
	mux.HandleFunc("GET /v1/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(openAPI) // The client has gone.
	})
	web.Register(mux)
	operators := newShare(operatorRate)
	for pattern, handler := range operatorRoutes(cfg.Fleet) {
		mux.Handle(pattern, cfg.Tokens.requireOperator(operators.limit(handler)))
	}
	return mux
}

// Serve answers until ctx ends.
func (l *Listener) Serve(ctx context.Context, routes http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler:           http.NewCrossOriginProtection().Handler(routes),
		ReadHeaderTimeout: 10 * time.Second,
		MaxHeaderBytes:    largestHeader,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	stopped := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(stopped)
		grace, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close() // The process is ending.
		}
	})
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		cancel()
		return err
	}
	<-stopped
	return nil
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

// Failure is the body of every error.
type Failure struct {
	Error string `json:"error"`
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client has gone.
}

func refuse(w http.ResponseWriter, status int, format string, args ...any) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	reply(w, status, Failure{Error: fmt.Sprintf(format, args...)})
}
