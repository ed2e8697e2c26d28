// Package parallel makes many calls at once.
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"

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

// Compute is Each for work that waits for nothing. It calls do with each index below count,
// on one goroutine for each CPU, as a new one would have to grow its stack again.
func Compute(ctx context.Context, count int, do func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(count, runtime.GOMAXPROCS(0)) {
		group.Go(func() (err error) {
			defer panics.Recover(&err)
			for ctx.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= count {
					return nil
				}
				if err := do(i); err != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}
