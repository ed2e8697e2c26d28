package producer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"qfleet/internal/bundle/source"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// whyOlder says why accepting the snapshot would take the fleet back; "" if it would not.
func whyOlder(ctx context.Context, s *source.Snapshot, newest messages.Bundle) (string, error) {
	switch {
	case s.ByAncestry():
		return whyNotNext(ctx, s, newest)
	case isOlder(s, newest):
		return fmt.Sprintf("commit %s is older than the accepted %s", s.Commit, newest.Commit), nil
	}
	return "", nil
}

// isOlder orders bundles by commit time. A checkout has none, and a Git source's may be wrong.
func isOlder(s *source.Snapshot, newest messages.Bundle) bool {
	if s.Checkout || s.SHA == newest.SHA || newest.Time.IsZero() || newest.ByAncestry {
		return false
	}
	if s.Time.Equal(newest.Time) {
		return slices.Contains(newest.Passed, s.SHA)
	}
	return s.Time.Before(newest.Time)
}

// successor is the record that follows newest once the snapshot is accepted.
func successor(s *source.Snapshot, newest messages.Bundle) messages.Bundle {
	if s.SHA == newest.SHA {
		return newest
	}
	next := messages.Bundle{
		Origin:   spec.Origin{Number: newest.Number + 1, Commit: s.Commit, Time: s.Time, Accepted: time.Now()},
		SHA:      s.SHA,
		Revision: newest.Revision,

		Author:      s.Author,
		Subject:     s.Subject,
		Uncommitted: s.Uncommitted(),
		ByAncestry:  s.ByAncestry(),
	}
	if !s.FromFiles() && s.Time.Equal(newest.Time) {
		next.Passed = append(lastOf(newest.Passed, mostListed), newest.SHA)
	}
	return next
}

// lastOf returns a copy of the last n items.
func lastOf[T any](items []T, n int) []T {
	return slices.Clone(items[max(0, len(items)-n):])
}
