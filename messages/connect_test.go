package messages_test

import (
	"crypto/tls"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"

	"qfleet/messages"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestConnectingWithCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	operator, system, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	accounts := &server.MemAccResolver{}
	for _, key := range []nkeys.KeyPair{system, account} {
		claims := jwt.NewAccountClaims(must(key.PublicKey()))
		if key == account {
			claims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: -1, Streams: -1, Consumer: -1}
		}
		require.NoError(t, accounts.Store(claims.Subject, must(claims.Encode(operator))))
	}
	// Package httptest has a certificate for 127.0.0.1.
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	nats := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
		TrustedKeys: []string{must(operator.PublicKey())}, AccountResolver: accounts, SystemAccount: must(system.PublicKey()),
		TLSConfig: &tls.Config{Certificates: donor.TLS.Certificates}, TLSTimeout: 30, AuthTimeout: 30,
	}))
	nats.Start()
	defer nats.WaitForShutdown()
	defer nats.Shutdown()
	require.True(t, nats.ReadyForConnections(time.Minute))

	cfg := messages.Config{URL: nats.ClientURL(), CA: filepath.Join(t.TempDir(), "ca.pem"), Credentials: filepath.Join(t.TempDir(), "user.creds")}
	require.NoError(t, os.WriteFile(cfg.CA, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), 0o600))
	token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
	require.NoError(t, os.WriteFile(cfg.Credentials, must(jwt.FormatUserConfig(token, must(user.Seed()))), 0o600))

	_, err := messages.Connect(t.Context(), messages.Config{URL: cfg.URL, Credentials: cfg.Credentials})
	require.ErrorContains(t, err, "certificate")
	_, err = messages.Connect(t.Context(), messages.Config{URL: cfg.URL, CA: cfg.CA})
	require.ErrorContains(t, err, "Authorization Violation")
	q, err := messages.Connect(t.Context(), cfg)
	require.NoError(t, err)
	q.Close()
}
