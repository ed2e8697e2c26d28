package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"qfleet/internal/base/git"
)

// In characters.
const (
	longestAuthor  = 64
	longestSubject = 120
)

// setCommit says of which commit the snapshot's files are.
func (s *Snapshot) setCommit(c git.Commit) {
	// A checkout of a commit is not ordered as the commit is, so it is another bundle.
	s.SHA = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %s %t", s.bundle.ID(), c.ID, s.Checkout)))
	s.Commit = c.ID
	s.Author = shortLine(c.Author, longestAuthor)
	s.Subject = shortLine(c.Subject, longestSubject)
	// JSON has no room for other years.
	if c.Time.Year() >= 0 && c.Time.Year() <= 9999 {
		s.committed = c.Time
	}
	if !s.Checkout {
		s.Time = s.committed
	}
}

// CommitTime is Time or, for a clean checkout, that of its HEAD.
func (s *Snapshot) CommitTime() time.Time { return cmp.Or(s.Time, s.committed) }

func shortLine(text string, limit int) string {
	line := fmt.Sprintf("%.*s", limit, text)
	if len(line) < len(text) {
		line = fmt.Sprintf("%.*s…", limit-1, text)
	}
	return strings.ToValidUTF8(line, "\ufffd")
}

// Kinship is how a commit stands to an earlier one.
type Kinship int

// The kinships.
const (
	// Descendant is also the commit itself.
	Descendant Kinship = iota
	Ancestor
	// Diverged is for two commits of which neither comes from the other.
	Diverged
	// Stranger is for an earlier commit that the repository does not have. A fetch brings
	// all ancestors, so it is none of those.
	Stranger
)

// ByAncestry reports whether it is of a Git source. Only then may Kinship and CommitsSince be called.
func (s *Snapshot) ByAncestry() bool { return s.history != nil }

// Kinship says what the snapshot's commit is of another. It goes by parents, never by clocks.
func (s *Snapshot) Kinship(ctx context.Context, other string) (Kinship, error) {
	if _, err := s.history.Commit(other); errors.Is(err, git.ErrUnknownRevision) {
		return Stranger, nil
	}
	base, err := s.history.MergeBase(ctx, other, s.Commit)
	switch base {
	case other:
		return Descendant, err
	case s.Commit:
		return Ancestor, err
	}
	return Diverged, err
}

// CommitsSince lists up to limit ancestors of the snapshot's commit that an earlier commit
// lacks, nearest first. The empty commit lacks all.
func (s *Snapshot) CommitsSince(ctx context.Context, earlier string, limit int) ([]string, error) {
	commits, err := s.history.Between(ctx, earlier, s.Commit, limit+1)
	if len(commits) <= 1 {
		return nil, err
	}
	return commits[1:], err
}
