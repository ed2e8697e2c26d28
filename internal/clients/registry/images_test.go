package registry_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/clients/registry"
	"qfleet/internal/compat/py"
	"qfleet/internal/testing/testenv"
)

func TestMatches(t *testing.T) {
	for pattern, want := range map[string]bool{
		"example.com": true, "example.com/acme-shop": true, "example.com/acme-": true, "example.com/acme-shop/w": true,
		"example.co": false, "example.com/acme": false, "example.com/acme-shop/x": false,
	} {
		assert.Equal(t, want, registry.Matches("example.com/acme-shop/web:1", pattern), pattern)
	}
}

func TestCredentials(t *testing.T) {
	const password = "pass:word"
	server := testenv.Registry(t, password)
	digest, image := server.Push(t, "acme/shop:1", nil), server.Host+"/acme/shop:1"
	auths := func(place string) *py.Dict {
		return py.DictOf(".dockerconfigjson", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, place, base64.StdEncoding.EncodeToString([]byte("robot:"+password))))
	}
	for fields, admitted := range map[*py.Dict]bool{
		auths(server.Host): true, auths(server.Host + "/acme"): true, auths(server.Host + "/other"): false,
		py.DictOf("user", "robot", "token", password): true, py.DictOf("user", "robot", "token", password, "url", server.Host): true,
		py.DictOf("user", "robot", "token", password, "url", "127.0.0.1:1"): false,
	} {
		credentials, err := registry.ReadCredentials(fields)
		require.NoError(t, err)
		found, err := credentials.Digest(t.Context(), image)
		if !admitted {
			assert.ErrorContains(t, err, "the registry answers 401")
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, digest, found)
		_, err = credentials.Digest(t.Context(), image+"0")
		assert.ErrorIs(t, err, registry.ErrMissing)
	}
	_, err := registry.ReadCredentials(py.DictOf("user", "robot"))
	assert.ErrorContains(t, err, "neither user and token")
}

func TestIn(t *testing.T) {
	body, err := py.ParseYAML([]byte(`spec: {containers: [{image: pod}], image: own, jobs: [{podSpec: {image: clowd}}, {}],
  template: {spec: {containers: [{image: ' '}, {}]}}, jobTemplate: {spec: {template: {spec: {initContainers: [{image: init}]}}}}}`))
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"pod", "own", "clowd", "init"}, registry.In(body.(*py.Dict)))
}
