package bundle

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle/schema"
)

func TestAStreamIsHeldToTheLimitWhateverItClaims(t *testing.T) {
	for _, claim := range []int64{-1, 0, 3, 10} {
		text, err := readAtMost(strings.NewReader("0123456789"), claim, 10)
		require.NoError(t, err)
		assert.Equal(t, "0123456789", string(text))
		_, err = readAtMost(strings.NewReader("0123456789+"), claim, 10)
		assert.ErrorIs(t, err, errTooLarge)
	}
}

func TestAliasesCountTowardsTheSizeOfACheckout(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, DataDir), 0o755))
	c := NewCheckout(dir, schema.Builtin())
	c.largest = 1 << 20
	add := func(i int) error {
		text := "$schema: /x.yml\na: &a " + strings.Repeat("x", 1000) + "\nb: [" + strings.Repeat("*a, ", 400) + "]"
		require.NoError(t, os.WriteFile(filepath.Join(dir, DataDir, fmt.Sprint(i, ".yml")), []byte(text), 0o600))
		_, err := c.Read(t.Context())
		return err
	}
	require.NoError(t, add(1))
	require.NoError(t, add(2))
	assert.EqualError(t, add(3), dir+": the bundle is too large: the limit is 1 MiB")
}
