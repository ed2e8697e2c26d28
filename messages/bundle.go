package messages

import (
	"context"
	"time"

	"qfleet/internal/spec"
)

// Bundle is the newest bundle that a producer accepted.
type Bundle struct {
	spec.Origin
	SHA      string    `json:"sha"`
	Accepted time.Time `json:"accepted"`
	// Passed lists earlier bundles with the same commit time. Time cannot tell
	// that they are older.
	Passed []string `json:"passed,omitempty"`
	// Stored is set once all of the bundle's specs are in the bucket.
	Stored   bool           `json:"stored,omitempty"`
	Problems []spec.Problem `json:"problems,omitempty"`

	// Revision is the record's own; 0 if no bundle was ever accepted.
	Revision uint64 `json:"-"`
}

const bundleKey = "bundle"

// Bundle reads the record of the newest bundle.
func (q *Queue) Bundle(ctx context.Context) (Bundle, error) {
	b, revision, err := read[Bundle](ctx, q.meta, bundleKey)
	b.Revision = revision
	return b, err
}

// PutBundle stores b and updates its Revision, unless the record has changed.
func (q *Queue) PutBundle(ctx context.Context, b *Bundle) error {
	revision, err := write(ctx, q.meta, bundleKey, b, b.Revision)
	if err == nil {
		b.Revision = revision
	}
	return err
}
