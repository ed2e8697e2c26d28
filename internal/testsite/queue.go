package testsite

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/messages"
)

// Queue starts a NATS server for this test, and returns a connection and its URL.
func Queue(t testing.TB) (*messages.Queue, string) {
	t.Helper()
	quiet := slog.New(slog.DiscardHandler)
	server, err := messages.StartServer(messages.ServerConfig{Listen: "127.0.0.1:0", Log: quiet})
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	q, err := messages.Connect(t.Context(), messages.Config{Server: server, Log: quiet})
	require.NoError(t, err)
	t.Cleanup(q.Close)
	return q, server.URL()
}
