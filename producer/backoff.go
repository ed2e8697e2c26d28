package producer

import (
	"context"
	"log/slog"
	"time"

	"qfleet/internal/base/panics"
)

const (
	shortestFetchDelay = 250 * time.Millisecond
	longestFetchDelay  = 30 * time.Second
)

// fetchBackoff decides when to fetch from the source again without a trigger:
// after a failure, and while a bundle that a trigger announced has not shown up.
type fetchBackoff struct {
	log *slog.Logger
	// sourceLags says that the source may answer from a replica that is behind.
	sourceLags bool

	expectsBundle bool
	delay         time.Duration
	// logged is the last failure's message, so that a lasting one is logged once.
	logged string
}

func (b *fetchBackoff) triggered() {
	b.expectsBundle = b.sourceLags
	b.delay = 0
}

// after takes the result of a fetch. The channel fires when the next is due, and
// is nil if none is.
func (b *fetchBackoff) after(ctx context.Context, found bool, err error) <-chan time.Time {
	if ctx.Err() == nil {
		b.logOnce(err)
	}
	delay := b.nextDelay(found, err != nil)
	if delay == 0 {
		return nil
	}
	return time.After(delay)
}

// nextDelay returns zero if there is no reason to fetch again.
func (b *fetchBackoff) nextDelay(found, failed bool) time.Duration {
	if found || b.delay >= longestFetchDelay {
		b.expectsBundle = false
	}
	if failed || b.expectsBundle {
		b.delay = min(max(2*b.delay, shortestFetchDelay), longestFetchDelay)
	} else {
		b.delay = 0
	}
	return b.delay
}

func (b *fetchBackoff) logOnce(err error) {
	switch {
	case err == nil:
		b.logged = ""
	case err.Error() != b.logged:
		b.logged = err.Error()
		b.log.Error("bundle not accepted; the last one stands", "error", err)
		panics.Log(b.log, err)
	}
}
