package worker

import (
	"context"
	"sync"

	"qfleet/messages"
)

// slots limits the runs under way, and keeps half of the room for changes.
type slots struct {
	all, low chan struct{}
}

func newSlots(n int) *slots {
	return &slots{all: make(chan struct{}, n), low: make(chan struct{}, max(1, n/2))}
}

// ticket is one run's share of the slots. It can be given up and taken again.
type ticket struct {
	pools []chan struct{}

	mu     sync.Mutex
	taken  int // of pools
	closed bool
}

func (s *slots) newTicket(lane messages.Lane) *ticket {
	if lane == messages.Low {
		return &ticket{pools: []chan struct{}{s.low, s.all}}
	}
	return &ticket{pools: []chan struct{}{s.all}}
}

// take waits for room, and reports whether it came before ctx ended.
func (t *ticket) take(ctx context.Context) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.taken < len(t.pools) {
		if t.closed || ctx.Err() != nil {
			t.release()
			return false
		}
		select {
		case t.pools[t.taken] <- struct{}{}:
			t.taken++
		case <-ctx.Done():
		}
	}
	return true
}

func (t *ticket) free() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.release()
}

// close frees the slot for good, though a step that was left behind may ask again.
func (t *ticket) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.release()
}

func (t *ticket) release() {
	for ; t.taken > 0; t.taken-- {
		<-t.pools[t.taken-1]
	}
}
