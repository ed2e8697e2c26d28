package remote

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/permit"
	"qfleet/internal/core/slot"
)

// fakeHost answers in memory, after a delay.
type fakeHost struct {
	delay    time.Duration
	requests atomic.Int32
}

func (h *fakeHost) RoundTrip(request *http.Request) (*http.Response, error) {
	h.requests.Add(1)
	select {
	case <-time.After(h.delay):
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("answer"))}, nil
}

func ask(ctx context.Context, t Transport, method string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://host.invalid/", nil)
	if err != nil {
		return nil, err
	}
	return t.RoundTrip(request)
}

// fakeSlot is a run's slot, which it holds at first.
type fakeSlot struct {
	free  atomic.Bool
	takes atomic.Int32
}

func (s *fakeSlot) in(ctx context.Context) context.Context {
	return slot.YieldWhenSlow(ctx, func() { s.free.Store(true) }, func(context.Context) bool {
		s.takes.Add(1)
		s.free.Store(false)
		return true
	})
}

// pass lets the bubble's clock run, and everything react to that.
func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func TestOnlyWritesNeedAPermit(t *testing.T) {
	lost := errors.New("the lease is lost")
	granted := permit.Grant(t.Context(), func() error { return nil })
	revoked := permit.Grant(t.Context(), func() error { return lost })
	for name, c := range map[string]struct {
		ctx    context.Context
		method string
		sent   bool
	}{
		"GET":               {t.Context(), http.MethodGet, true},
		"HEAD":              {revoked, http.MethodHead, true},
		"POST":              {t.Context(), http.MethodPost, false},
		"POST that reads":   {Reading(revoked), http.MethodPost, true},
		"permitted PUT":     {granted, http.MethodPut, true},
		"DELETE, too late":  {revoked, http.MethodDelete, false},
		"unheard-of method": {t.Context(), "PURGE", false},
	} {
		host := &fakeHost{}
		response, err := ask(c.ctx, Transport{Base: host}, c.method)
		assert.Equal(t, c.sent, host.requests.Load() == 1, name)
		if c.sent {
			require.NoError(t, err, name)
			response.Body.Close()
		} else {
			assert.Equal(t, permit.MayWrite(c.ctx), Brief(err), name)
		}
	}
}

func TestASlotIsFreeUntilASlowBodyIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var own fakeSlot
		response, err := ask(own.in(t.Context()), Transport{Base: &fakeHost{}}, http.MethodGet)
		require.NoError(t, err)
		assert.False(t, own.free.Load(), "a quick answer keeps the slot")
		pass(time.Second)
		assert.True(t, own.free.Load())
		response.Body.Close()
		response.Body.Close()
		assert.False(t, own.free.Load())
		assert.EqualValues(t, 1, own.takes.Load())
	})
}

func TestABodyIsCutOffAtTheLimit(t *testing.T) {
	response, err := ask(t.Context(), Transport{Base: &fakeHost{}, Limit: 3}, http.MethodGet)
	require.NoError(t, err)
	defer response.Body.Close()
	_, err = io.ReadAll(response.Body)
	assert.Error(t, err)
}

func TestAHostThatHangsGetsALimitedNumberOfRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := &fakeHost{delay: time.Hour}
		ctx, cancel := context.WithCancel(t.Context())
		slots := make([]fakeSlot, requestsPerHost+1)
		for i := range slots {
			go ask(slots[i].in(ctx), Transport{Base: host}, http.MethodGet) //nolint:errcheck,bodyclose // The bodies are left open on purpose.
		}
		pass(time.Second)
		assert.EqualValues(t, requestsPerHost, host.requests.Load())
		for i := range slots {
			assert.True(t, slots[i].free.Load(), "also while it waits for its turn")
		}
		leave, err := hosts.enter(ctx, "other.invalid")
		require.NoError(t, err)
		leave()

		pass(time.Hour)
		cancel()
		synctest.Wait()
		assert.Empty(t, hosts.busy, "a body that is never closed is given up with its context")
	})
}

func TestAllWhoWaitForALoadFreeTheirSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := NewCache[string, int](1)
		load := func(ctx context.Context) (int, time.Duration, error) { return 1, time.Hour, Sleep(ctx, 10*time.Second) }
		slots := make([]fakeSlot, 2)
		for i := range slots {
			go cache.Get(slots[i].in(t.Context()), "a", load) //nolint:errcheck // Only the slots matter.
		}
		pass(time.Second)
		assert.True(t, slots[0].free.Load() && slots[1].free.Load())
		pass(time.Minute)
		for i := range slots {
			assert.EqualValues(t, 1, slots[i].takes.Load(), "the load itself takes nobody's slot")
		}
	})
}

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.ErrorIs(t, Sleep(ctx, time.Hour), context.DeadlineExceeded)
	})
}
