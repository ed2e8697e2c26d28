package producer_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations/all"
	"qfleet/internal/bundle/source"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
	"qfleet/producer"
)

// stallingLog stops the goroutine that logs a message, until the test ends.
type stallingLog struct {
	slog.Handler
	at      string
	stalled chan struct{}
	ended   <-chan struct{}
}

func (s stallingLog) Enabled(context.Context, slog.Level) bool { return true }

func (s stallingLog) Handle(_ context.Context, record slog.Record) error {
	if record.Message == s.at {
		close(s.stalled)
		<-s.ended
	}
	return nil
}

func TestASlowSweepKeepsNoBundleWaiting(t *testing.T) {
	t.Parallel()
	site := testsite.New(t)
	site.Cluster("east", "https://127.0.0.1:1")
	site.Namespace("east", "a")
	site.Commit()
	queue, _ := testsite.Queue(t)
	from, err := source.Open(site.Bundle, source.Options{})
	require.NoError(t, err)
	list, err := all.List().Select(nil, nil)
	require.NoError(t, err)
	log := stallingLog{Handler: slog.DiscardHandler, at: "sweep queued targets that are behind", stalled: make(chan struct{}), ended: t.Context().Done()}
	p := producer.New(producer.Config{Queue: queue, Source: from, Integrations: list, Log: slog.New(log), SweepInterval: 10 * time.Millisecond})
	done := make(chan error)
	go func() { done <- p.Run(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-done) })
	<-p.Ready()

	require.NoError(t, queue.DropItems(t.Context()))
	<-log.stalled
	commit := site.Commit()
	p.Hint()
	testenv.Eventually(t, "the next bundle", func() bool {
		bundle, _ := queue.Bundle(t.Context())
		return bundle.Commit == commit && bundle.Stored
	})
}
