package messages

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"qfleet/internal/core/action"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
)

// State is what has become of a target. It is also its lease and its dead letter.
type State struct {
	Target spec.Target `json:"target"`
	// Spec is the revision of the spec that was last acted on. While the stored spec has a
	// higher one, the sweep enqueues the target. Zero before the first run.
	Spec uint64 `json:"spec"`
	// Lane is where the target's timer sends it, so that a change's retries stay ahead of resyncs.
	Lane Lane `json:"lane"`
	// Lease is nil while no worker runs the target.
	Lease *Lease           `json:"lease,omitempty"`
	Steps map[string]*Step `json:"steps"`
	// Recent has the last actions, oldest first. It is only shown.
	Recent []Performed `json:"recent,omitempty"`

	// Revision and Written are the record's own. Revision is 0 if there is none.
	Revision uint64    `json:"-"`
	Written  time.Time `json:"-"`
}

// Lease is a worker's sole right to run a target. It lasts Term from the last write of the record.
type Lease struct {
	Worker string `json:"worker"`
	// Run is unique to one taking of the lease.
	Run  string        `json:"run"`
	Term time.Duration `json:"term"`
	// Spent is how much of the term had passed when an operator's command rewrote the record,
	// which would otherwise renew a dead worker's lease. Zero after the worker's own write.
	Spent time.Duration `json:"spent,omitempty"`
}

// Performed is an action that was taken.
type Performed struct {
	action.Summary
	Step   string    `json:"step"`
	Commit string    `json:"commit"`
	At     time.Time `json:"at"`
}

// Held reports whether a worker has the target's lease.
func (s *State) Held(now time.Time) bool {
	return s.Lease != nil && now.Sub(s.Written) < s.Lease.Term-s.Lease.Spent
}

// Of returns the state of a part's step, or nil if no worker has started on the
// part as it is now. The state may be nil.
func (s *State) Of(part *spec.Part) *Step {
	if s == nil {
		return nil
	}
	step := s.Steps[part.Step()]
	if step == nil || step.Fingerprint != part.Fingerprint || step.Bundle.Number != part.Since.Number {
		return nil
	}
	return step
}

// Due is the earliest time at which a step is due, or zero.
func (s *State) Due() time.Time {
	var earliest time.Time
	for _, step := range s.Steps {
		if !step.Paused {
			earliest = fault.Earliest(earliest, step.Due)
		}
	}
	return earliest
}

// State reads a target's state. A target without one has a blank state.
func (q *Queue) State(ctx context.Context, t spec.Target) (*State, error) {
	entry, err := q.states.get(ctx, key(t))
	if err != nil {
		return nil, err
	}
	if entry == nil {
		return &State{Target: t, Lane: High, Steps: map[string]*Step{}}, nil
	}
	return decodeState(entry)
}

// States reads every state. It fails if one is unreadable; ScanStates does not.
func (q *Queue) States(ctx context.Context) (map[spec.Target]*State, error) {
	all, unreadable, err := q.ScanStates(ctx)
	if err == nil && len(unreadable) > 0 {
		err = unreadable[0]
	}
	return all, err
}

// ScanStates reads every state that can be read, and lists the records that cannot.
func (q *Queue) ScanStates(ctx context.Context) (map[spec.Target]*State, []*Unreadable, error) {
	all := map[spec.Target]*State{}
	unreadable, err := q.states.scan(ctx, func(entry jetstream.KeyValueEntry) error {
		state, err := decodeState(entry)
		if err == nil {
			all[state.Target] = state
		}
		return err
	})
	return all, unreadable, err
}

func decodeState(entry jetstream.KeyValueEntry) (*State, error) {
	state, err := decodeEntry[State](entry)
	if err != nil {
		return nil, err
	}
	if key(state.Target) != entry.Key() {
		return nil, corrupt(entry, "it is not the state of that target")
	}
	if state.Steps == nil {
		state.Steps = map[string]*Step{}
	}
	for _, step := range state.Steps {
		if step == nil {
			return nil, corrupt(entry, "a step is null")
		}
		if step.Code == "" {
			step.Code, step.BlockedOn = deriveCode(step)
		}
	}
	state.Revision, state.Written = entry.Revision(), entry.Created()
	return &state, nil
}

// PutState stores s and updates its Revision, unless the record has changed
// since s was read: that is ErrConflict.
func (q *Queue) PutState(ctx context.Context, s *State) error {
	revision, err := write(ctx, q.states, key(s.Target), s, s.Revision)
	if err == nil {
		s.Revision, s.Written = revision, time.Now()
	}
	return err
}

// DeleteState removes a state, unless it has changed, and the target's timer.
func (q *Queue) DeleteState(ctx context.Context, s *State) error {
	if err := q.states.remove(ctx, key(s.Target), s.Revision); err != nil || s.Due().IsZero() {
		return err
	}
	return q.purge(ctx, q.timerSubject(timerDue, s.Target))
}
