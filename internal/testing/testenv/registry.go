package testenv

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/require"
)

// ImageRegistry is an OCI registry in the test's own process.
type ImageRegistry struct {
	Host     string
	password string
}

// Registry starts one. With a password, it admits only the user "robot".
func Registry(t testing.TB, password string) *ImageRegistry {
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); password != "" && (user != "robot" || given != password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return &ImageRegistry{Host: server.Listener.Addr().String(), password: password}
}

// Push stores an image under REPOSITORY:TAG, a random one if it is nil, and returns its digest.
func (r *ImageRegistry) Push(t testing.TB, tagged string, image v1.Image) string {
	t.Helper()
	ref, err := name.ParseReference(r.Host + "/" + tagged)
	require.NoError(t, err)
	if image == nil {
		image, err = random.Image(16, 1)
		require.NoError(t, err)
	}
	require.NoError(t, remote.Write(ref, image, remote.WithAuth(&authn.Basic{Username: "robot", Password: r.password})))
	digest, err := image.Digest()
	require.NoError(t, err)
	return digest.String()
}
