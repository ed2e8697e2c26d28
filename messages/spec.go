package messages

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"qfleet/internal/core/spec"
)

// StoredSpec is a spec in its bucket.
type StoredSpec struct {
	*spec.Spec
	Revision uint64
	// Blob is set if the spec is too large for a message, and is itself a blob.
	Blob string
}

type specRecord struct {
	Spec *spec.Spec `json:"spec,omitempty"`
	Blob string     `json:"blob,omitempty"`
}

// Spec reads a target's spec. It is nil if there is none.
func (q *Queue) Spec(ctx context.Context, t spec.Target) (*StoredSpec, error) {
	entry, err := q.specs.get(ctx, key(t))
	if entry == nil || err != nil {
		return nil, err
	}
	return q.decodeSpec(ctx, entry)
}

// Specs reads every spec. It fails if one is unreadable; ScanSpecs does not.
func (q *Queue) Specs(ctx context.Context) (map[spec.Target]*StoredSpec, error) {
	all, unreadable, err := q.ScanSpecs(ctx)
	if err == nil && len(unreadable) > 0 {
		err = unreadable[0]
	}
	return all, err
}

// ScanSpecs reads every spec that can be read, and lists the records that cannot.
func (q *Queue) ScanSpecs(ctx context.Context) (map[spec.Target]*StoredSpec, []*Unreadable, error) {
	all := map[spec.Target]*StoredSpec{}
	unreadable, err := q.specs.scan(ctx, func(entry jetstream.KeyValueEntry) error {
		stored, err := q.decodeSpec(ctx, entry)
		if err == nil {
			all[stored.Target] = stored
		}
		return err
	})
	return all, unreadable, err
}

func (q *Queue) decodeSpec(ctx context.Context, entry jetstream.KeyValueEntry) (*StoredSpec, error) {
	record, err := decodeEntry[specRecord](entry)
	if err != nil {
		return nil, err
	}
	stored := &StoredSpec{Spec: record.Spec, Revision: entry.Revision(), Blob: record.Blob}
	if record.Blob != "" {
		if stored.Spec, err = q.specInBlob(ctx, entry, record.Blob); err != nil {
			return nil, err
		}
	}
	if stored.Spec == nil || key(stored.Target) != entry.Key() {
		return nil, corrupt(entry, "it is not the spec of that target")
	}
	return stored, nil
}

func (q *Queue) specInBlob(ctx context.Context, entry jetstream.KeyValueEntry, sum string) (*spec.Spec, error) {
	data, err := q.Blob(ctx, sum)
	if err != nil {
		err = q.specs.wrap(entry.Key(), err)
		// The blob of a spec that has just been replaced may be gone. That of a current one may not.
		isLost := errors.Is(err, ErrNoBlob) && q.specs.isCurrent(ctx, entry)
		if isLost || errors.Is(err, errCorrupt) || errors.Is(err, ErrNewerFormat) {
			return nil, unreadable(entry, err)
		}
		return nil, err
	}
	record, err := decode[specRecord]("content "+sum, data)
	if err != nil {
		return nil, unreadable(entry, q.specs.wrap(entry.Key(), err))
	}
	return record.Spec, nil
}

// PutSpec stores a spec in place of the one at revision, which is 0 for none.
// The blobs that it refers to must be stored first.
func (q *Queue) PutSpec(ctx context.Context, s *spec.Spec, revision uint64) (*StoredSpec, error) {
	stored := &StoredSpec{Spec: s}
	data, err := encode(specRecord{Spec: s})
	if err == nil && len(data) > chunkSize {
		stored.Blob = spec.Sum(data)
		if err = q.PutBlob(ctx, data); err == nil {
			data, err = encode(specRecord{Blob: stored.Blob})
		}
	}
	if err == nil {
		stored.Revision, err = q.specs.swap(ctx, key(s.Target), data, revision)
	}
	return stored, err
}

// DeleteSpec removes a spec, unless it has changed.
func (q *Queue) DeleteSpec(ctx context.Context, s *StoredSpec) error {
	return q.specs.remove(ctx, key(s.Target), s.Revision)
}
