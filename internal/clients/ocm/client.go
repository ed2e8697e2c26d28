package ocm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"qfleet/internal/base/words"
	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
)

const (
	pageSize     = 100
	mostPages    = 1000
	largestReply = 32 << 20
	// Longer trouble is left to the queue.
	shortRetries = 3
	longestPause = 10 * time.Second
	// The term of a token that names none. A 401 ends it sooner.
	defaultTerm = 10 * time.Minute
)

// A redirect would turn a write into a read, and take the secret elsewhere.
var web = &http.Client{Transport: remote.Transport{}, Timeout: time.Minute, CheckRedirect: remote.FollowNoRedirect}

type client struct {
	clients *Clients
	identity
}

// refusal is an answer that says no.
type refusal struct {
	by         string
	status     int
	says       string
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(r.by+" answers "+remote.Status(r.status)+": "+r.says, ": ")
}

func refusalOf(by string, response *http.Response, says ...string) *refusal {
	r := &refusal{by: by, status: response.StatusCode, says: strings.Trim(strings.Join(says, ": "), ": ")}
	if text := response.Header.Get("Retry-After"); text != "" {
		if seconds, err := strconv.Atoi(text); err == nil {
			r.retryAfter = time.Duration(seconds) * time.Second
		} else if at, err := http.ParseTime(text); err == nil {
			r.retryAfter = time.Until(at)
		}
	}
	return r
}

// statusOf is 0 if OCM's API did not answer.
func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok && r.by == "OCM" {
		return r.status
	}
	return 0
}

// mayRepeat reports whether a request that failed may succeed in a moment, and is safe
// to send again. A write is so only if it was turned away unread: after any other
// failure it may have landed.
func mayRepeat(err error, writes bool) bool {
	r, refused := errors.AsType[*refusal](err)
	switch {
	case refused && r.status == http.StatusTooManyRequests:
		return true
	case writes:
		return false
	case refused:
		return r.status >= http.StatusInternalServerError
	}
	return !errors.Is(err, remote.ErrTimeout)
}

// retryAfter is zero unless OCM has said when to come back.
func retryAfter(err error) time.Duration {
	if r, ok := errors.AsType[*refusal](err); ok {
		return max(0, r.retryAfter)
	}
	return 0
}

// retry repeats an attempt a few times. A longer Retry-After becomes a wait in the queue.
func retry(ctx context.Context, writes bool, attempt func() error) error {
	pauses := backoff.WithMaxRetries(backoff.NewExponentialBackOff(backoff.WithInitialInterval(100*time.Millisecond)), shortRetries)
	for {
		err := attempt()
		if err == nil || !mayRepeat(err, writes) {
			return err
		}
		pause := pauses.NextBackOff()
		demanded := retryAfter(err)
		givingUp := pause == backoff.Stop || demanded > longestPause
		if givingUp && demanded > 0 {
			return fault.WaitUntilf(time.Now().Add(min(demanded, time.Hour)), "%w", err)
		}
		if givingUp {
			return err
		}
		if err := remote.Sleep(ctx, max(pause, demanded)); err != nil {
			return err
		}
	}
}

func (c *client) newToken(ctx context.Context) (token string, keep time.Duration, err error) {
	config := clientcredentials.Config{ClientID: c.clientID, ClientSecret: c.secret, TokenURL: c.tokenURL, AuthStyle: oauth2.AuthStyleInParams}
	err = retry(ctx, false, func() error {
		issued, err := config.Token(context.WithValue(remote.Reading(ctx), oauth2.HTTPClient, web))
		// The library's text quotes the whole body, which may quote the secret.
		if e, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
			return refusalOf("the token URL", e.Response, e.ErrorCode)
		}
		if err != nil {
			return remote.Brief(err)
		}
		token, keep = issued.AccessToken, defaultTerm
		if !issued.Expiry.IsZero() {
			keep = time.Until(issued.Expiry) * 4 / 5
		}
		return nil
	})
	if err != nil {
		return "", 0, fmt.Errorf("getting a token for the client %s: %w", c.clientID, err)
	}
	return token, keep, nil
}

// call makes a request below the cluster API, with a new token if the old one is refused.
func (c *client) call(ctx context.Context, method, path string, body, into any) (err error) {
	var text []byte
	if body != nil {
		if text, err = json.Marshal(body); err != nil {
			return err
		}
	}
	for range 2 {
		var token string
		if token, err = c.clients.tokens.Get(ctx, c.identity, c.newToken); err != nil {
			return err
		}
		err = retry(ctx, method != http.MethodGet, func() error { return c.send(ctx, token, method, path, text, into) })
		if statusOf(err) != http.StatusUnauthorized {
			break
		}
		c.clients.tokens.Forget(c.identity)
	}
	switch statusOf(err) {
	case http.StatusNotFound:
		c.clients.lists.Forget(c.identity) // The cluster may have been replaced.
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		if method != http.MethodGet {
			return fault.Mark(fault.Permanent, err)
		}
	}
	return err
}

func (c *client) send(ctx context.Context, token, method, path string, body []byte, into any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.url+"/api/clusters_mgmt/v1"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Accept": {"application/json"}, "User-Agent": {"qfleet"}}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := web.Do(request)
	if denied := remote.Denied(err); denied != nil {
		return denied
	}
	if err != nil {
		return fmt.Errorf("asking OCM: %w", remote.Brief(err))
	}
	defer response.Body.Close()
	text, err := remote.ReadAll(response.Body, largestReply)
	if response.StatusCode >= http.StatusMultipleChoices {
		var problem struct{ Code, Reason string }
		_ = json.Unmarshal(text, &problem) // A gateway's page says nothing that the status does not.
		return refusalOf("OCM", response, problem.Code, strings.ReplaceAll(problem.Reason, token, words.Hidden))
	}
	if err == nil && into != nil && json.Unmarshal(text, into) != nil {
		err = remote.ErrNonsense
	}
	if err != nil {
		return fmt.Errorf("asking OCM: %w", err)
	}
	return nil
}

// list reads all pages of a collection. One that shifts meanwhile is an error,
// as an item that was missed would pass for one that does not exist.
func list[T any](ctx context.Context, c *client, path string, query url.Values, id func(T) string) ([]T, error) {
	query.Set("size", strconv.Itoa(pageSize))
	var all []T
	seen, total := map[string]bool{}, -1
	for number := 1; number <= mostPages; number++ {
		if number > 1 {
			query.Set("page", strconv.Itoa(number))
		}
		var page struct {
			Kind  string `json:"kind"`
			Total *int   `json:"total"`
			Items []T    `json:"items"`
		}
		if err := c.call(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &page); err != nil {
			return nil, err
		}
		if page.Items == nil && page.Total == nil && !strings.HasSuffix(page.Kind, "List") {
			return nil, fmt.Errorf("asking OCM: %w", remote.ErrNonsense)
		}
		if page.Total != nil && number == 1 {
			total = *page.Total
		} else if page.Total != nil && *page.Total != total {
			return nil, errShifted
		}
		for _, item := range page.Items {
			if seen[id(item)] {
				return nil, errShifted
			}
			seen[id(item)] = true
			all = append(all, item)
		}
		switch {
		case len(page.Items) == 0 && len(all) < total:
			return nil, errShifted
		case len(page.Items) < pageSize && len(all) >= total:
			return all, nil
		}
	}
	return nil, fmt.Errorf("OCM's list has more than %d pages", mostPages)
}

var errShifted = errors.New("OCM's list changed while it was being read")
