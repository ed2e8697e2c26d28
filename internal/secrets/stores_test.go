package secrets

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/base/config"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/permit"
	"qfleet/internal/core/spec"
	"qfleet/internal/testing/testenv"
)

func TestStoresOnVault(t *testing.T) {
	server := testenv.Vault(t)
	server.Mount(t, "kv1", 1)
	server.Mount(t, "kv2", 2)
	path := filepath.Join(t.TempDir(), "config.toml")
	require.NoError(t, os.WriteFile(path, []byte(server.Config(server.URL)), 0o600))
	file, err := config.Load(path)
	require.NoError(t, err)
	stores, ctx, settings := NewStores(file), t.Context(), spec.Settings{Vault: true}

	server.Put(t, "kv1/a", map[string]any{"a": json.Number("1.0"), "b": json.Number("9007199254740993")})
	fields, err := stores.For(settings).Read(ctx, "kv1/a", 0)
	require.NoError(t, err)
	assert.Equal(t, "{'a': 1.0, 'b': 9007199254740993}", py.Repr(fields))
	_, err = stores.Vault().Read(ctx, "kv1/none", 0)
	assert.ErrorIs(t, err, ErrNotFound)
	_, err = stores.Vault().Read(ctx, "kv2/none", 0)
	assert.ErrorIs(t, err, ErrNoVersion)

	assert.True(t, stores.Pinned(ctx, settings, "kv2/a", 1))
	assert.False(t, stores.Pinned(ctx, settings, "kv2/a", 0))
	assert.False(t, stores.Pinned(ctx, settings, "kv1/a", 1))
	assert.False(t, stores.Pinned(ctx, spec.Settings{}, "kv2/a", 1))

	holds := func(fields map[string]string) bool {
		same, err := stores.Holds(ctx, "kv2/a", fields)
		require.NoError(t, err)
		return same
	}
	wanted := map[string]string{"k": "v"}
	assert.False(t, holds(wanted))
	require.NoError(t, stores.Write(permit.Grant(ctx, func() error { return nil }), "kv2/a", wanted))
	assert.True(t, holds(wanted))
	assert.False(t, holds(map[string]string{}))

	server.Put(t, "kv2/a", map[string]any{"k": "newer"})
	fields, err = stores.Fresh(ctx, "kv2/a")
	require.NoError(t, err)
	assert.Equal(t, "{'k': 'newer'}", py.Repr(fields))
}
