package producer

import (
	"context"
	"log/slog"
	"time"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second
)

// lookout decides when to look at the source again without being asked.
type lookout struct {
	log *slog.Logger
	// lagging says that the source may not show at once what a hint announced.
	lagging bool

	expecting bool
	pause     time.Duration
	lastError string
}

func (o *lookout) hinted() { o.expecting, o.pause = o.lagging, 0 }

// after takes the result of a look, and returns when the next is due, if one is.
func (o *lookout) after(ctx context.Context, found bool, err error) <-chan time.Time {
	switch {
	case ctx.Err() != nil:
	case err == nil:
		o.lastError = ""
	case err.Error() != o.lastError:
		o.lastError = err.Error()
		o.log.Error("bundle not accepted; the last one stands", "error", err)
	}
	if o.expecting = o.expecting && !found && o.pause < lastRetry; err == nil && !o.expecting {
		o.pause = 0
		return nil
	}
	o.pause = min(max(2*o.pause, firstRetry), lastRetry)
	return time.After(o.pause)
}
