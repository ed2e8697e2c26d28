// Package kube talks to Kubernetes API servers: connections, discovery, and
// reads and writes of objects of any kind.
package kube

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"qfleet/internal/core/fault"
)

// Endpoint is one API server and one credential for it.
type Endpoint struct {
	Cluster  string
	URL      string
	Token    string
	Insecure bool
	// These come from a kubeconfig. The first three are in PEM.
	CA, Certificate, Key, ServerName string
}

// Clients of rotated tokens and removed clusters are dropped after this long.
const idleLife = time.Hour

// Pool shares connections and discovery among all the work on an endpoint.
type Pool struct {
	log       *slog.Logger
	recovered chan struct{}

	mu      sync.Mutex
	clients map[Endpoint]*pooled
	back    []string
}

type pooled struct {
	client *Client
	used   time.Time
	close  context.CancelFunc
}

// NewPool returns an empty pool.
func NewPool(log *slog.Logger) *Pool {
	return &Pool{log: log, recovered: make(chan struct{}, 1), clients: map[Endpoint]*pooled{}}
}

// Client returns the endpoint's client. It does not contact the server.
func (p *Pool) Client(e Endpoint) (*Client, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if entry := p.clients[e]; entry != nil {
		entry.used = time.Now()
		return entry.client, nil
	}
	for old, entry := range p.clients {
		if time.Since(entry.used) > idleLife {
			entry.close()
			delete(p.clients, old)
		}
	}
	life, stop := context.WithCancel(context.Background())
	client, err := newClient(life, e, func() { p.noteRecovery(e.Cluster) }, p.log.With("cluster", e.Cluster))
	if err != nil {
		stop()
		return nil, fault.Permanentf("cluster %s: %w", e.Cluster, err)
	}
	p.clients[e] = &pooled{client: client, used: time.Now(), close: stop}
	return client, nil
}

func (p *Pool) noteRecovery(cluster string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.back, cluster) {
		p.back = append(p.back, cluster)
	}
	select {
	case p.recovered <- struct{}{}:
	default:
	}
}

// AwaitRecovery waits until an unreachable cluster answers again, and returns the clusters whose
// quarantines have ended since the last call. It returns none if ctx ends.
func (p *Pool) AwaitRecovery(ctx context.Context) (clusters []string) {
	select {
	case <-ctx.Done():
		return nil
	case <-p.recovered:
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	clusters, p.back = p.back, nil
	return clusters
}

// Close stops the probing of unreachable clusters.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, entry := range p.clients {
		entry.close()
	}
	clear(p.clients)
}

func newClient(life context.Context, e Endpoint, recovered func(), log *slog.Logger) (*Client, error) {
	if u, err := url.Parse(e.URL); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fmt.Errorf("serverUrl %q is not a URL like https://api.example.com:6443", e.URL)
	}
	config := &rest.Config{
		Host:            e.URL,
		BearerToken:     e.Token,
		UserAgent:       "qfleet",
		TLSClientConfig: rest.TLSClientConfig{Insecure: e.Insecure, CAData: []byte(e.CA), CertData: []byte(e.Certificate), KeyData: []byte(e.Key), ServerName: e.ServerName},
		ContentConfig:   rest.ContentConfig{NegotiatedSerializer: scheme.Codecs.WithoutConversion()},
		QPS:             -1, // The queue limits what a cluster gets, over all workers.
		// A warning can quote the object, secret values and all.
		WarningHandler: rest.NoWarnings{},
	}
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &Client{cluster: e.Cluster}
	if c.rest, err = rest.UnversionedRESTClientForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	if c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	c.breaker = newBreaker(life, e.Cluster, c.probe, recovered, log)
	c.catalogTurn = make(chan struct{}, 1)
	return c, nil
}
