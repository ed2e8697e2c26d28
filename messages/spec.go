package messages

import (
	"context"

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

// Specs reads every spec.
func (q *Queue) Specs(ctx context.Context) (map[spec.Target]*StoredSpec, error) {
	all := map[spec.Target]*StoredSpec{}
	return all, q.specs.each(ctx, ">", func(entry jetstream.KeyValueEntry) error {
		stored, err := q.decodeSpec(ctx, entry)
		if err == nil {
			all[stored.Target] = stored
		}
		return err
	})
}

func (q *Queue) decodeSpec(ctx context.Context, entry jetstream.KeyValueEntry) (*StoredSpec, error) {
	record, err := decodeEntry[specRecord](entry)
	if err != nil {
		return nil, err
	}
	stored := &StoredSpec{Spec: record.Spec, Revision: entry.Revision(), Blob: record.Blob}
	if record.Blob != "" {
		data, err := q.Blob(ctx, record.Blob)
		if err == nil {
			record, err = decode[specRecord]("content "+record.Blob, data)
		}
		if err != nil {
			return nil, q.specs.wrap(entry.Key(), err)
		}
		stored.Spec = record.Spec
	}
	if stored.Spec == nil {
		return nil, q.specs.wrap(entry.Key(), errCorrupt)
	}
	return stored, nil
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
