package producer

import (
	"context"
	"errors"
	"maps"
	"slices"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// A record that cannot be read stops its own target and nothing else.
//
//   - A corrupt spec is written anew: from the leader's copy if it has one, or else from
//     the bundle. One that the bundle does not want is removed.
//   - A corrupt state is left for an operator to replay, as it may have had a step's
//     checkpoint. One whose target has no spec is removed.
//   - A corrupt shard record is written anew.
//   - A record of a later release is left as it is, with all that it might refer to.

// repairSpecs finds the specs that have become unreadable, and mends what it can.
func (l *leader) repairSpecs(ctx context.Context) error {
	sound := map[uint64]bool{}
	err := l.exclusively(ctx, func() error {
		for _, stored := range l.specs {
			sound[stored.Revision] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	records, err := l.Queue.UnreadableSpecs(ctx, sound)
	if err != nil {
		return err
	}
	return l.exclusively(ctx, func() error {
		found := messages.SetOf(records)
		if l.isOutdatedBy(found) {
			l.loaded = false
			l.refetch() // Only the bundle can say what belongs there.
			return nil
		}
		l.warnOfNew(found, l.unreadableSpecs)
		l.unreadableSpecs = found
		if err := l.rewriteCorruptSpecs(ctx); err != nil {
			return err
		}
		return l.dropUnwantedCorruptSpecs(ctx)
	})
}

// repairShards announces again the shards whose records have become corrupt.
func (l *leader) repairShards(ctx context.Context) error {
	announced, err := l.Queue.Shards(ctx)
	if err != nil {
		return err
	}
	return l.exclusively(ctx, func() error {
		for name, shard := range l.shards {
			_, readable := announced[name]
			configured := shard.Lease > 0
			if readable || !configured {
				continue
			}
			if err := l.Queue.PutShard(ctx, shard); err != nil {
				return err
			}
		}
		return nil
	})
}

// isOutdatedBy reports whether another process has written a spec of a later release,
// or has mended or removed a record that the copy lacks.
func (l *leader) isOutdatedBy(found messages.UnreadableSet) bool {
	for _, record := range l.unreadableSpecs {
		if !found.Has(record) {
			return true
		}
	}
	for _, record := range found {
		if record.Newer() && !l.unreadableSpecs.Has(record) {
			return true
		}
	}
	return false
}

func (l *leader) warnOfNew(found, known messages.UnreadableSet) {
	for _, record := range found {
		if !known.Has(record) {
			l.Log.Error("cannot read a stored record", "error", record)
		}
	}
}

func (l *leader) noteUnreadableStates(records []*messages.Unreadable) {
	found := messages.SetOf(records)
	l.warnOfNew(found, l.unreadableStates)
	l.unreadableStates = found
}

// withoutUnreadable drops the items that a worker would have to skip.
func (l *leader) withoutUnreadable(items []messages.Item) []messages.Item {
	return slices.DeleteFunc(items, func(item messages.Item) bool {
		return l.unreadableStates.Of(item.Target) != nil || l.unreadableSpecs.Of(item.Target) != nil
	})
}

func (l *leader) rewriteCorruptSpecs(ctx context.Context) error {
	for target, stored := range l.specs {
		record := l.unreadableSpecs.Of(target)
		if record == nil || record.Newer() {
			continue
		}
		l.unreadableSpecs.Remove(record)
		written, err := l.Queue.PutSpec(ctx, stored.Spec, record.Revision)
		if errors.Is(err, messages.ErrConflict) {
			continue // A bundle has replaced it since it was read.
		}
		if err != nil {
			l.loaded = false
			return err
		}
		l.specs[target] = written
		delete(l.justQueued, target) // Workers have dropped its item.
	}
	return nil
}

// dropUnwantedCorruptSpecs must follow rewriteCorruptSpecs.
func (l *leader) dropUnwantedCorruptSpecs(ctx context.Context) error {
	if !l.hasStoredBundle() || len(l.bundle.Problems) > 0 {
		return nil // The record may be that of a target which is still wanted.
	}
	for _, record := range l.unreadableSpecs {
		if record.Newer() {
			continue
		}
		if err := ignoreConflict(l.Queue.DropCorruptSpec(ctx, record)); err != nil {
			return err
		}
		l.unreadableSpecs.Remove(record)
	}
	return nil
}

// dropUnwantedCorruptStates removes those that no operator could replay.
func (l *leader) dropUnwantedCorruptStates(ctx context.Context) error {
	if len(l.unreadableStates) == 0 || len(l.unreadableSpecs) > 0 {
		return nil // An unreadable spec does not say whose it is.
	}
	unwanted := maps.Clone(l.unreadableStates)
	for target := range l.specs {
		unwanted.Remove(unwanted.Of(target))
	}
	for _, record := range unwanted {
		if record.Newer() {
			continue
		}
		if err := ignoreConflict(l.Queue.DropCorruptState(ctx, record)); err != nil {
			return err
		}
	}
	return nil
}

func (l *leader) hasStoredBundle() bool { return l.storedSHA != "" }

// withoutNewer drops the changed specs whose records are of a later release.
func (l *leader) withoutNewer(changed []*spec.Spec) []*spec.Spec {
	if !l.hasNewerSpecs() {
		return changed
	}
	// The compiler counts on being given back all that it returned.
	l.compiler = compile.NewCompiler(l.Integrations, l.archive.Files())
	return slices.DeleteFunc(changed, func(s *spec.Spec) bool {
		record := l.unreadableSpecs.Of(s.Target)
		return record != nil && record.Newer()
	})
}

// specRevision returns the revision of a target's spec record, readable or not; 0 if there is none.
func (l *leader) specRevision(target spec.Target) uint64 {
	if record := l.unreadableSpecs.Of(target); record != nil {
		return record.Revision
	}
	if stored := l.specs[target]; stored != nil {
		return stored.Revision
	}
	return 0
}

func (l *leader) hasNewerSpecs() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(l.unreadableSpecs)), (*messages.Unreadable).Newer)
}

func ignoreConflict(err error) error {
	if errors.Is(err, messages.ErrConflict) {
		return nil
	}
	return err
}
