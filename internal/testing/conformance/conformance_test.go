package conformance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoadDefaultsToTestdata(t *testing.T) {
	t.Setenv("CONFORMANCE", "")
	var file struct{ Cases []any }
	Load(t, "yaml.json", &file)
	assert.NotEmpty(t, file.Cases)
}

func TestLoadFromAnotherDirectory(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CONFORMANCE", dir)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.json"), []byte("[1.0]"), 0o600))

	var got any
	Load(t, "a.json", &got)
	assert.Equal(t, []any{json.Number("1.0")}, got)

	var skipped bool
	t.Run("missing file", func(t *testing.T) {
		defer func() { skipped = t.Skipped() }()
		Load(t, "b.json", &got)
	})
	assert.True(t, skipped)
}
