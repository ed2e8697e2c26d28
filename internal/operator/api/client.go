package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/internal/operator/fleet"
)

// ErrUnavailable is wrapped by errors that may pass: no answer, a 429 or a 5xx.
var ErrUnavailable = errors.New("is not available")

// Client calls a producer's operator API.
type Client struct {
	base  *url.URL
	token string
}

// NewClient takes the producer's URL; without a scheme it is http.
func NewClient(server, token string) (*Client, error) {
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	base, err := url.Parse(server)
	if err != nil || base.Host == "" || !slices.Contains([]string{"http", "https"}, base.Scheme) {
		return nil, errors.New("--server is not a URL like https://qfleet.example.com")
	}
	return &Client{base: base, token: strings.TrimSpace(token)}, nil
}

// producers is not the transport of service clients, which refuses writes without a lease.
var producers = &http.Client{}

func call[T any](ctx context.Context, c *Client, method string, query url.Values, body []byte, path ...string) (result T, _ error) {
	address := *c.base
	address.RawQuery = query.Encode()
	address.RawPath = strings.TrimSuffix(address.EscapedPath(), "/") + "/v1"
	for _, segment := range path {
		address.RawPath += "/" + url.PathEscape(segment)
	}
	address.Path, _ = url.PathUnescape(address.RawPath) // We escaped it.
	timeout := time.Minute
	if method == http.MethodPost {
		timeout += orderTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := producers.Do(request)
	if err != nil {
		return result, fmt.Errorf("the producer at %s %w: %w; is --server right?", c.base.Redacted(), ErrUnavailable, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		if json.NewDecoder(response.Body).Decode(&result) != nil {
			return result, fmt.Errorf("the producer at %s %w: its answer is not qfleet's JSON", c.base.Redacted(), ErrUnavailable)
		}
		return result, nil
	}
	failure := Failure{Error: c.base.Redacted() + " answers " + response.Status}
	_ = json.NewDecoder(response.Body).Decode(&failure) // A proxy's page has no better message.
	if response.StatusCode >= 500 || response.StatusCode == http.StatusTooManyRequests {
		return result, fmt.Errorf("the fleet %w: %s", ErrUnavailable, failure.Error)
	}
	return result, errors.New(failure.Error)
}

// Status describes the fleet.
func (c *Client) Status(ctx context.Context) (fleet.Status, error) {
	return call[fleet.Status](ctx, c, http.MethodGet, nil, nil, "status")
}

// Target describes a target.
func (c *Client) Target(ctx context.Context, t spec.Target) (fleet.Target, error) {
	return call[fleet.Target](ctx, c, http.MethodGet, nil, nil, append([]string{"targets"}, strings.Split(t.String(), "/")...)...)
}

// Verdict judges a commit. Its time may be zero.
func (c *Client) Verdict(ctx context.Context, commit string, committed time.Time) (fleet.Verdict, error) {
	query := url.Values{}
	if !committed.IsZero() {
		query.Set("time", strconv.FormatInt(committed.Unix(), 10))
	}
	return call[fleet.Verdict](ctx, c, http.MethodGet, query, nil, "commits", commit)
}

// Steps reads pages of steps until it has all, or at least most if that is not 0.
func (c *Client) Steps(ctx context.Context, query fleet.StepQuery, most int) ([]fleet.Step, error) {
	steps, values := []fleet.Step{}, encodeStepQuery(query)
	values.Set("limit", strconv.Itoa(largestPage))
	for {
		page, err := call[fleet.Page[fleet.Step]](ctx, c, http.MethodGet, values, nil, "steps")
		steps = append(steps, page.Items...)
		enough := most > 0 && len(steps) >= most
		if err != nil || page.Next == "" || enough {
			return steps, err
		}
		values.Set("after", page.Next)
	}
}

// Order gives an order. The action is its path below /v1.
func (c *Client) Order(ctx context.Context, action string, order fleet.Order) (fleet.Result, error) {
	body, err := json.Marshal(order)
	if err != nil {
		return fleet.Result{}, err
	}
	return call[fleet.Result](ctx, c, http.MethodPost, nil, body, strings.Split(action, "/")...)
}

// Approve lifts the deletion budget for a commit.
func (c *Client) Approve(ctx context.Context, approval fleet.Approval) (fleet.Held, error) {
	body, err := json.Marshal(approval)
	if err != nil {
		return fleet.Held{}, err
	}
	return call[fleet.Held](ctx, c, http.MethodPost, nil, body, "approve")
}
