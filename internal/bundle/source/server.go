package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/cenkalti/backoff/v4"

	"qfleet/internal/bundle/executor"
)

const (
	retries      = 5
	maxRedirects = 5
)

// server is a qontract-server, or several replicas behind one address.
type server struct {
	base          string // scheme and host
	authorization string
	http          *http.Client

	pause        time.Duration // before the first retry; it doubles
	infoTimeout  time.Duration // for each attempt
	queryTimeout time.Duration
}

func (s *Source) openServer(location, token string) error {
	srv, name, err := newServer(location, token)
	if err == nil {
		s.name, s.fetch = name, srv.latest
	}
	return err
}

// newServer also returns the location without credentials.
func newServer(location, token string) (*server, string, error) {
	u, err := url.Parse(location)
	if err != nil || u.Hostname() == "" {
		return nil, "", errors.New("the URL of the qontract-server is not valid") // err would show its password
	}
	if strings.ContainsFunc(token, unicode.IsControl) {
		return nil, "", errors.New("the token for the qontract-server holds a line break or another control character")
	}
	if token == "" && u.User != nil {
		basic := http.Request{Header: http.Header{}}
		password, _ := u.User.Password()
		basic.SetBasicAuth(u.User.Username(), password)
		token = basic.Header.Get("Authorization")
	}
	base := u.Scheme + "://" + u.Host
	return &server{
		base:          base,
		authorization: token,
		http:          &http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone(), CheckRedirect: checkRedirect},
		pause:         100 * time.Millisecond,
		infoTimeout:   10 * time.Second,
		queryTimeout:  2 * time.Minute,
	}, base + u.EscapedPath(), nil
}

// checkRedirect is stricter than net/http, which trusts subdomains and other ports with the token.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return errors.New("too many redirects")
	}
	first := via[0].URL
	downgraded := next.URL.Scheme != first.Scheme && next.URL.Scheme != "https"
	if next.URL.Host != first.Host || downgraded {
		next.Header.Del("Authorization")
	}
	return nil
}

var validSHA = regexp.MustCompile(`^[\w-]{1,128}$`)

func (s *server) latest(ctx context.Context, last *Snapshot) (*Snapshot, error) {
	latest := &Snapshot{server: s}
	err := s.call(ctx, "/sha256", nil, func(_ int, body []byte) error {
		latest.SHA = string(bytes.TrimSpace(body))
		if !validSHA.MatchString(latest.SHA) {
			return backoff.Permanent(errors.New("the answer is not a hash; is this a qontract-server?"))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if last != nil && last.SHA == latest.SHA {
		return last, nil
	}
	err = s.call(ctx, "/git-commit-info/"+latest.SHA, nil, func(_ int, body []byte) error {
		var info struct {
			Commit    string
			Timestamp json.RawMessage // text or a number, as the bundle has it
		}
		err := decodeReply(body, &info)
		if err == nil {
			latest.Commit = info.Commit
			latest.Time, err = parseTimestamp(strings.Trim(string(info.Timestamp), `"`))
			err = backoff.Permanent(err)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return latest, nil
}

func (s *server) query(ctx context.Context, sha string, request executor.Request) (*Response, error) {
	payload, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	var response *Response
	err = s.call(ctx, "/graphqlsha/"+sha, payload, func(status int, body []byte) error {
		response = &Response{}
		err := decodeReply(body, response)
		hasErrors := err == nil && len(response.Errors) > 0
		isEmpty := !hasErrors && len(response.Data) == 0
		switch {
		case status != http.StatusOK && !hasErrors:
			return backoff.Permanent(statusError(status))
		case err != nil:
			return err
		case isEmpty || slices.Contains(response.Errors, nil):
			return backoff.Permanent(errors.New("the answer has neither data nor errors"))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}

// decodeReply never quotes the body: a proxy's error page may repeat the token.
func decodeReply(body []byte, into any) error {
	err := json.Unmarshal(body, into)
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && int(syntax.Offset) == len(body) {
		return errors.New("the answer is cut short")
	}
	return backoff.Permanent(errors.New("the answer is not the JSON of a qontract-server"))
}

// call GETs path or, given a payload, POSTs it, and hands the answer to read.
// It retries for a few seconds whatever is not a backoff.Permanent error.
func (s *server) call(ctx context.Context, path string, payload []byte, read func(status int, body []byte) error) error {
	policy := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(s.pause), backoff.WithMultiplier(2), backoff.WithMaxElapsedTime(2*s.infoTimeout))
	err := backoff.Retry(func() error {
		status, body, err := s.send(ctx, path, payload)
		isRefusedQuery := status == http.StatusBadRequest && payload != nil
		switch {
		case err != nil:
			return err
		case status == http.StatusOK || isRefusedQuery:
			return read(status, body)
		case status == http.StatusNotFound && path != "/sha256":
			s.http.CloseIdleConnections() // or the retry would reach the same replica
			return errors.New("404 Not Found: the server does not hold this bundle (yet, or any more)")
		case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
			s.http.CloseIdleConnections()
			return statusError(status)
		}
		return backoff.Permanent(statusError(status))
	}, backoff.WithContext(backoff.WithMaxRetries(policy, retries), ctx))
	if err != nil {
		return fmt.Errorf("%s%s: %w", s.base, path, err)
	}
	return nil
}

func statusError(status int) error {
	advice := ""
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		advice = "; check the token"
	case http.StatusRequestEntityTooLarge:
		advice = "; qontract-server takes at most 102,400 bytes"
	}
	return fmt.Errorf("%d %s%s", status, http.StatusText(status), advice)
}

func (s *server) send(ctx context.Context, path string, payload []byte) (int, []byte, error) {
	method, timeout := http.MethodGet, s.infoTimeout
	if payload != nil {
		method, timeout = http.MethodPost, s.queryTimeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %s", timeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, s.base+path, bytes.NewReader(payload))
	if err != nil {
		return 0, nil, backoff.Permanent(err)
	}
	if payload != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if s.authorization != "" {
		request.Header.Set("Authorization", s.authorization)
	}

	response, err := s.http.Do(request)
	if err != nil {
		return 0, nil, errors.Unwrap(err) // without the *url.Error, which repeats the URL
	}
	defer response.Body.Close()
	var body bytes.Buffer
	if n, err := body.ReadFrom(io.LimitReader(response.Body, executor.MaxResponse+1)); err != nil {
		return 0, nil, fmt.Errorf("the answer is cut short: %w", err)
	} else if n > executor.MaxResponse {
		return 0, nil, backoff.Permanent(fmt.Errorf("the answer is larger than %d MiB", executor.MaxResponse>>20))
	}
	return response.StatusCode, body.Bytes(), nil
}
