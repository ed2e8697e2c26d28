package messages_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
)

// relay connects to NATS over a wire that is meddled with.
func relay(t *testing.T, url string, meddle func(data []byte) (pass bool)) (*messages.Queue, error) {
	wire := testenv.NewWire(t, strings.TrimPrefix(url, "nats://"), meddle)
	return messages.Connect(t.Context(), messages.Config{URL: "nats://" + wire.Address, Log: slog.New(slog.DiscardHandler)})
}

func TestAListingWhoseAnswerIsLostDoesNotUseUpItsCallersTime(t *testing.T) {
	t.Parallel()
	_, url := testsite.Queue(t)
	var cut atomic.Bool
	q, err := relay(t, url, func(data []byte) bool {
		return !bytes.Contains(data, []byte("consumer_create_response")) || cut.Swap(true)
	})
	require.NoError(t, err)
	t.Cleanup(q.Close)

	ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
	defer cancel()
	require.ErrorIs(t, q.Compact(ctx), context.DeadlineExceeded)
	require.NoError(t, q.Compact(ctx))
}

func TestConnectingOutlastsAStreamThatIsNotFoundForAMoment(t *testing.T) {
	t.Parallel()
	_, url := testsite.Queue(t)
	for denied := int32(1); ; denied++ {
		var lookups atomic.Int32
		q, err := relay(t, url, func(data []byte) bool {
			if _, name, ok := bytes.Cut(data, []byte("$JS.API.STREAM.INFO.")); ok && lookups.Add(1) == denied {
				name[0] = 'x' // The server has no such stream.
			}
			return true
		})
		require.NoError(t, err, "lookup %d", denied)
		q.Close()
		if lookups.Load() < denied {
			require.Greater(t, denied, int32(5), "each stream is looked up")
			return
		}
	}
}
