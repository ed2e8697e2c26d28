package remote

import (
	"context"
	"time"

	"qfleet/internal/core/slot"
)

// Yield gives up the worker's slot if the time until done is long. Requests under
// the returned context leave the slot alone.
//
// Use it around a call that holds a lock, or that waits between requests. To take a
// slot back while holding a lock could wait for runs that are waiting for that lock.
func Yield(ctx context.Context) (_ context.Context, done func()) {
	return slot.Unyielding(ctx), slot.YieldIfSlow(ctx)
}

// Sleep pauses between attempts, without holding a slot for long. It fails if ctx ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	defer slot.YieldIfSlow(ctx)()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause):
		return nil
	}
}
