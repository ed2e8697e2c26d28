package messages_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
)

func ask(t *testing.T, q *messages.Queue, text string) ([]byte, error) {
	return q.Ask(t.Context(), spec.Question{Query: spec.Query{Text: text}})
}

func serveQueries(t *testing.T, q *messages.Queue, answer func(text string) ([]byte, error)) {
	stop, err := q.Answer(t.Context(), func(_ context.Context, query spec.Question) ([]byte, error) { return answer(query.Query.Text) })
	require.NoError(t, err)
	t.Cleanup(stop)
}

func TestAStepWaitsForABundleWhateverTheMessage(t *testing.T) {
	t.Parallel()
	q, _ := testsite.Queue(t)
	failures := map[string]error{
		"plain":      messages.ErrNoBundle,
		"wrapped":    fmt.Errorf("not yet: %w", messages.ErrNoBundle),
		"look-alike": errors.New(messages.ErrNoBundle.Error()),
		"wordless":   errors.New(""),
	}
	serveQueries(t, q, func(text string) ([]byte, error) { return nil, failures[text] })
	for text, failure := range failures {
		_, err := ask(t, q, text)
		require.Error(t, err, text)
		assert.Equal(t, errors.Is(failure, messages.ErrNoBundle), fault.Is(err, fault.Waiting), text)
	}
}

func TestAStepWaitsForTheBundleOfAProducerWithoutCodes(t *testing.T) {
	t.Parallel()
	q, url := testsite.Queue(t)
	conn := testsite.JetStream(t, url).Conn()
	_, err := conn.Subscribe("qfleet.ask", func(msg *nats.Msg) {
		_ = msg.Respond([]byte(`{"v":1,"body":{"error":"no producer has a bundle to answer the step's query from"}}`))
	})
	require.NoError(t, err)
	require.NoError(t, conn.Flush())
	_, err = ask(t, q, "any")
	assert.True(t, fault.Is(err, fault.Waiting), err)
}

func TestAPanicFailsOneQuery(t *testing.T) {
	t.Parallel()
	q, _ := testsite.Queue(t)
	large := strings.Repeat("x", 1<<20+1)
	serveQueries(t, q, func(text string) ([]byte, error) {
		if text == "bad" {
			panic("boom")
		}
		return []byte(large), nil
	})
	_, err := ask(t, q, "bad")
	require.ErrorContains(t, err, "panic: boom")
	answer, err := ask(t, q, "good")
	require.NoError(t, err)
	assert.Len(t, answer, len(large))
}

func TestAPanicFailsOneRequestToAcceptAnOlderBundle(t *testing.T) {
	t.Parallel()
	q, _ := testsite.Queue(t)
	stop, err := q.OnAcceptOlder(func() error { panic("boom") })
	require.NoError(t, err)
	defer stop()
	require.ErrorContains(t, q.AcceptOlder(t.Context()), "panic: boom")
}
