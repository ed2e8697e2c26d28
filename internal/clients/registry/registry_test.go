package registry_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/clients/registry"
)

func TestMatches(t *testing.T) {
	for pattern, want := range map[string]bool{
		"example.com": true, "example.com/acme-shop": true, "example.com/acme-": true, "example.com/acme-shop/w": true,
		"example.co": false, "example.com/acme": false, "example.com/acme-shop/x": false,
	} {
		assert.Equal(t, want, registry.Matches("example.com/acme-shop/web:1", pattern), pattern)
	}
}
