package messages

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Delivery is an item in a worker's hands. Unless it is acknowledged it is
// delivered again after the shard's lease, so a lost reply is never fatal and
// none is waited for.
type Delivery struct {
	Item
	// Lease is the shard's.
	Lease time.Duration
	msg   jetstream.Msg
}

// Ack takes the item off the queue.
func (d *Delivery) Ack() { _ = d.msg.Ack() }

// Return hands the item back at once, for any worker to take.
func (d *Delivery) Return() { _ = d.msg.Nak() }

// Touch says that the item is still being worked on.
func (d *Delivery) Touch() { _ = d.msg.InProgress() }

// Pull hands the items of one lane of a shard to take, and asks for the next
// only when take has returned. It returns when ctx ends or the consumer fails.
func (q *Queue) Pull(ctx context.Context, shard ShardConfig, lane Lane, take func(*Delivery)) error {
	lookup, cancel := withTimeout(ctx)
	consumer, err := q.work.Consumer(lookup, shard.consumer(lane))
	cancel()
	if err != nil {
		return fmt.Errorf("consumer %s: %w", shard.consumer(lane), err)
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(1), jetstream.PullExpiry(30*time.Second), jetstream.PullHeartbeat(5*time.Second))
	if err != nil {
		return fmt.Errorf("consumer %s: %w", shard.consumer(lane), err)
	}
	defer messages.Stop()
	for ctx.Err() == nil {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if ctx.Err() != nil && err != nil {
			break
		}
		if err != nil {
			return fmt.Errorf("consumer %s: %w", shard.consumer(lane), err)
		}
		item, err := decode[Item](msg.Subject(), msg.Data())
		switch {
		case errors.Is(err, ErrNewerFormat):
			q.log.Error("leaving a work item to another worker", "error", err)
			_ = msg.NakWithDelay(5 * time.Second) // Failing that, it comes back after the lease.
		case err != nil:
			q.log.Error("dropping a work item", "error", err)
			_ = msg.Term() // Likewise.
		default:
			take(&Delivery{Item: item, Lease: shard.Lease, msg: msg})
		}
	}
	// An item that is already on its way would otherwise wait out the lease.
	messages.Drain()
	for {
		msg, err := messages.Next(jetstream.NextMaxWait(time.Second))
		if err != nil {
			return ctx.Err()
		}
		_ = msg.Nak() // Likewise.
	}
}
