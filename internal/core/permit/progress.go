package permit

import (
	"context"
	"fmt"
)

// Progress is what clients have said of the action that is being performed.
type Progress struct {
	// Wrote is set once a write has landed.
	Wrote bool
	// Remarks add to the action's detail.
	Remarks []string
}

type progressKey struct{}

// Track returns a context under which Wrote and Remark fill in the Progress.
func Track(ctx context.Context) (context.Context, *Progress) {
	progress := &Progress{}
	return context.WithValue(ctx, progressKey{}, progress), progress
}

// Wrote notes that a write has landed, so that it is reported even if its action then fails.
func Wrote(ctx context.Context) {
	if progress, ok := ctx.Value(progressKey{}).(*Progress); ok {
		progress.Wrote = true
	}
}

// Remark adds to the detail of the action that is being performed.
func Remark(ctx context.Context, format string, args ...any) {
	if progress, ok := ctx.Value(progressKey{}).(*Progress); ok {
		progress.Remarks = append(progress.Remarks, fmt.Sprintf(format, args...))
	}
}
