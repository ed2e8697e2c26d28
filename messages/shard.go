package messages

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"qfleet/internal/core/spec"
)

// Shard is a set of targets that share a pair of consumers, and so a limit on
// how many run at once: those of one cluster, or of one kind that has none.
type Shard struct {
	Cluster string    `json:"cluster,omitempty"`
	Kind    spec.Kind `json:"kind,omitempty"`
}

// ShardOf returns the shard that a target is in.
func ShardOf(t spec.Target) Shard {
	if t.Kind == spec.KindNamespace || t.Kind == spec.KindCluster {
		return Shard{Cluster: t.Cluster}
	}
	return Shard{Kind: t.Kind}
}

func (s Shard) String() string { return s.Cluster + string(s.Kind) }

func (s Shard) token() string {
	if s.Kind != "" {
		return "_k" + token(string(s.Kind))
	}
	return token(s.Cluster)
}

func (s Shard) consumer(lane Lane) string { return string(lane) + "_" + s.token() }

// ShardConfig is a shard as the producer set it up.
type ShardConfig struct {
	Shard
	// Via is the cluster that the targets of a kind work through, if they have one.
	Via string `json:"via,omitempty"`
	// Internal is the cluster's flag of that name.
	Internal bool `json:"internal,omitempty"`
	// Lease is how long a silent worker keeps an item and its target.
	Lease time.Duration `json:"lease"`
	// HighCap and LowCap limit the items in flight, over all workers.
	HighCap int `json:"highCap"`
	LowCap  int `json:"lowCap"`
}

const shardKeys = "shard."

func decodeShard(entry jetstream.KeyValueEntry) (ShardConfig, error) {
	s, err := decodeEntry[ShardConfig](entry)
	if err == nil && shardKeys+s.token() != entry.Key() {
		err = corrupt(entry, "it is not the record of that shard")
	}
	return s, err
}

// PutShard creates or updates a shard's consumers, and announces it to workers.
func (q *Queue) PutShard(ctx context.Context, s ShardConfig) error {
	for lane, limit := range map[Lane]int{High: s.HighCap, Low: s.LowCap} {
		ctx, cancel := withTimeout(ctx)
		_, err := q.work.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable:       s.consumer(lane),
			FilterSubject: q.prefix + ".work." + string(lane) + "." + s.token() + ".*",
			AckPolicy:     jetstream.AckExplicitPolicy,
			AckWait:       s.Lease,
			MaxDeliver:    -1,
			MaxAckPending: limit,
		})
		cancel()
		if err != nil {
			return fmt.Errorf("consumer %s: %w", s.consumer(lane), err)
		}
	}
	return put(ctx, q.meta, shardKeys+s.token(), s)
}

// DeleteShard removes a shard with its items and timers.
func (q *Queue) DeleteShard(ctx context.Context, s Shard) error {
	for _, lane := range []Lane{High, Low} {
		ctx, cancel := withTimeout(ctx)
		err := q.work.DeleteConsumer(ctx, s.consumer(lane))
		cancel()
		if err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return fmt.Errorf("consumer %s: %w", s.consumer(lane), err)
		}
	}
	if err := q.purge(ctx, q.prefix+".*.*."+s.token()+".*"); err != nil {
		return err
	}
	return q.meta.remove(ctx, shardKeys+s.token(), 0)
}

// Reclaim has the items that workers have taken delivered again at once. It is for a
// process that knows that all other workers are dead.
func (q *Queue) Reclaim(ctx context.Context) error {
	shards, err := q.Shards(ctx)
	if err != nil {
		return err
	}
	busy, consumers := map[string]bool{}, q.work.ListConsumers(ctx)
	for info := range consumers.Info() {
		busy[info.Name] = info.NumAckPending > 0
	}
	if err := consumers.Err(); err != nil {
		return fmt.Errorf("listing consumers: %w", err)
	}
	for _, s := range shards {
		for _, lane := range []Lane{High, Low} {
			if busy[s.consumer(lane)] && s.Lease > 0 {
				if err := errors.Join(q.work.DeleteConsumer(ctx, s.consumer(lane)), q.PutShard(ctx, s)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Shards returns the announced shards. One that lacks a consumer has only its
// name filled in, so that it differs from any wanted configuration. One whose record is
// corrupt is left out, so that the producer writes it anew.
func (q *Queue) Shards(ctx context.Context) (map[Shard]ShardConfig, error) {
	listing, cancel := withTimeout(ctx)
	defer cancel()
	consumers, names := map[string]bool{}, q.work.ConsumerNames(listing)
	for name := range names.Name() {
		consumers[name] = true
	}
	if err := names.Err(); err != nil {
		return nil, fmt.Errorf("listing consumers: %w", err)
	}
	all := map[Shard]ShardConfig{}
	return all, q.meta.each(ctx, shardKeys+"*", func(entry jetstream.KeyValueEntry) error {
		s, err := decodeShard(entry)
		if errors.Is(err, errCorrupt) {
			return nil
		}
		if !consumers[s.consumer(High)] || !consumers[s.consumer(Low)] {
			s = ShardConfig{Shard: s.Shard}
		}
		all[s.Shard] = s
		return err
	})
}

// WatchShards calls changed with all shards, at once and after each change,
// until ctx ends or the watch fails.
func (q *Queue) WatchShards(ctx context.Context, changed func([]ShardConfig)) error {
	watcher, err := q.meta.kv.Watch(ctx, shardKeys+"*")
	if err != nil {
		return q.meta.wrap(shardKeys, err)
	}
	defer stopWatcher(watcher)
	known, complete := map[string]ShardConfig{}, false
	for entry := range watcher.Updates() {
		switch {
		case entry == nil:
			complete = true
		case entry.Operation() != jetstream.KeyValuePut:
			delete(known, entry.Key())
		default:
			// One record that cannot be read must not keep a worker from the other shards.
			if shard, err := decodeShard(entry); err == nil {
				known[entry.Key()] = shard
			}
		}
		if complete {
			changed(slices.Collect(maps.Values(known)))
		}
	}
	return ctx.Err()
}
