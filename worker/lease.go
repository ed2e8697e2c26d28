package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"qfleet/internal/core/permit"
	"qfleet/messages"
)

var errLeaseLost = errors.New("the lease on the target was lost")

// lease is this worker's sole right to run one target.
type lease struct {
	queue    *messages.Queue
	delivery *messages.Delivery
	run      string
	// state is the record as it is stored, or nil when that is not known.
	state *messages.State
	// safeUntil leaves a third of the term for differences between clocks.
	safeUntil atomic.Pointer[time.Time]

	cancel  context.CancelCauseFunc
	stop    chan struct{}
	stopped chan struct{}
}

// takeLease stores the state with a lease in it.
func takeLease(ctx context.Context, q *messages.Queue, state *messages.State, worker string, d *messages.Delivery) (*lease, error) {
	l := &lease{queue: q, delivery: d, run: rand.Text(), state: state, stop: make(chan struct{}), stopped: make(chan struct{})}
	state.Lease = &messages.Lease{Worker: worker, Run: l.run, Term: d.Lease}
	return l, l.store(ctx)
}

func (l *lease) store(ctx context.Context) error {
	until := time.Now().Add(l.delivery.Lease * 2 / 3)
	if l.state.Lease != nil {
		l.state.Lease.Spent = 0
	}
	if err := l.queue.PutState(ctx, l.state); err != nil {
		l.state = nil
		return err
	}
	l.safeUntil.Store(&until)
	return nil
}

// check goes by the clock, not by the timer below: a frozen process that wakes
// may get here before any timer has fired.
func (l *lease) check() error {
	if time.Now().After(*l.safeUntil.Load()) {
		return errLeaseLost
	}
	return nil
}

// keep renews the lease until stopRenewing. It returns a context that permits
// writes while the lease is safe, and ends when it is not.
func (l *lease) keep(ctx context.Context) leasedContext {
	renewing := context.WithoutCancel(ctx)
	ctx, l.cancel = context.WithCancelCause(ctx)
	expiry := time.AfterFunc(time.Until(*l.safeUntil.Load()), func() { l.cancel(errLeaseLost) })
	go func() {
		defer close(l.stopped)
		defer expiry.Stop()
		ticker := time.NewTicker(l.delivery.Lease / 6)
		defer ticker.Stop()
		for {
			select {
			case <-l.stop:
				return
			case <-ticker.C:
			}
			l.delivery.Touch()
			err := l.renew(renewing)
			if errors.Is(err, errLeaseLost) {
				l.cancel(err)
				return
			}
			if err == nil {
				expiry.Reset(time.Until(*l.safeUntil.Load()))
			}
		}
	}()
	return leasedContext{reads: ctx, permit: func(ctx context.Context) context.Context { return permit.Grant(ctx, l.check) }}
}

// leasedContext is a context for reads, and the way to one for writes.
type leasedContext struct {
	reads  context.Context
	permit func(context.Context) context.Context
}

// interrupted reports whether a step's error is only that the run has ended under it.
func (c leasedContext) interrupted(err error) bool {
	if err == nil {
		return false
	}
	return c.reads.Err() != nil || errors.Is(err, errLeaseLost)
}

func (l *lease) stopRenewing() {
	close(l.stop)
	<-l.stopped
	l.cancel(nil)
}

func (l *lease) renew(ctx context.Context) error {
	return l.update(ctx, func(*messages.State) error { return nil })
}

// update changes and stores the state, if the lease is still ours. After a
// failure the record is read again: our write may have been stored unanswered,
// or an operator may have changed another step.
func (l *lease) update(ctx context.Context, change func(*messages.State) error) error {
	for {
		if l.state == nil {
			state, err := l.queue.State(ctx, l.delivery.Target)
			if err != nil {
				return err
			}
			if state.Lease == nil || state.Lease.Run != l.run {
				return errLeaseLost
			}
			l.state = state
		}
		if err := change(l.state); err != nil {
			l.state = nil
			return err
		}
		if err := l.store(ctx); !errors.Is(err, messages.ErrConflict) {
			return err
		}
	}
}

// release records the results and gives up the lease. The timer is set first, so
// that no stored state has a due step and no timer.
func (l *lease) release(ctx context.Context, record func(*messages.State)) error {
	return retry(ctx, l.delivery.Lease, func() error {
		// A worker that may have been replaced must not replace its successor's timer.
		if l.check() != nil {
			if err := l.renew(ctx); err != nil {
				return err
			}
		}
		return l.update(ctx, func(state *messages.State) error {
			record(state)
			state.Lease = nil
			return l.queue.SetTimer(ctx, state)
		})
	})
}

// retry repeats a call to NATS for a while, unless the lease is lost.
func retry(ctx context.Context, patience time.Duration, call func() error) error {
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMaxInterval(time.Second), backoff.WithMaxElapsedTime(patience))
	return backoff.Retry(func() error {
		if err := call(); !errors.Is(err, errLeaseLost) {
			return err
		}
		return backoff.Permanent(errLeaseLost)
	}, backoff.WithContext(pauses, ctx))
}
