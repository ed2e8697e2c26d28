// Package slot lets a run give up its place in the worker while a server is slow
// to answer, so that one slow server cannot keep every other target waiting.
package slot

import (
	"context"
	"time"
)

// Far above a healthy round trip, and far below the time that it takes to be
// sure that a server is down.
const slow = 250 * time.Millisecond

type yieldKey struct{}

type yielder struct {
	free func()
	take func(context.Context) bool
}

// YieldWhenSlow returns a context under which a request that is slow to be
// answered calls free, and calls take before it returns.
func YieldWhenSlow(ctx context.Context, free func(), take func(context.Context) bool) context.Context {
	return context.WithValue(ctx, yieldKey{}, yielder{free: free, take: take})
}

// YieldIfSlow is called before a request, and done once that has been answered.
func YieldIfSlow(ctx context.Context) (done func()) {
	y, ok := ctx.Value(yieldKey{}).(yielder)
	if !ok {
		return func() {}
	}
	freed := make(chan struct{})
	timer := time.AfterFunc(slow, func() { y.free(); close(freed) })
	return func() {
		if !timer.Stop() {
			<-freed
			y.take(ctx)
		}
	}
}

// Unyielding returns a context for requests whose caller already yields for all of them.
func Unyielding(ctx context.Context) context.Context {
	return context.WithValue(ctx, yieldKey{}, nil)
}
