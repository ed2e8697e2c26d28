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

	"qfleet/internal/base/words"
)

// The exit codes other than 0.
const (
	exitFailed = 1
	exitUsage  = 2
	exitOpen   = 3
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
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	end := exit{code: exitUsage, messages: []string{strings.Join(strings.Fields(err.Error()), " ")}}
	if !errors.As(err, &end) && ctx.Err() != nil {
		end = exit{code: exitFailed, messages: []string{"interrupted"}}
	}
	for _, message := range end.messages {
		fmt.Fprintln(stderr, "qfleet:", words.Printable(message))
	}
	return end.code
}
