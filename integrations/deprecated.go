package integrations

import (
	"context"

	"qfleet/internal/core/spec"
)

// Peek is CheckpointOf without its error.
//
// Deprecated: it takes a step whose state cannot be read for one that has not run. Use CheckpointOf.
func Peek[T any](ctx context.Context, s *Step, target spec.Target, step string) (memo T, _ Fate) {
	memo, fate, _ := CheckpointOf[T](ctx, s, target, step)
	return memo, fate
}
