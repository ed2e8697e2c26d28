package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/base/config"
)

func load(t *testing.T, text string) (*config.File, error) {
	path := filepath.Join(t.TempDir(), "my config.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return config.Load(path)
}

func TestAConfigReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "# é\n[a]\nkey = \"\"\"\none\ntwö\\r\n\"\"\"\nraw = '''x\ny'''\n"
	for _, text := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean)} {
		file, err := load(t, text)
		require.NoError(t, err, "%q", text)
		table, _ := file.Table("a")
		assert.Equal(t, map[string]any{"key": "one\ntwö\r\n", "raw": "x\ny"}, table, "%q", text)
	}
	file, err := load(t, "# only")
	require.NoError(t, err)
	assert.Zero(t, file.Vault)
}

func TestAConfigInAnotherEncodingIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"\xff\xfe[\x00a\x00]\x00\r\x00\n\x00": `my config.toml:1: .*UTF-16`,
		"[a]\r\nk = 'caf\xe9'":                `my config.toml:2: invalid UTF-8`,
		"[a]\r\nk = 1\rl = 2":                 `my config.toml:2: .*lone CR`,
	} {
		_, err := load(t, text)
		require.Error(t, err)
		assert.Regexp(t, want, err.Error())
	}
}
