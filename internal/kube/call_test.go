package kube_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"qfleet/internal/core/permit"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
)

var secret = kube.Ref{Resource: kube.Secrets, Namespace: "web", Name: "a"}

func serve(t *testing.T, handle http.HandlerFunc) *kube.Client {
	t.Parallel()
	server, pool := httptest.NewServer(handle), kube.NewPool(slog.New(slog.DiscardHandler))
	t.Cleanup(server.Close)
	t.Cleanup(pool.Close)
	client, err := pool.Client(kube.Endpoint{Cluster: "east", URL: server.URL})
	require.NoError(t, err)
	return client
}

func TestRetryAfterIsObeyed(t *testing.T) {
	for name, call := range map[string]func(*testing.T, *kube.Client) error{
		"read": func(t *testing.T, c *kube.Client) error {
			_, err := c.Get(t.Context(), secret)
			return err
		},
		"write": func(t *testing.T, c *kube.Client) error {
			_, err := c.Create(permit.Grant(t.Context(), func() error { return nil }), secret, manifest.Live{}, kube.Real)
			return err
		},
		"metadata": func(t *testing.T, c *kube.Client) error {
			return c.EachMetadata(t.Context(), kube.Secrets, func(*metav1.ObjectMeta) {})
		},
	} {
		t.Run(name, func(t *testing.T) {
			var count atomic.Int32
			arrivals := make(chan time.Time, 8)
			client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				if arrivals <- time.Now(); count.Add(1) == 1 {
					w.Header().Set("Retry-After", "1")
					http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
					return
				}
				fmt.Fprint(w, `{"kind": "SecretList", "metadata": {"name": "a"}}`)
			})
			require.NoError(t, call(t, client))
			require.Len(t, arrivals, 2)
			refused, repeated := <-arrivals, <-arrivals
			assert.GreaterOrEqual(t, repeated.Sub(refused), time.Second)
		})
	}
}
