package messages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Temporarily unavailable, too few peers yet, and a stream that is offline.
var electionCodes = []jetstream.ErrorCode{10008, 10005, 10118}

// openPatiently outlasts an election. While another process is creating a stream,
// a NATS cluster may also leave a request for it unanswered, or deny that it exists.
func (q *Queue) openPatiently(ctx context.Context) error {
	return backoff.Retry(func() error {
		err := q.open(ctx)
		refusal, refused := errors.AsType[*jetstream.APIError](err)
		electing := refused && slices.Contains(electionCodes, refusal.ErrorCode)
		creating := errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrBucketNotFound)
		if electing || creating || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout) {
			return err
		}
		return backoff.Permanent(err)
	}, backoff.WithContext(backoff.NewExponentialBackOff(backoff.WithMaxInterval(2*time.Second), backoff.WithMaxElapsedTime(45*time.Second)), ctx))
}

func (q *Queue) open(ctx context.Context) error {
	if err := q.Ensure(ctx); err != nil {
		return err
	}
	var err error
	if q.work, err = q.js.Stream(ctx, q.prefix+"-work"); err != nil {
		return err
	}
	for name, into := range map[string]**bucket{"spec": &q.specs, "state": &q.states, "blob": &q.blobs, "meta": &q.meta} {
		if *into, err = openBucket(ctx, q.js, q.prefix+"-"+name); err != nil {
			return err
		}
	}
	return nil
}

// Ensure creates the stream and the buckets if they are missing. Those that
// exist keep their settings.
func (q *Queue) Ensure(ctx context.Context) error {
	configs := []jetstream.StreamConfig{{
		Name:              q.prefix + "-work",
		Subjects:          []string{q.prefix + ".work.>", q.prefix + ".timer.>"},
		Retention:         jetstream.WorkQueuePolicy,
		MaxConsumers:      maxConsumers,
		AllowMsgSchedules: true,
		AllowRollup:       true,
	}}
	for _, name := range []string{"spec", "state", "blob", "meta"} {
		configs = append(configs, bucketConfig(q.prefix+"-"+name))
	}
	for _, config := range configs {
		config.Storage, config.Replicas = jetstream.FileStorage, q.replicas
		stream, err := q.js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = q.js.CreateStream(ctx, config)
		}
		if err != nil {
			return fmt.Errorf("stream %s: %w", config.Name, err)
		}
		if config.AllowMsgSchedules && !stream.CachedInfo().Config.AllowMsgSchedules {
			return fmt.Errorf("stream %s has no timers: server %s is too old, qfleet needs 2.15.3", config.Name, q.conn.ConnectedServerVersion())
		}
	}
	return nil
}
