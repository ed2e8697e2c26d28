package producer

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"qfleet/internal/base/panics"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/fault"
	"qfleet/messages"
)

const refusalsKept = 50

// inputError is a source or a bundle that cannot be read.
type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

func isInputError(err error) bool {
	_, found := errors.AsType[inputError](err)
	return found
}

// fetch accepts the source's bundle, and reports whether it was a new one. With
// allowOlder it accepts an older one too.
func (l *leader) fetch(ctx context.Context, allowOlder bool) (found bool, err error) {
	defer l.watchdog.Watch("reading a bundle", stuckAfter)()
	err = l.exclusively(ctx, func() (err error) {
		found, err = l.acceptLatest(ctx, allowOlder)
		return err
	})
	return found, err
}

func (l *leader) acceptLatest(ctx context.Context, allowOlder bool) (found bool, err error) {
	status := messages.Source{Refused: l.sourceStatus.Refused}
	snapshot, err := l.latest(ctx)
	older := ""
	if err == nil && !allowOlder && snapshot.SHA != l.storedSHA {
		older, err = whyOlder(ctx, snapshot, l.bundle)
	}
	switch {
	case err != nil:
		err = inputError{err}
	case snapshot.SHA == l.storedSHA:
		// Nothing is new.
	case older != "":
		status = l.refuseOlder(snapshot, older)
		if l.quiet && snapshot.ByAncestry() {
			// It will not catch up as a lagging server does, and a single run has no status to say so.
			err = inputError{errors.New(status.Error)}
		}
	default:
		found = true
		err = l.accept(ctx, snapshot)
		if fault.Is(err, fault.Permanent) {
			status = l.refuse(snapshot, err.Error())
		}
	}
	if err != nil {
		status.Error = err.Error()
	}
	l.storeSourceStatus(ctx, status)
	return found, err
}

// latest survives a bundle that makes its parser panic, which is then reported like any unreadable one.
func (l *leader) latest(ctx context.Context) (_ *source.Snapshot, err error) {
	defer panics.Recover(&err)
	return l.Source.Latest(ctx)
}

func (l *leader) refuseOlder(s *source.Snapshot, why string) messages.Source {
	if l.ignoredSHA != s.SHA {
		l.ignoredSHA = s.SHA
		l.Log.Warn("ignoring an older bundle", "commit", s.Commit, "time", s.Time, "newest", l.bundle.Commit, "newest_time", l.bundle.Time, "reason", why)
	}
	return l.refuse(s, fmt.Sprintf("%s: %s", l.Source, why))
}

// refuse returns the source's status with the snapshot among the refused.
func (l *leader) refuse(s *source.Snapshot, why string) messages.Source {
	refused := l.sourceStatus.Refused
	if !slices.ContainsFunc(refused, func(r messages.Refusal) bool { return r.Commit == s.Commit }) {
		refusal := messages.Refusal{Commit: s.Commit, Error: why, After: l.bundle.Number}
		refused = append(lastOf(refused, refusalsKept-1), refusal)
	}
	return messages.Source{Error: why, Refused: refused}
}

// storeSourceStatus tells operators of the status. If that fails, the next fetch tries again.
func (l *leader) storeSourceStatus(ctx context.Context, status messages.Source) {
	upToDate := l.sourceStatusStored && reflect.DeepEqual(status, l.sourceStatus)
	if upToDate || ctx.Err() != nil {
		return
	}
	l.sourceStatus = status
	l.sourceStatusStored = l.Queue.PutSource(ctx, status) == nil
}
