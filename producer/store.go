package producer

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"qfleet/internal/base/parallel"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// store brings the buckets in line with a bundle. Each thing is stored before whatever
// points at it: consumers and contents, then a spec, then its item.
func (l *leader) store(ctx context.Context, wanted *compile.Result, changed []*spec.Spec) (forgotten int, err error) {
	shards := l.shardsOf(wanted)
	for name, shard := range shards {
		if l.shards[name] != shard {
			if err := l.Queue.PutShard(ctx, shard); err != nil {
				return 0, err
			}
			l.shards[name] = shard
		}
	}
	if err := l.storeBlobs(ctx, wanted, changed); err != nil {
		return 0, err
	}
	if err := l.storeSpecs(ctx, changed); err != nil {
		return 0, err
	}

	var gone []*messages.StoredSpec
	for target, stored := range l.specs {
		if wanted.Specs[target] == nil {
			gone = append(gone, stored)
			delete(l.specs, target)
		}
	}
	if err := parallel.Each(ctx, gone, l.forget); err != nil {
		return 0, err
	}
	for name := range l.shards {
		if _, kept := shards[name]; !kept {
			if err := l.Queue.DeleteShard(ctx, name); err != nil {
				return 0, err
			}
			delete(l.shards, name)
		}
	}
	return len(gone), nil
}

func (l *leader) shardsOf(wanted *compile.Result) map[messages.Shard]messages.ShardConfig {
	shards := map[messages.Shard]messages.ShardConfig{}
	for _, s := range wanted.Specs {
		config := l.shardConfig(s)
		// If a shard's targets work through different clusters, pick the same one each time.
		if config.Via >= shards[config.Shard].Via {
			shards[config.Shard] = config
		}
	}
	return shards
}

func (l *leader) shardConfig(s *spec.Spec) messages.ShardConfig {
	config := messages.ShardConfig{
		Shard:   messages.ShardOf(s.Target),
		Lease:   l.Lease,
		HighCap: l.ClusterConcurrency,
		LowCap:  (l.ClusterConcurrency + 1) / 2,
	}
	if s.Cluster == nil { // The caps are there to spare a cluster.
		config.HighCap *= 4
		config.LowCap *= 4
		return config
	}
	config.Internal = s.Cluster.Internal
	if config.Cluster == "" {
		config.Via = s.Cluster.Name
	}
	return config
}

func (l *leader) storeBlobs(ctx context.Context, wanted *compile.Result, changed []*spec.Spec) error {
	var missing []string
	for _, s := range changed {
		for _, sum := range s.Blobs() {
			if text, known := wanted.Blobs[sum]; known && !l.blobs[sum] {
				l.blobs[sum] = true
				missing = append(missing, text)
			}
		}
	}
	return parallel.Each(ctx, missing, func(ctx context.Context, text string) error { return l.Queue.PutBlob(ctx, []byte(text)) })
}

func (l *leader) storeSpecs(ctx context.Context, changed []*spec.Spec) error {
	// By name, so that every cluster gets work from the start.
	slices.SortFunc(changed, func(a, b *spec.Spec) int { return strings.Compare(a.Target.Name, b.Target.Name) })
	var mu sync.Mutex
	stored := make(map[spec.Target]*messages.StoredSpec, len(changed))
	defer func() {
		for target, written := range stored {
			l.specs[target] = written
			l.unreadableSpecs.Remove(l.unreadableSpecs.Of(target))
		}
	}()
	return parallel.Each(ctx, changed, func(ctx context.Context, s *spec.Spec) error {
		written, err := l.Queue.PutSpec(ctx, s, l.specRevision(s.Target))
		if err != nil {
			return err
		}
		mu.Lock()
		stored[s.Target] = written
		mu.Unlock()
		if l.quiet {
			return nil
		}
		return l.Queue.Publish(ctx, messages.Item{Target: s.Target, Lane: messages.High, Spec: written.Revision})
	})
}

// forget drops a target that has left the bundle. Its objects stay.
func (l *leader) forget(ctx context.Context, stored *messages.StoredSpec) error {
	if err := l.Queue.DeleteSpec(ctx, stored); err != nil {
		return err
	}
	l.Log.Info("target forgotten; its objects stay", "target", stored.Target.String())
	state, err := l.Queue.State(ctx, stored.Target)
	if _, unreadable := errors.AsType[*messages.Unreadable](err); unreadable {
		return nil // That is for the sweep to judge.
	}
	if err != nil {
		return err
	}
	return l.dropState(ctx, state)
}
