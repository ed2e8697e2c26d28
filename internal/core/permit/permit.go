// Package permit carries, in a context, the right to write to the outside world.
package permit

import (
	"context"
	"errors"
)

type permitKey struct{}

var errReadOnly = errors.New("a write was tried where only reads are allowed")

// Grant returns a context under which writes are allowed for as long as check
// returns nil. Without one nothing can be written, which is what keeps planning
// and previews harmless.
func Grant(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, permitKey{}, check)
}

// MayWrite must be called right before each write to the outside world.
func MayWrite(ctx context.Context) error {
	check, ok := ctx.Value(permitKey{}).(func() error)
	if !ok {
		return errReadOnly
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return check()
}
