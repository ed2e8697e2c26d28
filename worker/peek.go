package worker

import (
	"context"

	"qfleet/integrations"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Memos returns a reader of other steps' memos, for Env.Peek.
func Memos(q *messages.Queue) func(context.Context, spec.Target, string) (integrations.Memo, error) {
	return func(ctx context.Context, target spec.Target, name string) (memo integrations.Memo, _ error) {
		state, err := q.State(ctx, target)
		if err != nil || state.Steps[name] == nil {
			return memo, err
		}
		step := state.Steps[name]
		memo.Text, memo.Stopped, memo.Held = step.Memo, step.Paused || step.Phase == messages.Parked, step.Prospect == fault.Blocked
		if step.Phase == messages.Dead {
			memo.Failure = step.Reason
		}
		return memo, nil
	}
}
