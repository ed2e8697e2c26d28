// Package gitlabapi connects to a GitLab instance.
package gitlabapi

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
)

const (
	largestReply  = 64 << 20
	mostRedirects = 5
)

// Config says how to reach an instance.
type Config struct {
	URL, Token    string
	SkipTLSVerify bool
}

// Instance is a client of one. Its writes need a permit.
type Instance struct {
	*gitlab.Client
	// URL has no final slash.
	URL string
}

// New contacts nothing.
func New(config Config) (*Instance, error) {
	web := &http.Client{
		Transport:     remote.Transport{Base: remote.Pool(!config.SkipTLSVerify), Limit: largestReply},
		Timeout:       time.Minute,
		CheckRedirect: stayOnHost,
	}
	client, err := gitlab.NewClient(strings.TrimSpace(config.Token),
		gitlab.WithBaseURL(config.URL), gitlab.WithUserAgent("qfleet"), gitlab.WithoutRetries(), gitlab.WithHTTPClient(web))
	if err != nil {
		return nil, fault.Permanentf("the GitLab instance: %q is not a URL", config.URL)
	}
	return &Instance{Client: client, URL: strings.TrimRight(config.URL, "/")}, nil
}

// Project returns the path of the project at a URL, if that is on the instance.
func (i *Instance) Project(url string) (path string, ok bool) {
	path, ok = strings.CutPrefix(url, i.URL+"/")
	return strings.TrimSuffix(strings.Trim(path, "/"), ".git"), ok
}

// stayOnHost is needed because the token is in a header that redirects keep.
func stayOnHost(next *http.Request, via []*http.Request) error {
	first := via[0]
	sameOrigin := next.URL.Host == first.URL.Host && next.URL.Scheme == first.URL.Scheme
	if !sameOrigin || first.Method != http.MethodGet || len(via) > mostRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// Status is 0 if GitLab did not answer.
func Status(err error) int {
	if e, ok := errors.AsType[*gitlab.ErrorResponse](err); ok {
		return e.StatusCode
	}
	return 0
}

// Describe turns the client's error into one that quotes no page of a gateway. It keeps nil.
func Describe(err error) error {
	if err == nil {
		return nil
	}
	if denied := remote.Denied(err); denied != nil {
		return denied
	}
	e, refused := errors.AsType[*gitlab.ErrorResponse](err)
	switch {
	case !refused:
		return fmt.Errorf("asking GitLab: %w", remote.Brief(err))
	case strings.HasPrefix(e.Message, "{"):
		return fmt.Errorf("GitLab answers %s: %s", remote.Status(e.StatusCode), e.Message)
	}
	return fmt.Errorf("GitLab answers %s", remote.Status(e.StatusCode))
}
