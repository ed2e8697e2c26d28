package testsite

import (
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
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

// JetStream connects to a NATS server as any other client would.
func JetStream(t testing.TB, url string) jetstream.JetStream {
	t.Helper()
	conn, err := nats.Connect(url)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	return js
}
