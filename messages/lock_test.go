package messages_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"qfleet/internal/testing/testsite"
)

func TestALockHasOneHolderAtATime(t *testing.T) {
	t.Parallel()
	q, _ := testsite.Queue(t)
	var holders, turns atomic.Int32
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			return q.Lock(t.Context(), "a", func(ctx context.Context) error {
				defer holders.Add(-1)
				assert.EqualValues(t, 1, holders.Add(1))
				return q.Lock(ctx, "another name", func(context.Context) error { turns.Add(1); return nil })
			})
		})
	}
	require.NoError(t, group.Wait())
	assert.EqualValues(t, 8, turns.Load())
}

func TestALockIsGivenBackHoweverItsHolderEnds(t *testing.T) {
	t.Parallel()
	q, _ := testsite.Queue(t)
	failure := errors.New("it failed")
	ctx, cancel := context.WithCancel(t.Context())
	require.ErrorIs(t, q.Lock(ctx, "a", func(context.Context) error { cancel(); return failure }), failure)

	ctx, cancel = context.WithTimeout(t.Context(), 10*time.Second) // Less than it takes to run out.
	defer cancel()
	require.NoError(t, q.Lock(ctx, "a", func(context.Context) error { return nil }))
}

func TestAFrozenHolderLosesItsLockAndCannotFreeTheNext(t *testing.T) {
	t.Parallel()
	q, _ := testsite.Queue(t)
	held, thaw, done := make(chan context.Context), make(chan struct{}), make(chan error)
	go func() {
		done <- q.Lock(t.Context(), "a", func(ctx context.Context) error { held <- ctx; <-thaw; return nil })
	}()
	frozen := <-held
	require.NoError(t, q.Lock(t.Context(), "a", func(context.Context) error {
		assert.ErrorContains(t, context.Cause(frozen), "a lock was needed for longer")
		close(thaw)
		require.NoError(t, <-done)
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		assert.ErrorIs(t, q.Lock(ctx, "a", func(context.Context) error { return nil }), context.DeadlineExceeded)
		return nil
	}))
}
