package messages

import (
	"context"
	"time"
)

// Leader is the record of the producer that leads.
type Leader struct {
	ID   string        `json:"id"`
	Term time.Duration `json:"term"`

	// Revision and written are the record's own. Revision is 0 if there is none.
	Revision uint64 `json:"-"`
	written  time.Time
}

const leaderKey = "leader"

// Alive reports whether the leader has renewed its record within its term.
func (l Leader) Alive(now time.Time) bool { return l.Revision != 0 && now.Sub(l.written) < l.Term }

// Leader reads the leader's record.
func (q *Queue) Leader(ctx context.Context) (Leader, error) {
	entry, err := q.meta.get(ctx, leaderKey)
	if entry == nil || err != nil {
		return Leader{}, err
	}
	leader, err := decodeEntry[Leader](entry)
	leader.Revision, leader.written = entry.Revision(), entry.Created()
	return leader, err
}

// PutLeader stores l, unless the record has changed since revision l.Revision.
func (q *Queue) PutLeader(ctx context.Context, l Leader) error {
	_, err := write(ctx, q.meta, leaderKey, l, l.Revision)
	return err
}
