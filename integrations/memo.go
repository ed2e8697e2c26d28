package integrations

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"qfleet/internal/core/finding"
	"qfleet/internal/core/spec"
)

// Memo is what is known of a step from before a run.
type Memo struct {
	// Text is what the step noted.
	Text json.RawMessage
	// Replayed says that an operator has asked for this run.
	Replayed bool
	// Forced says that the run is a resync's or a wake's, and no change or timer has brought it.
	Forced bool
	// Rewrite says that it is to write what an earlier apply has left wrong.
	Rewrite bool
	// Findings are those of its last run.
	Findings finding.Records
	// Only Env.Peek gives the fate.
	Fate
}

// Fate is how a step stands.
type Fate struct {
	// Failure is the error of a dead letter.
	Failure string
	// Stopped says that it is paused or quarantined, and Held that its wait is Gated.
	Stopped, Held bool
}

// Dead reports whether the step is a dead letter.
func (f Fate) Dead() bool { return f.Failure != "" }

// Memos has them by step.
type Memos map[string]Memo

// With gives the run's steps their memos.
func (r *Run) With(memos Memos) *Run {
	maps.Copy(r.memos, memos)
	return r
}

// Memo returns a step's memo as it is now, or nil.
func (r *Run) Memo(part *spec.Part) json.RawMessage { return r.memos[part.Step()].Text }

// Replayed reports whether an operator has replayed the step, which a resync is not.
func (s *Step) Replayed() bool { return s.run.memos[s.part.Step()].Replayed }

// Recall returns what the step last gave to Remember. A memo is lost with a
// crash or with the queue's store, and a preview has none, so it may only spare
// work or add caution.
func Recall[T any](s *Step) (memo T, found bool) {
	found = json.Unmarshal(s.run.Memo(s.part), &memo) == nil
	return memo, found
}

// Remember keeps a small value, without secrets, for the step's next run.
func (s *Step) Remember(memo any) {
	if text, err := json.Marshal(memo); err == nil {
		known := s.run.memos[s.part.Step()]
		known.Text = text
		s.run.memos[s.part.Step()] = known
	}
}

// CheckpointOf returns the checkpoint and the status of another step, as of its last
// run. Both are zero if it has not run. After an error nothing is known of the step,
// so the caller must not act as if it had not run.
func CheckpointOf[T any](ctx context.Context, s *Step, target spec.Target, step string) (checkpoint T, _ Fate, _ error) {
	s.readsOutside()
	if s.run.env.Peek == nil {
		return checkpoint, Fate{}, nil
	}
	found, err := s.run.env.Peek(ctx, target, step)
	if err != nil {
		return checkpoint, Fate{}, fmt.Errorf("reading the state of %s: %w", target, err)
	}
	// The step itself takes a checkpoint that it cannot decode for none, and replaces it.
	_ = json.Unmarshal(found.Text, &checkpoint)
	return checkpoint, found.Fate, nil
}
