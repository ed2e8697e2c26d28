package producer

import (
	"context"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// dropState removes the state of a target that has no spec. One that a worker is
// using is left to the next sweep, as a state is also the target's lease.
func (l *leader) dropState(ctx context.Context, state *messages.State) error {
	if state.Revision == 0 || state.Held(time.Now()) {
		return nil
	}
	return ignoreConflict(l.Queue.DeleteState(ctx, state))
}

// collectStates removes the states whose targets have left the bundle.
func (l *leader) collectStates(ctx context.Context, states map[spec.Target]*messages.State) error {
	if !l.hasStoredBundle() {
		return nil // A spec may be missing only because it has yet to be written anew.
	}
	for target, state := range states {
		if l.specRevision(target) != 0 {
			continue
		}
		if err := l.dropState(ctx, state); err != nil {
			return err
		}
	}
	return l.dropUnwantedCorruptStates(ctx)
}

// collectGarbage removes the contents and tracked queries that no spec refers to. Only
// the removing keeps bundles waiting, as a new spec might take one up again.
func (l *leader) collectGarbage(ctx context.Context) error {
	listed, err := l.Queue.ListBlobs(ctx)
	if err != nil {
		return err
	}
	return l.exclusively(ctx, func() error {
		if err := l.collectBlobs(ctx, listed); err != nil {
			l.loaded = false
			return err
		}
		return l.queries.forget(ctx, l.specs)
	})
}

func (l *leader) collectBlobs(ctx context.Context, listed messages.BlobListing) (err error) {
	if l.hasNewerSpecs() { // They might refer to any.
		l.blobs = map[string]bool{}
		return nil
	}
	l.blobs, err = l.Queue.CollectListedBlobs(ctx, listed, l.usedBlobs())
	return err
}

func (l *leader) usedBlobs() map[string]bool {
	used := map[string]bool{}
	if l.archive != nil {
		for _, sum := range l.archive.Sums() {
			used[sum] = true
		}
	}
	for _, stored := range l.specs {
		used[stored.Blob] = true
		for _, sum := range stored.Blobs() {
			used[sum] = true
		}
	}
	return used
}
