package remote

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, loads := NewCache[string, int](2), 0
		var failure error
		load := func(ctx context.Context) (int, time.Duration, error) {
			loads++
			n := loads
			time.Sleep(time.Second)
			return n, time.Hour, errors.Join(failure, ctx.Err())
		}
		get := func(key string) int {
			n, err := cache.Get(t.Context(), key, load)
			require.NoError(t, err)
			return n
		}
		abandon := func(key string) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			_, err := cache.Get(ctx, key, load)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			synctest.Wait()
		}

		abandon("a")
		assert.Equal(t, 1, get("a"), "a load is shared, and survives its first caller")
		assert.Equal(t, 1, get("a"))
		time.Sleep(time.Hour)
		assert.Equal(t, 2, get("a"), "expired")

		abandon("b")
		cache.Forget("b")
		assert.Equal(t, 4, get("b"), "a load from before Forget is not used")
		assert.Equal(t, 5, get("c"))
		assert.Equal(t, 6, get("a"), "pushed out")

		synctest.Wait() // The load from before Forget also reads failure.
		failure = errors.New("down")
		_, err := cache.Get(t.Context(), "d", load)
		require.ErrorIs(t, err, failure)
		failure = nil
		assert.Equal(t, 8, get("d"), "errors are not kept")
	})
}

func TestAPanicInALoadFailsOnlyThatLoad(t *testing.T) {
	cache := NewCache[string, int](1)
	_, err := cache.Get(t.Context(), "a", func(context.Context) (int, time.Duration, error) { panic("a parser gave up") })
	require.ErrorContains(t, err, "qfleet has a bug: panic: a parser gave up")

	n, err := cache.Get(t.Context(), "a", func(context.Context) (int, time.Duration, error) { return 1, time.Hour, nil })
	require.NoError(t, err)
	assert.Equal(t, 1, n)
}

func TestReadAll(t *testing.T) {
	text, err := ReadAll(strings.NewReader(strings.Repeat("x", 1<<20)), 1<<20)
	require.NoError(t, err)
	assert.Len(t, text, 1<<20)
	_, err = ReadAll(strings.NewReader(strings.Repeat("x", 1<<20+1)), 1<<20)
	assert.EqualError(t, err, "it is larger than 1 MiB")
}
