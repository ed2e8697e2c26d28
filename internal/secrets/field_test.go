package secrets

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/spec"
)

func TestField(t *testing.T) {
	fields := py.DictOf("wrapped", "aMOp bGxv\n", "number", int64(7), "null", nil, "binary", "/w==", "unpadded", "aGk")
	for ref, want := range map[spec.SecretRef]string{
		{Field: "wrapped"}:                   "aMOp bGxv\n",
		{Field: "wrapped", Format: "base64"}: "héllo",
		{Field: "number", Format: "plain"}:   "7",
	} {
		got, err := Field(fields, ref)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, field := range []string{"absent", "null", "number", "binary", "unpadded"} {
		_, err := Field(fields, spec.SecretRef{Path: "kv/a", Field: field, Format: "base64"})
		assert.ErrorContains(t, err, "its field "+field)
	}
}
