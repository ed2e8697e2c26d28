package producer

import (
	"context"
	"errors"
	"time"

	"qfleet/messages"
)

// dropState removes the state of a target that has no spec. One that a worker is
// using is left to the next sweep, as a state is also the target's lease.
func (l *leader) dropState(ctx context.Context, state *messages.State) error {
	if state.Revision == 0 || state.Held(time.Now()) {
		return nil
	}
	err := l.Queue.DeleteState(ctx, state)
	if errors.Is(err, messages.ErrConflict) {
		return nil
	}
	return err
}

// collectBlobs removes the contents that no spec refers to.
func (l *leader) collectBlobs(ctx context.Context) (err error) {
	used := map[string]bool{}
	for _, stored := range l.specs {
		used[stored.Blob] = true
		for _, sum := range stored.Blobs() {
			used[sum] = true
		}
	}
	l.blobs, err = l.Queue.CollectBlobs(ctx, used)
	return err
}
