package main

import (
	"context"

	"golang.org/x/sync/errgroup"

	"qfleet/internal/base/panics"
)

// services runs the parts of a process side by side. When one fails or panics, the
// others are told to stop, so that running steps finish and leases are given back.
type services struct{ group *errgroup.Group }

// newServices also returns the context that ends when a service fails.
func newServices(ctx context.Context) (services, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	return services{group}, ctx
}

func (s services) start(run func() error) {
	s.group.Go(func() error { return panics.Catch(run) })
}

// wait returns the first failure, once all have stopped.
func (s services) wait() error { return s.group.Wait() }
