package messages

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"qfleet/internal/core/spec"
)

// With fewer targets, running them costs a cluster less than listing all that
// it has, of which most may be other people's.
const fewestSurveyed = 20

// ResyncItems returns the items that repair drift on the targets, which must be
// all those of their clusters: a drift check of each large cluster, and a forced item
// for each other target.
func ResyncItems(targets []spec.Target) []Item {
	shards := map[Shard][]spec.Target{}
	for _, target := range targets {
		shards[ShardOf(target)] = append(shards[ShardOf(target)], target)
	}
	var items []Item
	for shard, targets := range shards {
		if shard.Cluster != "" && len(targets) >= fewestSurveyed {
			items = append(items, Item{Target: spec.ClusterTarget(shard.Cluster), Lane: Low, Survey: true})
			continue
		}
		for _, target := range targets {
			items = append(items, Item{Target: target, Lane: Low, Force: true})
		}
	}
	return items
}

// EachTarget visits the targets of a shard that have a spec. The state is nil
// unless it can be read and is about that spec.
func (q *Queue) EachTarget(ctx context.Context, shard Shard, visit func(spec.Target, *State)) error {
	pattern, revisions := shard.token()+".*", map[string]uint64{}
	err := q.specs.each(ctx, pattern, func(entry jetstream.KeyValueEntry) error {
		revisions[entry.Key()] = entry.Revision()
		return nil
	}, jetstream.MetaOnly())
	if err != nil {
		return err
	}
	err = q.states.each(ctx, pattern, func(entry jetstream.KeyValueEntry) error {
		revision, wanted := revisions[entry.Key()]
		if state, err := decodeState(entry); wanted && err == nil && state.Spec >= revision {
			delete(revisions, entry.Key())
			visit(state.Target, state)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for key := range revisions {
		entry, err := q.specs.get(ctx, key)
		if err != nil {
			return err
		} else if entry == nil {
			continue
		}
		switch stored, err := q.decodeSpec(ctx, entry); {
		case err == nil:
			visit(stored.Target, nil)
		case IsLost(err):
			q.log.Warn("passing over a spec that cannot be read", "error", err)
		default:
			return err
		}
	}
	return nil
}
