package gitrepo

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"

	"qfleet/internal/clients/remote"
)

const largestFetch = 128 << 20

// gitTransport carries the requests for one repository.
type gitTransport struct {
	origin *url.URL
	// downloaded may be nil.
	downloaded *atomic.Int64
}

func (t gitTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// At a redirect, net/http would pass the token on to a subdomain or another port.
	if request.URL.Scheme != t.origin.Scheme || request.URL.Host != t.origin.Host {
		request = request.Clone(request.Context())
		request.Header.Del("Authorization")
	}
	response, err := remote.Transport{Limit: largestFetch}.RoundTrip(request)
	if err == nil && t.downloaded != nil && request.Method == http.MethodPost {
		response.Body = download{response.Body, t.downloaded}
	}
	return response, err
}

// download is the body that has a pack.
type download struct {
	io.ReadCloser
	total *atomic.Int64
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	d.total.Add(int64(n))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = fmt.Errorf("the repository is too large: the limit for one fetch is %d MiB", largestFetch>>20)
	}
	return n, err
}
