package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"qfleet/internal/core/spec"
)

// Unreadable is the error of one record that is corrupt, or of a later release. Reading
// it again will not help, so readers of many records set it aside and go on.
type Unreadable struct {
	// Record is the bucket and the key.
	Record   string
	Revision uint64

	key string
	err error
}

func (u *Unreadable) Error() string { return u.err.Error() }
func (u *Unreadable) Unwrap() error { return u.err }

// Newer reports whether a later release wrote the record. It must then be left as it is.
func (u *Unreadable) Newer() bool { return errors.Is(u.err, ErrNewerFormat) }

// Of reports whether the record is the target's.
func (u *Unreadable) Of(t spec.Target) bool { return u.key == key(t) }

func recordName(entry jetstream.KeyValueEntry) string { return entry.Bucket() + " " + entry.Key() }

func unreadable(entry jetstream.KeyValueEntry, err error) error {
	return &Unreadable{Record: recordName(entry), Revision: entry.Revision(), key: entry.Key(), err: err}
}

func corrupt(entry jetstream.KeyValueEntry, why string) error {
	return unreadable(entry, fmt.Errorf("%s: %w: %s", recordName(entry), errCorrupt, why))
}

// scan visits every record, and returns those that visit finds unreadable.
func (b *bucket) scan(ctx context.Context, visit func(jetstream.KeyValueEntry) error) ([]*Unreadable, error) {
	bad := UnreadableSet{}
	err := b.each(ctx, ">", func(entry jetstream.KeyValueEntry) error { return setAside(bad, visit(entry)) })
	return sortedByName(bad), err
}

func sortedByName(sets ...UnreadableSet) []*Unreadable {
	var all []*Unreadable
	for _, set := range sets {
		all = slices.AppendSeq(all, maps.Values(set))
	}
	slices.SortFunc(all, func(a, b *Unreadable) int { return cmp.Compare(a.Record, b.Record) })
	return all
}
