package messages

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Backlog is the items that are queued or running. Timers are not among them.
type Backlog struct {
	// Oldest is when each lane's oldest item was queued, if it has one.
	Oldest map[Lane]time.Time

	byConsumer map[string]int
}

// Items returns the count for one lane of a shard.
func (b Backlog) Items(s Shard, lane Lane) int { return b.byConsumer[s.consumer(lane)] }

// Backlog asks the consumers.
func (q *Queue) Backlog(ctx context.Context) (Backlog, error) {
	ctx, cancel := withTimeout(ctx)
	defer cancel()
	b := Backlog{Oldest: map[Lane]time.Time{}, byConsumer: map[string]int{}}
	consumers := q.work.ListConsumers(ctx)
	for info := range consumers.Info() {
		b.byConsumer[info.Name] = int(info.NumPending) + info.NumAckPending
	}
	if err := consumers.Err(); err != nil {
		return b, fmt.Errorf("listing consumers: %w", err)
	}
	for _, lane := range []Lane{High, Low} {
		msg, err := q.work.GetMsg(ctx, 1, jetstream.WithGetMsgSubject(q.prefix+".work."+string(lane)+".>"))
		if err == nil {
			b.Oldest[lane] = msg.Time
		} else if !errors.Is(err, jetstream.ErrMsgNotFound) {
			return b, fmt.Errorf("reading the oldest item: %w", err)
		}
	}
	return b, nil
}
