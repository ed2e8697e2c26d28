package worker

import (
	"context"
	"encoding/json"

	"qfleet/internal/spec"
	"qfleet/messages"
)

// Memos returns a reader of other steps' memos, for Env.Peek.
func Memos(q *messages.Queue) func(context.Context, spec.Target, string) (json.RawMessage, error) {
	return func(ctx context.Context, target spec.Target, step string) (json.RawMessage, error) {
		state, err := q.State(ctx, target)
		if err != nil || state.Steps[step] == nil {
			return nil, err
		}
		return state.Steps[step].Memo, nil
	}
}
