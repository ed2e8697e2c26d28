package integrations

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"qfleet/internal/core/finding"
	"qfleet/internal/core/spec"
)

// Memo is a step's checkpoint, and what else is known of the step before a run.
// The zero value is that of a step which has never run.
type Memo struct {
	// Text is the checkpoint: the JSON of what the step last gave to Remember, or nil.
	Text json.RawMessage
	// Replayed says that an operator has asked for this run.
	Replayed bool
	// Forced says that a resync or another step has enqueued the run, and no change or timer has.
	Forced bool
	// Rewrite says that the run is to write what an earlier apply has left wrong.
	Rewrite bool
	// Findings are what API servers said of the step's objects in its last run.
	Findings finding.Records
	// Fate is set only by Env.Peek.
	Fate
}

// Fate is the status of another step. The zero value is that of a step which is done,
// or will make progress by itself.
type Fate struct {
	// Failure is the message of a dead letter, to show to people. It is empty for any other step.
	Failure string
	// Stopped says that the step is paused, or that its cluster is unreachable.
	Stopped bool
	// Held says that the step is blocked: it waits for a person or another system to act.
	Held bool
}

// Dead reports whether the step is a dead letter.
func (f Fate) Dead() bool { return f.Failure != "" }

// Memos has them by step.
type Memos map[string]Memo

// With gives the run's steps their checkpoints.
func (r *Run) With(memos Memos) *Run {
	maps.Copy(r.memos, memos)
	return r
}

// Memo returns a step's checkpoint as it is now, or nil.
func (r *Run) Memo(part *spec.Part) json.RawMessage { return r.memos[part.Step()].Text }

// Replayed reports whether an operator has replayed the step, which a resync is not.
func (s *Step) Replayed() bool { return s.run.memos[s.part.Step()].Replayed }

// Recall returns the step's checkpoint, which is what it last gave to Remember. The step
// must be safe without one: a crash loses the newest checkpoint, the loss of the queue's
// store loses all, and a preview has none.
func Recall[T any](s *Step) (checkpoint T, found bool) {
	found = json.Unmarshal(s.run.Memo(s.part), &checkpoint) == nil
	return checkpoint, found
}

// Remember sets the step's checkpoint, which is stored when the run ends. It must be
// small, and hold no secret: it is not masked.
func (s *Step) Remember(checkpoint any) {
	if text, err := json.Marshal(checkpoint); err == nil {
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
