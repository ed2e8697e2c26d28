package resources

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACertificateMustFitItsHost(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "*.apps.example.com"}, DNSNames: []string{"shop.example.org"}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	text := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	for host, fits := range map[string]bool{"web.apps.example.com": true, "shop.example.org": true, "a.b.apps.example.com": false, "apps.example.com": false} {
		assert.Equal(t, fits, checkHost(text, host) == nil, host)
	}
	assert.Error(t, checkHost("nonsense", "web.apps.example.com"))
}
