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

// take waits for a slot. It returns nil if ctx ends first, and otherwise a
// function that frees the slot and may be called more than once.
func (s *slots) take(ctx context.Context, lane messages.Lane) (release func()) {
	needed := []chan struct{}{s.all}
	if lane == messages.Low {
		needed = []chan struct{}{s.low, s.all}
	}
	free := func(held []chan struct{}) {
		for _, pool := range held {
			<-pool
		}
	}
	for i, pool := range needed {
		if ctx.Err() != nil {
			free(needed[:i])
			return nil
		}
		select {
		case pool <- struct{}{}:
		case <-ctx.Done():
			free(needed[:i])
			return nil
		}
	}
	return sync.OnceFunc(func() { free(needed) })
}
