package main

import (
	"context"
	"fmt"

	"qfleet/messages"
)

// changes is a series of commits that each change one ConfigMap.
type changes struct {
	// gross is from the webhook until the API server shows the change. Net
	// leaves out the time that a server source spent on its answers.
	gross, net samples
	// requests is the most that one change took.
	requests int
	// patches are the bare client's. They are made between the changes, so that both meet the same noise.
	patches samples
}

const patchesPerChange = 20

// spread picks the i-th namespace to change among the first n. The step is
// prime, so that no cache is flattered by seeing one namespace again and again.
func spread(i, n int) int { return i * 7919 % n }

// announce sends the webhook for a change that has been published, and adds its time.
func (c *changes) announce(ctx context.Context, r *rig) error {
	busy := r.source.busy()
	start, err := r.webhook(ctx)
	if err != nil {
		return err
	}
	arrivals, err := r.arrived(ctx, 1)
	if err != nil {
		return err
	}
	took := arrivals[0].at.Sub(start)
	c.gross, c.net = append(c.gross, took), append(c.net, took-(arrivals[0].sourceBusy-busy))
	return nil
}

// idleChanges times changes to some of the first n namespaces, one at a time.
func (r *rig) idleChanges(ctx context.Context, count, n int) (c changes, err error) {
	stop, err := r.watchChanges(ctx)
	if err != nil {
		return c, err
	}
	defer stop()
	for i := range count {
		if err := r.publish(spread(i, n)); err != nil {
			return c, err
		}
		t, err := r.audit(func() error {
			if err := c.announce(ctx, r); err != nil {
				return err
			}
			_, err := r.drained(ctx)
			return err
		})
		if err != nil {
			return c, err
		}
		patches, err := r.bare.patch(ctx, patchesPerChange)
		if err != nil {
			return c, err
		}
		c.requests, c.patches = max(c.requests, t.requests), append(c.patches, patches...)
	}
	return c, nil
}

// busyChanges times changes that are each announced while a resync is under way.
func (r *rig) busyChanges(ctx context.Context) (c changes, err error) {
	stop, err := r.watchChanges(ctx)
	if err != nil {
		return c, err
	}
	defer stop()
	for i := range r.busySamples {
		if err := r.publish(spread(i, r.namespaces)); err != nil {
			return c, err
		}
		idle, err := r.idle(ctx)
		if err == nil && idle {
			err = r.orderResync(ctx)
		}
		if err != nil {
			return c, err
		}
		if err := c.announce(ctx, r); err != nil {
			return c, err
		}
		// The last change must not pass for a resync.
		err = r.await(ctx, "a change to finish", func() (bool, error) {
			backlog, err := r.queue.Backlog(ctx)
			return backlog.Oldest[messages.High].IsZero(), err
		})
		if err != nil {
			return c, err
		}
	}
	_, err = r.settled(ctx)
	return c, err
}

func (c changes) describe(source string) string {
	text := fmt.Sprintf("%d changes, %s to %s", len(c.net), duration(c.net.percentile(0)), duration(c.net.percentile(100)))
	if source == fromServer {
		text += "; median " + duration(c.gross.median()) + " with the server's time"
	}
	return text
}
