// Package gitlabapi connects to the GitLab instance that app-interface names.
package gitlabapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/Khan/genqlient/graphql"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/permit"
	"qfleet/internal/core/spec"
)

const largestReply = 64 << 20

// Site is the bundle and its secrets, as a step sees them.
type Site interface {
	GraphQL() graphql.Client
	SecretField(context.Context, spec.SecretRef) (string, error)
}

// Instance is a client of it. Its writes need a permit.
type Instance struct {
	*gitlab.Client
	URL string
}

// Open contacts nothing but the site.
func Open(ctx context.Context, site Site) (*Instance, error) {
	reply, err := queries.GitLabInstances(ctx, site.GraphQL())
	if err != nil {
		return nil, fmt.Errorf("the GitLab instance: %w", err)
	}
	if len(reply.Items) == 0 {
		return nil, fault.Permanentf("there is no GitLab instance ($schema: /dependencies/gitlab-instance-1.yml)")
	}
	file := reply.Items[0]
	token, err := site.SecretField(ctx, *compile.SecretRef(&file.Token))
	if err != nil {
		return nil, fmt.Errorf("the GitLab instance: %w", err)
	}
	transport := guarded{http.DefaultTransport}
	if file.SslVerify != nil && !*file.SslVerify {
		transport = guarded{unverified()}
	}
	client, err := gitlab.NewClient(strings.TrimSpace(token), gitlab.WithBaseURL(file.Url), gitlab.WithUserAgent("qfleet"), gitlab.WithoutRetries(),
		gitlab.WithHTTPClient(&http.Client{Transport: transport, Timeout: time.Minute, CheckRedirect: stayOnHost}))
	if err != nil {
		return nil, fault.Permanentf("the GitLab instance: %q is not a URL", file.Url)
	}
	return &Instance{Client: client, URL: strings.TrimRight(file.Url, "/")}, nil
}

var unverified = sync.OnceValue(func() http.RoundTripper {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: true}
	return transport
})

// stayOnHost is needed because the token is in a header that redirects keep.
func stayOnHost(next *http.Request, via []*http.Request) error {
	if first := via[0]; len(via) > 5 || first.Method != http.MethodGet || next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme {
		return http.ErrUseLastResponse
	}
	return nil
}

type guarded struct{ http.RoundTripper }

type forbidden struct{ error }

func (g guarded) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && request.Method != http.MethodHead {
		if err := permit.MayWrite(request.Context()); err != nil {
			return nil, forbidden{err}
		}
	}
	response, err := g.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, largestReply)
	}
	return response, err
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
	if e, ok := errors.AsType[forbidden](err); ok || err == nil {
		return e.error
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
