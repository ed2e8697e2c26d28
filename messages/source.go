package messages

import "context"

// Source is what the leader has found at the source, and not accepted.
type Source struct {
	// Error is why the last look failed, if it did.
	Error string `json:"error,omitempty"`
	// Refused lists the last bundles that were faulty, or older than the accepted one.
	Refused []Refusal `json:"refused,omitempty"`
}

// Refusal is a bundle that was not accepted.
type Refusal struct {
	Commit string `json:"commit"`
	Error  string `json:"error"`
	// After is the number of the bundle that stood at the time.
	After uint64 `json:"after"`
}

const sourceKey = "source"

// PutSource stores the record.
func (q *Queue) PutSource(ctx context.Context, s Source) error { return put(ctx, q.meta, sourceKey, s) }
