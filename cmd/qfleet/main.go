// Command qfleet keeps clusters as app-interface declares them.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"qfleet/internal/base/panics"
	"qfleet/internal/base/words"
)

// The exit codes other than 0.
const (
	exitFailed = 1
	exitUsage  = 2
	exitOpen   = 3
	// exitPanic is what the runtime gives for a panic that nothing catches.
	exitPanic = 2
)

// exit ends the program with a code, after a line for each message. Any other
// error is wrong usage or unreadable input.
type exit struct {
	code     int
	messages []string
}

func (e exit) Error() string { return strings.Join(e.messages, "; ") }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal drains; a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		return reportFailure(ctx, err, stderr)
	}
	return 0
}

// reportFailure prints a command's error, and returns the exit code.
func reportFailure(ctx context.Context, err error, stderr io.Writer) int {
	end := exitFor(ctx, err)
	for _, message := range end.messages {
		fmt.Fprintln(stderr, "qfleet:", words.Printable(message))
	}
	if caught, found := errors.AsType[*panics.Error](err); found {
		fmt.Fprint(stderr, "\n", caught.Stack)
	}
	return end.code
}

func exitFor(ctx context.Context, err error) exit {
	if end, found := errors.AsType[exit](err); found {
		return end
	}
	oneLine := []string{strings.Join(strings.Fields(err.Error()), " ")}
	switch {
	case panics.Is(err):
		return exit{code: exitPanic, messages: oneLine}
	case ctx.Err() != nil:
		return exit{code: exitFailed, messages: []string{"interrupted"}}
	}
	return exit{code: exitUsage, messages: oneLine}
}
