package git

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// The errors of a server that does not hand a repository over.
var (
	ErrUnauthorized = transport.ErrAuthenticationRequired
	ErrForbidden    = transport.ErrAuthorizationFailed
	ErrNoRepository = transport.ErrRepositoryNotFound
)

var errPlainHTTP = errors.New("plain http:// is only for loopback; use https://")

// NewHTTPClient returns a client that trusts the system's authorities and those in caFile, if one is named.
func NewHTTPClient(caFile string) (*http.Client, error) {
	pool := http.DefaultTransport.(*http.Transport).Clone()
	if caFile == "" {
		return &http.Client{Transport: pool}, nil
	}
	text, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	authorities, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !authorities.AppendCertsFromPEM(withoutMark(text)) {
		return nil, fmt.Errorf("%s has no certificate in PEM format", caFile)
	}
	pool.TLSClientConfig = &tls.Config{RootCAs: authorities}
	return &http.Client{Transport: pool}, nil
}

func (r *Remote) useHTTP(u *url.URL, access Access) error {
	if isUnsafe(u) {
		return errPlainHTTP
	}
	var auth transport.AuthMethod
	inURL, _ := u.User.Password()
	user, password := cmp.Or(access.User, u.User.Username()), cmp.Or(strings.TrimSpace(access.Token), inURL)
	if password != "" || u.User != nil {
		user = cmp.Or(user, "x-access-token")
		auth = &githttp.BasicAuth{Username: user, Password: password}
		r.hide(user, password)
	}
	u.User = nil
	r.name = strings.TrimRight(u.String(), "/")

	// go-git drops the credentials at a redirect to another host or port.
	client := *cmp.Or(access.HTTP, &http.Client{})
	client.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if isUnsafe(next.URL) {
			return errPlainHTTP
		}
		return nil
	}
	r.connect = func(context.Context) (session, error) {
		endpoint, err := transport.NewEndpoint(r.name) // A session changes its own.
		if err != nil {
			return nil, err
		}
		return githttp.NewClient(&client).NewUploadPackSession(endpoint, auth)
	}
	return nil
}

func isUnsafe(u *url.URL) bool {
	isLoopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	return u.Scheme == "http" && !isLoopback
}

// describe leaves out the bodies that go-git quotes: a proxy's error page may repeat the token.
func describe(err error) string {
	status, hasStatus := errors.AsType[*githttp.Err](err)
	_, isGarbled := errors.AsType[*packp.ErrUnexpectedData](err)
	switch {
	case errors.Is(err, ErrUnauthorized):
		return "401 Unauthorized; check the token"
	case errors.Is(err, ErrForbidden):
		return "403 Forbidden; check that the token may read the repository"
	case errors.Is(err, ErrNoRepository):
		return "404 Not Found; check the URL, and that the token may read the repository"
	case hasStatus:
		return fmt.Sprintf("%d %s", status.StatusCode(), http.StatusText(status.StatusCode()))
	case isGarbled, errors.Is(err, pktline.ErrInvalidPktLen):
		return "the answer is not that of a Git server"
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err.Error() // without the URL once more
	}
	return err.Error()
}
