package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/permit"
	"qfleet/internal/core/slot"

	"github.com/cenkalti/backoff/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

const (
	requestTimeout = 60 * time.Second
	// A request that takes longer than this has the cluster probed.
	suspicious = 3 * time.Second
	// Longer trouble is left to the queue, where waiting holds no slot.
	shortRetries = 3
)

// Client is a connection to one endpoint. It is safe for concurrent use.
type Client struct {
	cluster   string
	rest      *rest.RESTClient
	discovery *discovery.DiscoveryClient
	breaker   *breaker

	catalog     atomic.Pointer[catalog]
	catalogTurn chan struct{}
}

// Cluster is the cluster's name.
func (c *Client) Cluster() string { return c.cluster }

// call makes a request, with a few quick retries where they are safe.
func (c *Client) call(ctx context.Context, writes bool, request func(context.Context) error) error {
	defer slot.YieldIfSlow(ctx)()
	pause := &pauses{BackOff: backoff.NewExponentialBackOff(backoff.WithInitialInterval(50 * time.Millisecond))}
	err := backoff.Retry(func() error {
		if writes {
			if err := permit.MayWrite(ctx); err != nil {
				return backoff.Permanent(err)
			}
		}
		err := c.attempt(ctx, request)
		seconds, throttled := apierrors.SuggestsClientDelay(err)
		pause.atLeast = time.Duration(seconds) * time.Second
		// A write that got no answer may have landed: the next plan finds out.
		if err == nil || throttled || apierrors.IsTooManyRequests(err) || !writes && passing(err) {
			return err
		}
		return backoff.Permanent(err)
	}, backoff.WithContext(backoff.WithMaxRetries(pause, shortRetries), ctx))
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if code := statusCode(err); code == 0 || code == http.StatusUnauthorized || code >= 500 {
		if down := c.breaker.check(ctx); down != nil {
			return down
		}
	}
	return err
}

var errTimeout = fmt.Errorf("the API server did not answer in %s", requestTimeout)

func (c *Client) attempt(ctx context.Context, request func(context.Context) error) error {
	ctx, leave, err := c.breaker.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errTimeout)
	defer cancel()
	watch := time.AfterFunc(suspicious, func() {
		for c.breaker.check(ctx) == nil && ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(suspicious):
			}
		}
	})
	defer watch.Stop()
	if err = request(ctx); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// passing reports whether the same read may well succeed in a moment.
func passing(err error) bool {
	code := statusCode(err)
	if code != 0 {
		return code >= 500
	}
	return !errors.Is(err, errTimeout) && !fault.Is(err, fault.Unreachable)
}

// statusCode is 0 if the server did not answer.
func statusCode(err error) int {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		return int(status.Status().Code)
	}
	return 0
}

// pauses is a backoff that obeys Retry-After.
type pauses struct {
	backoff.BackOff
	atLeast time.Duration
}

func (p *pauses) NextBackOff() time.Duration {
	if p.atLeast > 30*time.Second {
		return backoff.Stop
	}
	return max(p.BackOff.NextBackOff(), p.atLeast)
}

// probe fails if the server or its etcd is down, or if it does not know our token.
func (c *Client) probe(ctx context.Context) error {
	err := c.rest.Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
	switch code := statusCode(err); {
	case err == nil:
		return c.probeStorage(ctx)
	case code == http.StatusUnauthorized:
		return errors.New("it rejects our token")
	case code >= 500:
		return fmt.Errorf("it answers %d %s", code, http.StatusText(code))
	case code != 0:
		return nil
	case ctx.Err() != nil:
		return errors.New("it does not answer")
	}
	return err
}

// probeStorage heeds only the etcd check: a server that fails another may work well.
func (c *Client) probeStorage(ctx context.Context) error {
	if checks, _ := c.rest.Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx); bytes.Contains(checks, []byte("[-]etcd")) {
		return errors.New("its etcd is not ready")
	}
	return nil
}

// quickly paces the retries after a conflict.
func quickly(ctx context.Context) backoff.BackOff {
	return backoff.WithContext(backoff.WithMaxRetries(backoff.NewExponentialBackOff(backoff.WithInitialInterval(10*time.Millisecond)), 6), ctx)
}
