package messages

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"qfleet/internal/core/spec"
)

// UnreadableSet has the unreadable records of one bucket, by key.
type UnreadableSet map[string]*Unreadable

// SetOf indexes records by their targets.
func SetOf(records []*Unreadable) UnreadableSet {
	set := make(UnreadableSet, len(records))
	for _, record := range records {
		set[record.key] = record
	}
	return set
}

// Of returns the target's record, or nil if it is not in the set.
func (s UnreadableSet) Of(t spec.Target) *Unreadable {
	if len(s) == 0 {
		return nil
	}
	return s[key(t)]
}

// Has reports whether the set has the record at the same revision.
func (s UnreadableSet) Has(record *Unreadable) bool {
	own := s[record.key]
	return own != nil && own.Revision == record.Revision
}

// Remove takes a record, which may be nil, out of the set.
func (s UnreadableSet) Remove(record *Unreadable) {
	if record != nil {
		delete(s, record.key)
	}
}

// UnreadableSpecs finds the spec records that cannot be read. It fetches none of
// the revisions that the caller knows to be sound.
func (q *Queue) UnreadableSpecs(ctx context.Context, sound map[uint64]bool) ([]*Unreadable, error) {
	bad := UnreadableSet{}
	err := q.specs.each(ctx, ">", func(listed jetstream.KeyValueEntry) error {
		if sound[listed.Revision()] {
			return nil
		}
		entry, err := q.specs.get(ctx, listed.Key())
		if entry == nil || err != nil {
			return err
		}
		_, err = q.decodeSpec(ctx, entry)
		return setAside(bad, err)
	}, jetstream.MetaOnly())
	return sortedByName(bad), err
}

// DropCorruptSpec removes a spec record that could not be read, unless it has changed.
// It refuses one of a later release.
func (q *Queue) DropCorruptSpec(ctx context.Context, record *Unreadable) error {
	return q.specs.dropCorrupt(ctx, record)
}

// DropCorruptState is DropCorruptSpec for a state record.
func (q *Queue) DropCorruptState(ctx context.Context, record *Unreadable) error {
	return q.states.dropCorrupt(ctx, record)
}

func (b *bucket) dropCorrupt(ctx context.Context, record *Unreadable) error {
	if record.Newer() {
		return record
	}
	return b.remove(ctx, record.key, record.Revision)
}
