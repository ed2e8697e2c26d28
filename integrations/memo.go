package integrations

import (
	"context"
	"encoding/json"
	"maps"

	"qfleet/internal/spec"
)

// Memos has, by step, what each noted for its next run.
type Memos map[string]json.RawMessage

// With gives the run's steps their memos.
func (r *Run) With(memos Memos) *Run {
	maps.Copy(r.memos, memos)
	return r
}

// Memo returns a step's memo as it is now, or nil.
func (r *Run) Memo(part *spec.Part) json.RawMessage { return r.memos[part.Step()] }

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
		s.run.memos[s.part.Step()] = text
	}
}

// Peek returns the memo of another target's step, as of its last run.
func Peek[T any](ctx context.Context, s *Step, target spec.Target, step string) (memo T, found bool) {
	if s.readsOutside(); s.run.env.Peek == nil {
		return memo, false
	}
	text, err := s.run.env.Peek(ctx, target, step)
	found = err == nil && json.Unmarshal(text, &memo) == nil
	return memo, found
}
