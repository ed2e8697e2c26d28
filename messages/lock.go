package messages

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// A lock is never renewed: its owner gets two thirds of this, and the rest is
// for differences between clocks.
const lockTerm = 15 * time.Second

var errLockExpired = fmt.Errorf("a lock was needed for longer than %s", lockTerm*2/3)

// Lock calls do while nobody else has the named lock, and waits for that.
func (q *Queue) Lock(ctx context.Context, name string, do func(context.Context) error) error {
	key := "lock." + token(name)
	var asked time.Time
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(10*time.Millisecond), backoff.WithMaxInterval(250*time.Millisecond))
	revision, err := backoff.RetryWithData(func() (revision uint64, err error) {
		entry, err := q.meta.get(ctx, key)
		switch asked = time.Now(); {
		case err != nil:
			return 0, backoff.Permanent(err)
		case entry != nil && time.Since(entry.Created()) < lockTerm:
			return 0, ErrConflict
		case entry != nil:
			revision = entry.Revision()
		}
		if revision, err = write(ctx, q.meta, key, name, revision); err != nil && !errors.Is(err, ErrConflict) {
			return 0, backoff.Permanent(err)
		}
		return revision, err
	}, backoff.WithContext(pauses, ctx))
	if err != nil {
		return fmt.Errorf("the lock %s: %w", name, err)
	}
	defer q.meta.remove(context.WithoutCancel(ctx), key, revision) //nolint:errcheck // Failing that, it runs out.
	ctx, cancel := context.WithDeadlineCause(ctx, asked.Add(lockTerm*2/3), errLockExpired)
	defer cancel()
	return do(ctx)
}
