package producer

import (
	"context"
	"hash/fnv"
	"time"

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
	for ticks := time.Tick(min(max(interval/20, 10*time.Millisecond), 5*time.Second)); ; {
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
		var due []spec.Target
		for _, target := range *targets {
			if shard := messages.ShardOf(target); period(shard, now, interval) != period(shard, last, interval) {
				due = append(due, target)
			}
		}
		if _, err := p.cfg.Queue.PublishAll(ctx, messages.ResyncItems(due), true); err == nil {
			last = now
		} else if ctx.Err() == nil {
			p.cfg.Log.Error("resync failed", "error", err)
		}
	}
}

func period(shard messages.Shard, at time.Time, interval time.Duration) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(shard.String()))
	return (at.UnixNano() + int64(hash.Sum64()%uint64(interval))) / int64(interval)
}
