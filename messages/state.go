package messages

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"qfleet/internal/core/action"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/finding"
	"qfleet/internal/core/observed"
	"qfleet/internal/core/spec"
)

// State is what has become of a target. It is also its lease and its dead letter.
type State struct {
	Target spec.Target `json:"target"`
	// Spec is the revision of the spec that was last acted on.
	Spec uint64 `json:"spec"`
	// Lane is where the target's timer sends it.
	Lane  Lane             `json:"lane"`
	Lease *Lease           `json:"lease,omitempty"`
	Steps map[string]*Step `json:"steps"`
	// Recent holds the last actions, oldest first.
	Recent []Performed `json:"recent,omitempty"`

	// Revision and Written are the record's own. Revision is 0 if there is none.
	Revision uint64    `json:"-"`
	Written  time.Time `json:"-"`
}

// Lease is a worker's hold on a target. Each write of the record renews it.
type Lease struct {
	Worker string `json:"worker"`
	// Run is unique to one taking of the lease.
	Run  string        `json:"run"`
	Term time.Duration `json:"term"`
}

// Phase is how a step last ended.
type Phase string

// The phases of a step.
const (
	Pending  Phase = "pending"  // has not ended yet for this spec
	Done     Phase = "done"     // did all that was wanted
	Waiting  Phase = "waiting"  // asked to look again
	Parked   Phase = "parked"   // its cluster cannot be reached
	Retrying Phase = "retrying" // failed, and has attempts left
	Dead     Phase = "dead"     // failed for good
)

// Step is the state of one step.
type Step struct {
	Phase Phase `json:"phase"`
	// Entered is when the step came into its phase.
	Entered time.Time `json:"entered,omitzero"`
	// Fingerprint and Bundle say which part all this is about.
	Fingerprint string      `json:"fingerprint"`
	Bundle      spec.Origin `json:"bundle"`

	// Applied is the number of the newest bundle whose part was ever done.
	Applied uint64 `json:"applied,omitempty"`
	// Landings says when the last few bundles were done, oldest first.
	Landings []Landing `json:"landings,omitempty"`
	// Owed is the oldest bundle that it has yet to be done for, which its deletions are charged to.
	Owed uint64 `json:"owed,omitempty"`
	Hold *Hold  `json:"hold,omitempty"`
	// Ran is when the step last ended.
	Ran time.Time `json:"ran,omitzero"`

	Running bool `json:"running,omitempty"`
	// Paused is set on a step that was due while a pause covered it. It has no timer.
	Paused bool `json:"paused,omitempty"`
	// Prospect is that of a waiting step.
	Prospect fault.Prospect `json:"prospect,omitempty"`
	// Replayed is set from an operator's replay until the step has run.
	Replayed bool `json:"replayed,omitempty"`
	// Rewrite is set from an operator's resync --rewrite until the step is done, or a dead letter.
	Rewrite bool `json:"rewrite,omitempty"`
	// Discarded silences a dead letter.
	Discarded bool `json:"discarded,omitempty"`
	// Suspect is set when a worker died with this step among others. It then
	// runs alone, so that only the guilty one is charged.
	Suspect bool `json:"suspect,omitempty"`
	// Tries counts attempts, the running one included.
	Tries int `json:"tries,omitempty"`
	// Due is when the step runs again unasked.
	Due time.Time `json:"due,omitzero"`
	// Reason is the error, or what the step waits for.
	Reason string   `json:"reason,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	// Counts has the wanted and present objects, by kind.
	Counts map[string]action.Count `json:"counts,omitempty"`
	// Planned is what a dry run would have done.
	Planned []action.Summary `json:"planned,omitempty"`
	// Memo is the step's own note to its next run. It outlasts changes of the part.
	Memo json.RawMessage `json:"memo,omitempty"`
	// Findings keeps the servers' warnings, which Notes repeats, through runs that write nothing.
	// Without it they are lost, and each doubtful object costs a dry run.
	Findings finding.Records `json:"findings,omitempty"`
	// Basis lets a survey pass over the step. Without one, every resync runs it.
	Basis *observed.State `json:"basis,omitempty"`
}

// Landing is the first time that a step was done for a bundle.
type Landing struct {
	Bundle uint64 `json:"n"`
	// At is in Unix milliseconds.
	At int64 `json:"at"`
}

// LandingsKept is how many a step remembers.
const LandingsKept = 8

// Landed returns when the step was first done for a bundle or a later one, if that is known.
func (s *Step) Landed(bundle uint64) (_ time.Time, known bool) {
	i := slices.IndexFunc(s.Landings, func(l Landing) bool { return l.Bundle >= bundle })
	if i < 0 || i == 0 && len(s.Landings) == LandingsKept && s.Landings[0].Bundle > bundle {
		return time.Time{}, false
	}
	return time.UnixMilli(s.Landings[i].At).UTC(), true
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
	return s.Lease != nil && now.Sub(s.Written) < s.Lease.Term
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
		if !step.Due.IsZero() && !step.Paused && (earliest.IsZero() || step.Due.Before(earliest)) {
			earliest = step.Due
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

// States reads every state.
func (q *Queue) States(ctx context.Context) (map[spec.Target]*State, error) {
	all := map[spec.Target]*State{}
	return all, q.states.each(ctx, ">", func(entry jetstream.KeyValueEntry) error {
		state, err := decodeState(entry)
		if err == nil {
			all[state.Target] = state
		}
		return err
	})
}

func decodeState(entry jetstream.KeyValueEntry) (*State, error) {
	state, err := decodeEntry[State](entry)
	if err != nil {
		return nil, err
	}
	if state.Steps == nil {
		state.Steps = map[string]*Step{}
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
