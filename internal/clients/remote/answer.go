package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// ReadAll reads a body to its end, which must come within limit bytes.
func ReadAll(body io.Reader, limit int) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
	switch {
	case err != nil:
		return nil, Brief(err)
	case len(text) > limit:
		return nil, fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	return text, nil
}

// Status spells an HTTP status without the server's own words.
func Status(code int) string {
	return strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code)))
}

// Brief replaces the error of a request that got no usable answer. Libraries
// quote the URL and what they could not parse, and either may hold a secret.
func Brief(err error) error {
	if denied := Denied(err); denied != nil {
		return denied
	}
	if e, ok := errors.AsType[*net.OpError](err); ok {
		return e
	}
	if e, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return e
	}
	switch {
	case isTimeout(err):
		return ErrTimeout
	case errors.Is(err, context.Canceled):
		return context.Canceled
	}
	return ErrNonsense
}

func isTimeout(err error) bool {
	if errors.Is(err, context.DeadlineExceeded) {
		return true
	}
	e, ok := errors.AsType[net.Error](err)
	return ok && e.Timeout()
}

// IsHTTP reports whether an address is a URL with a host, and the scheme http or https.
func IsHTTP(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return false
	}
	return parsed.Scheme == "http" || parsed.Scheme == "https"
}

// FollowNoRedirect is a CheckRedirect for an http.Client.
func FollowNoRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

var (
	// ErrTimeout is Brief's word for a server that is too slow.
	ErrTimeout = errors.New("no answer came in time")
	// ErrNonsense is its word for an answer that cannot be used.
	ErrNonsense = errors.New("the answer is cut short or makes no sense")
)
