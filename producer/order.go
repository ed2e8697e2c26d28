package producer

import (
	"slices"
	"time"

	"qfleet/internal/bundle/source"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// isOlder reports whether accepting the snapshot would take the fleet back. Bundles
// are ordered by commit time, which a checkout does not have.
func isOlder(s *source.Snapshot, newest messages.Bundle) bool {
	if s.Checkout || s.SHA == newest.SHA || newest.Time.IsZero() {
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
	}
	if !s.Checkout && s.Time.Equal(newest.Time) {
		next.Passed = append(lastOf(newest.Passed, mostListed), newest.SHA)
	}
	return next
}

// lastOf returns a copy of the last n items.
func lastOf[T any](items []T, n int) []T {
	return slices.Clone(items[max(0, len(items)-n):])
}
