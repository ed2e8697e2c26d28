package credentials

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

func TestRegistry(t *testing.T) {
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
		credentials, err := Registry(fields)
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
	_, err := Registry(py.DictOf("user", "robot"))
	assert.ErrorContains(t, err, "neither user and token")
}
