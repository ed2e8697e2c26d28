package lookup

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
)

// As many as Python's requests follows.
const mostRedirects = 30

var errRedirects = errors.New("it redirects without end")

func newWebClient() *http.Client {
	return &http.Client{
		Transport: remote.Transport{Base: &http.Transport{
			Proxy:       http.ProxyFromEnvironment,
			DialContext: (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
			// Nothing of ours is sent, and nothing is read but the status.
			TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
			DisableKeepAlives: true,
		}},
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			if len(via) > mostRedirects {
				return errRedirects
			}
			return nil
		},
	}
}

// Reachable reports whether a GET is answered with a status below 404. It is
// false for a blank URL and where no connection can be had. A server that takes
// the request and stays silent is an error.
func (l *Lookups) Reachable(ctx context.Context, url string) (bool, error) {
	url = strings.TrimSpace(url)
	if url == "" {
		return false, nil
	}
	// Errors name only the host: the rest may be a credential.
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil || !remote.IsHTTP(url) {
		return false, fault.Permanentf("the URL is malformed, or does not start with http:// or https://")
	}
	return l.reachable.Get(ctx, url, func(ctx context.Context) (bool, time.Duration, error) {
		response, err := l.web.Do(request.WithContext(ctx))
		switch {
		case err == nil:
			response.Body.Close()
			return response.StatusCode < http.StatusNotFound, keepAnswer, nil
		case errors.Is(err, errRedirects):
			return false, 0, fmt.Errorf("a URL at %s: %w", request.URL.Host, errRedirects)
		case ctx.Err() != nil:
			return false, 0, fmt.Errorf("a URL at %s: %w", request.URL.Host, remote.ErrTimeout)
		}
		return false, keepAnswer, nil
	})
}
