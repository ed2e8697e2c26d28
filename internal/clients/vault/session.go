package vault

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/vault/api"

	"qfleet/internal/clients/remote"
)

const (
	// After a failed login, requests share its error for this long.
	loginPause = 2 * time.Second
	// A plain 403 is worth a new login this often: the role may have gained a
	// policy, and an old Vault says no more of a dead token.
	forbiddenPause = time.Minute
	// The term of a token that does not expire.
	longTerm = 24 * time.Hour
)

// session makes requests with a token that it keeps fresh. It does so as they
// come, so an idle process leaves Vault alone.
type session struct {
	config Config

	mu     sync.Mutex
	client *api.Client
	token  string
	// term is how long the token was good for at login.
	term         time.Duration
	renewable    bool
	due, expires time.Time
	// tried and failure are of the last login; revived is of the last that replaced a dead token.
	tried, revived time.Time
	failure        error
}

func (s *session) get(ctx context.Context, path string, query map[string][]string) (reply, error) {
	return s.do(ctx, func(client *api.Client) (r reply, err error) {
		err = retry(ctx, func() (int, error) {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			r, err = readReply(client.Logical().ReadRawWithDataWithContext(ctx, path, query)) //nolint:bodyclose // readReply does.
			return r.status, err
		})
		return r, err
	})
}

func (s *session) put(ctx context.Context, path string, body []byte) (reply, error) {
	return s.change(ctx, func(ctx context.Context, vault *api.Logical) (*api.Response, error) {
		return vault.WriteRawWithContext(ctx, path, body)
	})
}

func (s *session) delete(ctx context.Context, path string) (reply, error) {
	return s.change(ctx, func(ctx context.Context, vault *api.Logical) (*api.Response, error) {
		return vault.DeleteRawWithContext(ctx, path)
	})
}

func (s *session) change(ctx context.Context, send func(context.Context, *api.Logical) (*api.Response, error)) (reply, error) {
	// A login holds the session's lock. Reads need no such care, as they run in a cache's load.
	ctx, done := remote.Yield(ctx)
	defer done()
	return s.do(ctx, func(client *api.Client) (reply, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return readReply(send(ctx, client.Logical())) //nolint:bodyclose // readReply does.
	})
}

// do sends a request, and once more if a 403 has led to another token.
func (s *session) do(ctx context.Context, send func(*api.Client) (reply, error)) (reply, error) {
	token, err := s.current(ctx)
	if err != nil {
		return reply{}, err
	}
	r, err := send(s.as(token))
	if err != nil || r.status != http.StatusForbidden {
		return r, err
	}
	s.refused(ctx, token, r.tokenDead())
	next, err := s.current(ctx)
	if err != nil || next == token {
		return r, err
	}
	return send(s.as(next))
}

func (s *session) as(token string) *api.Client {
	return s.client.WithRequestCallbacks(func(r *api.Request) { r.ClientToken = token })
}

// current returns a token that has not expired.
func (s *session) current(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client == nil {
		client, err := newAPIClient(s.config)
		if err != nil {
			return "", err
		}
		s.client = client
	}
	pausing := s.failure != nil && time.Since(s.tried) < loginPause
	due := !time.Now().Before(s.due)
	if due && !pausing {
		if renewed := s.renew(ctx); !renewed {
			s.login(ctx)
		}
	}
	if s.failure != nil && !time.Now().Before(s.expires) {
		return "", s.failure
	}
	return s.token, nil
}

// refused takes note of a 403.
func (s *session) refused(ctx context.Context, token string, dead bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case token != s.token:
	case dead && time.Since(s.revived) >= loginPause:
		s.due, s.expires = time.Time{}, time.Time{}
		s.revived = time.Now()
	case time.Since(s.tried) >= forbiddenPause:
		s.login(ctx)
	}
}

// renew reports whether the token got another term. Near its maximum age it does not.
func (s *session) renew(ctx context.Context) bool {
	start := time.Now()
	if !s.renewable || !start.Before(s.expires) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	secret, err := s.as(s.token).Auth().Token().RenewSelfWithContext(remote.Reading(ctx), 0)
	if err != nil || secret == nil || secret.Auth == nil {
		return false
	}
	term := time.Duration(secret.Auth.LeaseDuration) * time.Second
	s.due, s.expires = start.Add(term/2), start.Add(term)
	return term > s.term/2
}

// login replaces the token. If it fails, the old one stays.
func (s *session) login(ctx context.Context) {
	// The outcome is everyone's, so one caller's deadline must not decide it.
	ctx = context.WithoutCancel(ctx)
	start := time.Now()
	auth, err := s.authenticate(ctx)
	s.tried, s.failure = time.Now(), nil
	if err != nil {
		s.failure = fmt.Errorf("logging in to Vault: %w", err)
		return
	}
	s.token = auth.ClientToken
	s.renewable = auth.Renewable
	s.term = time.Duration(auth.LeaseDuration) * time.Second
	if s.term <= 0 {
		s.term = longTerm
	}
	s.due, s.expires = start.Add(s.term/2), start.Add(s.term)
}

func (s *session) authenticate(ctx context.Context) (auth *api.SecretAuth, _ error) {
	method, err := loginMethod(s.config.Vault)
	if err != nil {
		return nil, err
	}
	err = retry(ctx, func() (int, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		secret, err := method.Login(remote.Reading(ctx), s.client)
		if refusal, ok := errors.AsType[*api.ResponseError](err); ok {
			return refusal.StatusCode, reply{status: refusal.StatusCode}.unexpected()
		}
		if err != nil || secret == nil || secret.Auth == nil || secret.Auth.ClientToken == "" {
			return 0, remote.Brief(err)
		}
		auth = secret.Auth
		return http.StatusOK, nil
	})
	return auth, err
}
