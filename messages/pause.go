package messages

import (
	"context"
	"errors"
	"time"

	"qfleet/internal/core/spec"
)

// Pause keeps the steps that it selects from starting.
type Pause struct {
	spec.Selector
	Reason string    `json:"reason"`
	By     string    `json:"by,omitempty"`
	Since  time.Time `json:"since"`
}

// Pauses is all that operators have paused.
type Pauses []Pause

const pausesKey = "pauses"

// Covering returns a pause that selects an integration's steps on a target, or nil.
func (p Pauses) Covering(t spec.Target, integration string) *Pause {
	for i := range p {
		if p[i].Match(t, integration) {
			return &p[i]
		}
	}
	return nil
}

// Pauses reads the pauses.
func (q *Queue) Pauses(ctx context.Context) (Pauses, error) {
	pauses, _, err := read[Pauses](ctx, q.meta, pausesKey)
	return pauses, err
}

// ChangePauses stores what change makes of the pauses. It may call it again.
func (q *Queue) ChangePauses(ctx context.Context, change func(Pauses) Pauses) error {
	for {
		pauses, revision, err := read[Pauses](ctx, q.meta, pausesKey)
		if err == nil {
			_, err = write(ctx, q.meta, pausesKey, change(pauses), revision)
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
	}
}
