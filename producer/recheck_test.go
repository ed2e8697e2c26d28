package producer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/spec"
)

type answerFunc func(context.Context, spec.Query) ([]byte, error)

func (f answerFunc) Answer(ctx context.Context, query spec.Query) ([]byte, error) {
	return f(ctx, query)
}

// tracking returns a service that tracks one query of each text, all last answered
// with "same", and the specs of their steps.
func tracking(texts ...string) (*queryService, map[spec.Target]*spec.Spec) {
	s := &queryService{log: slog.New(slog.DiscardHandler), tracked: map[spec.Question]string{}}
	specs := map[spec.Target]*spec.Spec{}
	for i, text := range texts {
		target := spec.NamespaceTarget("east", fmt.Sprint(i))
		specs[target] = &spec.Spec{Target: target, Parts: []spec.Part{{Integration: "step", Fingerprint: "f"}}}
		query := spec.Question{Target: target, Step: "step", Fingerprint: "f", Query: spec.Query{Text: text}}
		s.tracked[query] = spec.Sum([]byte("same"))
	}
	return s, specs
}

func TestAQueryWithoutAnAnswerCountsAsChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, specs := tracking("same", "other", "fails", "fails", "hangs", "hangs", "panics")
		var runs atomic.Int64
		start := time.Now()
		changed, err := s.advance(t.Context(), answerFunc(func(ctx context.Context, query spec.Query) ([]byte, error) {
			runs.Add(1)
			switch query.Text {
			case "fails":
				return nil, errors.New("502 Bad Gateway")
			case "panics":
				panic("boom")
			case "hangs":
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return []byte(query.Text), nil
		}), specs)
		require.NoError(t, err)

		var texts []string
		for _, query := range changed {
			texts = append(texts, query.Query.Text)
		}
		assert.ElementsMatch(t, []string{"other", "fails", "fails", "hangs", "hangs", "panics"}, texts)
		assert.EqualValues(t, 5, runs.Load(), "once for each distinct query")
		assert.Equal(t, recheckTimeout, time.Since(start))
	})
}

func TestLosingTheLeadChangesNoAnswer(t *testing.T) {
	s, specs := tracking("same")
	ctx, resign := context.WithCancel(t.Context())
	changed, err := s.advance(ctx, answerFunc(func(ctx context.Context, _ spec.Query) ([]byte, error) {
		resign()
		return nil, ctx.Err()
	}), specs)
	require.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, changed)
}
