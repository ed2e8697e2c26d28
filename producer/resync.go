package producer

import (
	"context"
	"hash/fnv"
	"time"

	"qfleet/internal/base/panics"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// resyncPeriodically resyncs every target once per interval. Each shard has its
// own moment, set by the clock, so the load is spread and a restart skips nothing.
func (p *Producer) resyncPeriodically(ctx context.Context) {
	interval := p.cfg.ResyncInterval
	if interval <= 0 {
		return
	}
	last := time.Now()
	ticks := time.Tick(min(max(interval/20, 10*time.Millisecond), 5*time.Second))
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		targets := p.targets.Load()
		if targets == nil {
			continue
		}
		now := time.Now()
		err := panics.Catch(func() error {
			due := dueForResync(*targets, last, now, interval)
			_, err := p.cfg.Queue.PublishAll(ctx, messages.ResyncItems(due), true)
			return err
		})
		switch {
		case err == nil:
			last = now
		case ctx.Err() == nil:
			p.cfg.Log.Error("resync failed", "error", err)
			panics.Log(p.cfg.Log, err)
		}
	}
}

// dueForResync picks the targets whose shard's moment lies between last and now.
func dueForResync(targets []spec.Target, last, now time.Time, interval time.Duration) []spec.Target {
	var due []spec.Target
	for _, target := range targets {
		shard := messages.ShardOf(target)
		if period(shard, now, interval) != period(shard, last, interval) {
			due = append(due, target)
		}
	}
	return due
}

// period numbers the intervals of a shard, which begin at an offset of its own.
func period(shard messages.Shard, at time.Time, interval time.Duration) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(shard.String()))
	offset := int64(hash.Sum64() % uint64(interval))
	return (at.UnixNano() + offset) / int64(interval)
}
