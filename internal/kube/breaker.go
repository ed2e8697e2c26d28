package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"qfleet/internal/core/fault"
)

const probeTimeout = 10 * time.Second

// breaker marks an endpoint unreachable. No single failure trips it, as that may be
// the fault of one webhook or one aggregated API: only a failed probe does.
// While it is tripped requests fail at once, and it probes until one succeeds.
type breaker struct {
	life    context.Context
	cluster string
	probe   func(context.Context) error
	// recovered is called when the endpoint answers again.
	recovered func()
	log       *slog.Logger

	mu sync.Mutex
	// healthy is cancelled, with the reason, when the breaker trips.
	healthy context.Context
	trip    context.CancelCauseFunc
	// probing is closed when the probe under way has ended; nil if there is none.
	probing chan struct{}
}

func newBreaker(life context.Context, cluster string, probe func(context.Context) error, recovered func(), log *slog.Logger) *breaker {
	b := &breaker{life: life, cluster: cluster, probe: probe, recovered: recovered, log: log}
	b.reset()
	return b
}

func (b *breaker) reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.healthy, b.trip = context.WithCancelCause(context.Background())
}

// enter returns a context for one request, which ends if the breaker trips.
func (b *breaker) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	b.mu.Lock()
	healthy := b.healthy
	b.mu.Unlock()
	if healthy.Err() != nil {
		return nil, nil, context.Cause(healthy)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(healthy, func() { cancel(context.Cause(healthy)) })
	return ctx, func() { stop(); cancel(nil) }, nil
}

// check probes the endpoint, and returns why it is unreachable if it is.
func (b *breaker) check(ctx context.Context) error {
	b.mu.Lock()
	healthy := b.healthy
	if healthy.Err() == nil && b.probing == nil {
		b.probing = make(chan struct{})
		go b.examine(b.probing)
	}
	probing := b.probing
	b.mu.Unlock()
	select {
	case <-probing:
	case <-healthy.Done():
	case <-ctx.Done():
	}
	return context.Cause(healthy)
}

func (b *breaker) examine(done chan struct{}) {
	err := b.probeOnce()
	b.mu.Lock()
	if err != nil {
		b.trip(fault.ClusterUnreachable(b.cluster, explain(err)))
	}
	b.probing = nil
	b.mu.Unlock()
	close(done)
	if err == nil || b.life.Err() != nil {
		return
	}
	b.log.Warn("cluster quarantined", "reason", explain(err))
	pauses := backoff.NewExponentialBackOff(backoff.WithMaxInterval(5*time.Second), backoff.WithMaxElapsedTime(0))
	if backoff.Retry(b.probeOnce, backoff.WithContext(pauses, b.life)) == nil {
		b.reset()
		b.log.Info("cluster is back")
		b.recovered()
	}
}

func (b *breaker) probeOnce() error {
	ctx, cancel := context.WithTimeout(b.life, probeTimeout)
	defer cancel()
	return b.probe(ctx)
}

func explain(err error) string {
	var request *url.Error
	if errors.As(err, &request) {
		err = request.Err
	}
	var certificate *tls.CertificateVerificationError
	if errors.As(err, &certificate) {
		return err.Error() + " (name its CA in SSL_CERT_FILE, or set insecureSkipTLSVerify)"
	}
	return err.Error()
}
