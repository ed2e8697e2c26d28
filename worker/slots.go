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
	held   int // of pools
	closed bool
}

func (s *slots) newTicket(lane messages.Lane) *ticket {
	if lane == messages.Low {
		return &ticket{pools: []chan struct{}{s.low, s.all}}
	}
	return &ticket{pools: []chan struct{}{s.all}}
}

// take waits for room, and reports whether it came before ctx ended.
func (s *ticket) take(ctx context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.held < len(s.pools) {
		if s.closed || ctx.Err() != nil {
			s.release()
			return false
		}
		select {
		case s.pools[s.held] <- struct{}{}:
			s.held++
		case <-ctx.Done():
		}
	}
	return true
}

func (s *ticket) free() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release()
}

// close frees the slot for good, though a step that was left behind may ask again.
func (s *ticket) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.release()
}

func (s *ticket) release() {
	for ; s.held > 0; s.held-- {
		<-s.pools[s.held-1]
	}
}
