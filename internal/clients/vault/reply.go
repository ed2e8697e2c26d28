package vault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/hashicorp/vault/api"

	"qfleet/internal/clients/remote"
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
	// body may be anything, such as the page of a gateway.
	body json.RawMessage
}

type object = map[string]json.RawMessage

// at returns the JSON below a path of keys. It is nil for null, and if there is none.
func (r reply) at(path ...string) json.RawMessage {
	value := r.body
	for _, key := range path {
		var fields object
		if json.Unmarshal(value, &fields) != nil {
			return nil
		}
		value = fields[key]
	}
	if string(value) == "null" {
		return nil
	}
	return value
}

func (r reply) has(path ...string) bool { return r.at(path...) != nil }

// field decodes the JSON below a path of keys, and reports whether it is a T.
func field[T any](r reply, path ...string) (value T, ok bool) {
	err := json.Unmarshal(r.at(path...), &value)
	return value, err == nil
}

func readReply(response *api.Response, err error) (reply, error) {
	if denied := remote.Denied(err); denied != nil {
		return reply{}, denied
	}
	if response == nil {
		return reply{}, fmt.Errorf("asking Vault: %w", remote.Brief(err))
	}
	defer response.Body.Close()
	text, err := remote.ReadAll(response.Body, largestReply)
	if err != nil {
		return reply{}, fmt.Errorf("reading Vault's answer: %w", err)
	}
	return reply{status: response.StatusCode, body: text}, nil
}

// absent tells Vault's own 404 from that of something in front of it.
func (r reply) absent() bool {
	_, listed := field[[]any](r, "errors")
	return r.status == http.StatusNotFound && listed
}

// tokenDead tells a revoked or expired token from a lack of rights, where Vault
// is new enough to say. It has no code for that, only these words.
func (r reply) tokenDead() bool {
	return strings.Contains(string(r.at("errors")), "invalid token")
}

// confirmsWrite knows the answers of KV v1 and of KV v2.
func (r reply) confirmsWrite() bool {
	if r.status == http.StatusNoContent {
		return true
	}
	return r.status == http.StatusOK && r.has("data", "version")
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
