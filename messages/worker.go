package messages

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Heartbeat is how often a worker renews its record. After three it counts as gone.
const Heartbeat = 10 * time.Second

// Worker is a worker's word on itself. Nothing depends on it but the status.
type Worker struct {
	ID      string `json:"id"`
	Version string `json:"version"`
	// Scope says which clusters it serves; empty for all.
	Scope   string    `json:"scope,omitempty"`
	Slots   int       `json:"slots"`
	Busy    int       `json:"busy"`
	Started time.Time `json:"started"`
	Seen    time.Time `json:"seen,omitzero"`
}

const workerKeys = "worker."

// Alive reports whether the worker was heard from lately.
func (w Worker) Alive(now time.Time) bool { return now.Sub(w.Seen) < 3*Heartbeat }

// PutWorker stores a worker's record.
func (q *Queue) PutWorker(ctx context.Context, w Worker) error {
	return put(ctx, q.meta, workerKeys+token(w.ID), w)
}

// DeleteWorker removes a worker's record.
func (q *Queue) DeleteWorker(ctx context.Context, id string) error {
	return q.meta.remove(ctx, workerKeys+token(id), 0)
}

// ForgetWorkers removes the records of workers that died.
func (q *Queue) ForgetWorkers(ctx context.Context) error {
	return q.meta.each(ctx, workerKeys+"*", func(entry jetstream.KeyValueEntry) error {
		if (Worker{Seen: entry.Created()}).Alive(time.Now()) {
			return nil
		}
		return q.meta.remove(ctx, entry.Key(), 0)
	}, jetstream.MetaOnly())
}
