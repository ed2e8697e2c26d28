// Package parallel hides round trips by making many calls at once.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"

	"qfleet/internal/base/panics"
)

// Each calls do for every item, 32 at a time, and stops at the first error. A
// panic in do is such an error, as the caller could not recover from it.
func Each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for _, item := range items {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return panics.Catch(func() error { return do(ctx, item) })
		})
	}
	return group.Wait()
}
