package secrets

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/hashicorp/vault/api"

	"qfleet/internal/clients/remote"
	"qfleet/internal/compat/py"
)

const (
	requestTimeout = 15 * time.Second
	// Vault takes no larger request.
	largestReply = 32 << 20
)

// reply is an answer of Vault's. The client's own decoding would lose the order
// of keys, and its errors quote the body.
type reply struct {
	status int
	// body is nil unless it is JSON.
	body any
}

func readReply(response *api.Response, err error) (reply, error) {
	if response == nil {
		return reply{}, fmt.Errorf("asking Vault: %w", remote.Brief(err))
	}
	defer response.Body.Close()
	text, err := remote.ReadAll(response.Body, largestReply)
	if err != nil {
		return reply{}, fmt.Errorf("reading Vault's answer: %w", err)
	}
	r := reply{status: response.StatusCode}
	if body, err := py.ParseJSON(text); err == nil {
		r.body = body
	}
	return r, nil
}

// absent tells Vault's own 404 from that of something in front of it.
func (r reply) absent() bool {
	_, listed := py.At(r.body, "errors").([]any)
	return r.status == http.StatusNotFound && listed
}

// tokenDead tells a revoked or expired token from a lack of rights, where Vault
// is new enough to say.
func (r reply) tokenDead() bool {
	return strings.Contains(py.Str(py.At(r.body, "errors")), "invalid token")
}

func (r reply) unexpected() error {
	if r.status < http.StatusMultipleChoices {
		return fmt.Errorf("asking Vault: %w", remote.ErrNonsense)
	}
	return fmt.Errorf("Vault answers %s", remote.Status(r.status)) //nolint:staticcheck,revive // It is a name.
}

// retry repeats an attempt twice at most, while its trouble may pass in a
// moment. Longer trouble is left to the queue.
func retry(ctx context.Context, attempt func() (status int, err error)) error {
	pauses := backoff.WithMaxRetries(backoff.NewExponentialBackOff(backoff.WithInitialInterval(100*time.Millisecond)), 2)
	return backoff.Retry(func() error {
		status, err := attempt()
		switch {
		// 412 comes from a replica that lags.
		case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusPreconditionFailed:
			return reply{status: status}.unexpected()
		case err != nil && status != 0, errors.Is(err, remote.ErrTimeout):
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(pauses, ctx))
}
