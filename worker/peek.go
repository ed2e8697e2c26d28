package worker

import (
	"context"

	"qfleet/integrations"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Memos returns a reader of other steps' checkpoints, for Env.Peek.
func Memos(q *messages.Queue) func(context.Context, spec.Target, string) (integrations.Memo, error) {
	return func(ctx context.Context, target spec.Target, name string) (integrations.Memo, error) {
		state, err := q.State(ctx, target)
		if err != nil {
			return integrations.Memo{}, err
		}
		step := state.Steps[name]
		if step == nil {
			return integrations.Memo{}, nil
		}
		checkpoint := integrations.Memo{Text: step.Memo}
		checkpoint.Stopped = step.Paused || step.Phase == messages.Parked
		checkpoint.Held = step.Code.NeedsAction()
		if step.Phase == messages.Dead {
			checkpoint.Failure = step.Reason
		}
		return checkpoint, nil
	}
}
