package messages

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"qfleet/internal/base/parallel"
	"qfleet/internal/core/spec"
)

// Lane keeps routine work out of the way of changes.
type Lane string

// The lanes.
const (
	High Lane = "hi" // changes, replays, and what steps enqueue
	Low  Lane = "lo" // resyncs
)

// Item says "look at this target". It carries no desired state, so items can be
// repeated and reordered.
type Item struct {
	Target spec.Target `json:"target"`
	Lane   Lane        `json:"lane"`
	// Spec is the lowest spec revision that a worker may act on.
	Spec uint64 `json:"spec,omitempty"`
	// Force runs steps that are not due.
	Force bool `json:"force,omitempty"`
	// Integration limits Force to the steps of one integration.
	Integration string `json:"integration,omitempty"`
	// Steps, if there are any, limits Force to those.
	Steps []string `json:"steps,omitempty"`
	// Rewrite has the forced steps also write what an earlier apply has left wrong.
	Rewrite bool `json:"rewrite,omitempty"`
	// Survey makes the item a drift check: it asks which targets of Target's cluster have drifted,
	// and runs none itself.
	Survey bool `json:"survey,omitempty"`
	// Unpark runs the parked steps, as their cluster is back.
	Unpark bool `json:"unpark,omitempty"`
}

// A new timer replaces the one on its subject, so timers that must not replace
// each other differ in why they were set.
const (
	timerDue  = "due"  // a step is due
	timerBusy = "busy" // a plain item found its target leased
	timerBack = "back" // an unparking item did
	timerRedo = "redo" // a forced item did; the integration's token may follow
	timerAnew = "anew" // a rewriting one did; likewise
)

const deferral = time.Second

func (q *Queue) itemSubject(item Item) string {
	where := key(item.Target)
	if item.Survey {
		where = ShardOf(item.Target).token() + "._s" // Apart from the items of the cluster's own target.
	}
	return q.prefix + ".work." + string(item.Lane) + "." + where
}

func (q *Queue) timerSubject(why string, t spec.Target) string {
	return q.prefix + ".timer." + why + "." + key(t)
}

// Publish queues an item.
func (q *Queue) Publish(ctx context.Context, item Item) error {
	return q.publish(ctx, q.itemSubject(item), item, nil)
}

// PublishAll queues many items, and returns how many. With unlessQueued it
// leaves out those whose lane has an item for the target already.
func (q *Queue) PublishAll(ctx context.Context, items []Item, unlessQueued bool) (int, error) {
	var count atomic.Int64
	err := parallel.Each(ctx, items, func(ctx context.Context, item Item) (err error) {
		published := true
		if unlessQueued {
			published, err = q.publishUnlessQueued(ctx, item)
		} else {
			err = q.Publish(ctx, item)
		}
		if published && err == nil {
			count.Add(1)
		}
		return err
	})
	return int(count.Load()), err
}

func (q *Queue) publishUnlessQueued(ctx context.Context, item Item) (published bool, err error) {
	err = q.publish(ctx, q.itemSubject(item), item, nats.Header{jetstream.ExpectedLastSubjSeqHeader: {"0"}})
	// A lone server and a cluster report the refusal under different codes.
	var refusal *jetstream.APIError
	if errors.As(err, &refusal) && (refusal.ErrorCode == 10071 || refusal.ErrorCode == 10164) {
		return false, nil
	}
	return err == nil, err
}

// SetTimer has the server queue an item for the target when its next step is due.
func (q *Queue) SetTimer(ctx context.Context, s *State) error {
	due := s.Due()
	if due.IsZero() {
		return nil
	}
	return q.schedule(ctx, timerDue, Item{Target: s.Target, Lane: s.Lane}, due)
}

// Defer has the server queue the item again in a second. Unlike a delayed nak
// it does not take up one of the cluster's places meanwhile.
func (q *Queue) Defer(ctx context.Context, item Item) error {
	why := timerBusy
	if item.Unpark {
		why = timerBack
	} else if item.Force {
		// It may replace the timer of an item that forces other steps.
		why, item.Steps = timerRedo, nil
		if item.Rewrite {
			why = timerAnew
		}
		if item.Integration != "" {
			why += "-" + token(item.Integration)
		}
	}
	return q.schedule(ctx, why, item, time.Now().Add(deferral))
}

func (q *Queue) schedule(ctx context.Context, why string, item Item, at time.Time) error {
	// The library's option for this drops fractions of a second.
	return q.publish(ctx, q.timerSubject(why, item.Target), item, nats.Header{
		jetstream.ScheduleHeader:       {"@at " + at.UTC().Format(time.RFC3339Nano)},
		jetstream.ScheduleTargetHeader: {q.itemSubject(item)},
	})
}

func (q *Queue) publish(ctx context.Context, subject string, item Item, header nats.Header) error {
	data, err := encode(item)
	if err != nil {
		return err
	}
	ctx, cancel := withTimeout(ctx)
	defer cancel()
	if _, err := q.js.PublishMsg(ctx, &nats.Msg{Subject: subject, Header: header, Data: data}); err != nil {
		return fmt.Errorf("publishing %s: %w", subject, err)
	}
	return nil
}

// DropItems removes every item and timer.
func (q *Queue) DropItems(ctx context.Context) error { return q.purge(ctx, q.prefix+".>") }

func (q *Queue) purge(ctx context.Context, subject string) error {
	ctx, cancel := withTimeout(ctx)
	defer cancel()
	return q.work.Purge(ctx, jetstream.WithPurgeSubject(subject))
}

// Idle reports whether no item is queued, running or deferred. Steps that are
// due later do not count.
func (q *Queue) Idle(ctx context.Context) (bool, error) {
	ctx, cancel := withTimeout(ctx)
	defer cancel()
	// Info caches its answer in the handle, so the shared one is not safe here.
	stream, err := q.js.Stream(ctx, q.prefix+"-work")
	if err != nil {
		return false, err
	}
	if stream.CachedInfo().State.Msgs == 0 {
		return true, nil
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return false, err
	}
	for subject := range info.State.Subjects {
		if !strings.HasPrefix(subject, q.prefix+".timer."+timerDue+".") {
			return false, nil
		}
	}
	return true, nil
}
