package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const getTimeout = time.Minute

var getClient = &http.Client{Transport: Transport{}}

// Get returns the body of a 200. Authorize may be nil; what it sets is not sent on to another domain.
func Get(ctx context.Context, url string, limit int, authorize func(*http.Request)) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, getTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil || request.URL.Host == "" {
		return nil, errors.New("its address is not a URL")
	}
	if authorize != nil {
		authorize(request)
	}
	response, err := getClient.Do(request)
	if err != nil {
		return nil, Brief(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers %s", Status(response.StatusCode))
	}
	return ReadAll(response.Body, limit)
}
