package producer

import (
	"context"
	"fmt"

	"qfleet/internal/bundle/source"
	"qfleet/messages"
)

// A bundle's record lists no more than this many of the commits that came with it.
const mostContained = 1000

// whyNotNext says why a commit of a Git source does not follow the newest bundle; "" if it does.
// A bundle of another kind of source has no place in the history, so any commit follows it.
func whyNotNext(ctx context.Context, s *source.Snapshot, newest messages.Bundle) (string, error) {
	if !newest.ByAncestry {
		return "", nil
	}
	kinship, err := s.Kinship(ctx, newest.Commit)
	if err != nil || kinship == source.Descendant {
		return "", err
	}
	relation := "does not come from"
	if kinship == source.Ancestor {
		relation = "is older than"
	}
	return fmt.Sprintf("commit %s %s the accepted %s, as after a force-push; 'qfleet resync --accept-older' accepts it",
		s.Commit, relation, newest.Commit), nil
}

// addAncestry notes in a new record which commits it brings, and whether it drops any.
// Verdicts are given from the records alone, by producers that may have no mirror.
func addAncestry(ctx context.Context, next *messages.Bundle, s *source.Snapshot, newest messages.Bundle) error {
	if !s.ByAncestry() || next.Number == newest.Number {
		return nil
	}
	kinship, err := s.Kinship(ctx, newest.Commit)
	if err != nil {
		return err
	}
	since := newest.Commit
	if kinship != source.Descendant {
		since = ""
		next.Rewritten = newest.Number > 0
	}
	next.Contains, err = s.CommitsSince(ctx, since, mostContained)
	return err
}
