package messages_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testsite"
	"qfleet/messages"
)

// cutter forwards connections to NATS. Once, it cuts one in place of delivering the text.
func cutter(t *testing.T, url, text string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	var cut atomic.Bool
	forward := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", strings.TrimPrefix(url, "nats://"))
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(server, client) }()
		buffer := make([]byte, 1<<16)
		for {
			n, err := server.Read(buffer)
			if err != nil || bytes.Contains(buffer[:n], []byte(text)) && !cut.Swap(true) {
				return
			}
			if _, err := client.Write(buffer[:n]); err != nil {
				return
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go forward(client)
		}
	}()
	return "nats://" + listener.Addr().String()
}

func TestAListingWhoseAnswerIsLostDoesNotUseUpItsCallersTime(t *testing.T) {
	t.Parallel()
	_, url := testsite.Queue(t)
	q, err := messages.Connect(t.Context(), messages.Config{URL: cutter(t, url, "consumer_create_response"), Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(q.Close)

	ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
	defer cancel()
	require.ErrorIs(t, q.Compact(ctx), context.DeadlineExceeded)
	require.NoError(t, q.Compact(ctx))
}
