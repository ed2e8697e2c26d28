package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"qfleet/internal/engine/status"
	"qfleet/internal/operator/fleet"
	"qfleet/messages"
)

// await asks until the answer is yes. It rests for a hundredth of the time that
// has passed, so it is about that late, and takes little CPU from a long run.
func (r *rig) await(ctx context.Context, what string, done func() (bool, error)) error {
	for start := time.Now(); ; {
		yes, err := done()
		if err = errors.Join(err, r.failure(), context.Cause(ctx)); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		if yes {
			return nil
		}
		if time.Since(start) > r.patience {
			return fmt.Errorf("gave up waiting for %s after %s; see -patience", what, r.patience)
		}
		select {
		case <-ctx.Done():
		case <-time.After(max(r.leastRest, time.Since(start)/100)):
		}
	}
}

// failure says which of the fleet's processes have ended.
func (r *rig) failure() error {
	err := r.producer.failure()
	for _, worker := range r.workers {
		err = errors.Join(err, worker.failure())
	}
	return err
}

// stored waits until the newest commit's specs are stored and its work is queued.
func (r *rig) stored(ctx context.Context) (time.Time, error) {
	err := r.await(ctx, "the producer to accept a bundle", func() (bool, error) {
		b, err := r.queue.Bundle(ctx)
		if len(b.Problems) > 0 {
			return false, fmt.Errorf("it cannot read %s: %s", b.Problems[0].File, b.Problems[0].Error)
		}
		return b.Commit == r.head.id && b.Stored, err
	})
	return time.Now(), err
}

// idle reports whether no work is queued or running.
func (r *rig) idle(ctx context.Context) (bool, error) {
	// Idle alone would do, but it lists every subject of a full queue.
	backlog, err := r.queue.Backlog(ctx)
	if err != nil || len(backlog.Oldest) > 0 {
		return false, err
	}
	return r.queue.Idle(ctx)
}

// drained waits until the newest commit is stored and the queue is empty.
func (r *rig) drained(ctx context.Context) (time.Time, error) {
	if _, err := r.stored(ctx); err != nil {
		return time.Time{}, err
	}
	err := r.await(ctx, "the queue to empty", func() (bool, error) { return r.idle(ctx) })
	return time.Now(), err
}

// settled waits until every step that is not paused has succeeded. The time is
// that at which the queue last emptied: checking the steps is not counted.
func (r *rig) settled(ctx context.Context) (end time.Time, err error) {
	err = r.await(ctx, "every step to succeed", func() (bool, error) {
		if end, err = r.drained(ctx); err != nil {
			return false, err
		}
		now, err := r.operator.Status(ctx)
		if err != nil {
			return false, err
		}
		if now.Steps[messages.Dead] > 0 {
			return false, r.deadLetter(ctx)
		}
		for phase, steps := range now.Steps {
			if steps > 0 && phase != messages.Done && phase != status.Paused {
				return false, nil
			}
		}
		return true, nil
	})
	return end, err
}

func (r *rig) deadLetter(ctx context.Context) error {
	dead, err := r.operator.Steps(ctx, fleet.StepQuery{Phases: []messages.Phase{messages.Dead}}, 1)
	if err != nil || len(dead) == 0 {
		return err
	}
	return fmt.Errorf("%s is a dead letter: %s", dead[0].ID(), dead[0].Error)
}
