package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"qfleet/internal/operator/api"
)

// waitFlags are for commands that can wait for the fleet.
type waitFlags struct {
	wait    bool
	timeout time.Duration
}

func (f *waitFlags) register(cmd *cobra.Command, what string) {
	cmd.Flags().BoolVar(&f.wait, "wait", false, "wait until "+what)
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "with --wait: give up after this long, with exit code 3 (default: never)")
}

// While a command waits, the producer may be away this long, as in a restart.
const outage = 2 * time.Minute

// check reports whether there is nothing more to wait for.
type check func(context.Context) (final bool, _ error)

// poll calls check until its answer is final or time is up; without --wait, once.
func (f *waitFlags) poll(ctx context.Context, check check) error {
	if f.timeout > 0 && !f.wait {
		return errors.New("--timeout needs --wait")
	}
	final, err := check(ctx)
	switch {
	case !f.wait:
		return err
	case errors.Is(err, api.ErrUnavailable):
		fmt.Fprintf(os.Stderr, "%v; trying again\n", err)
	case final || err != nil:
		return err
	}
	return f.keepPolling(ctx, check, err)
}

// keepPolling rides out a producer's restart. If time is up, it fails with unanswered,
// the first check's error, unless a later check has had an answer.
func (f *waitFlags) keepPolling(ctx context.Context, check check, unanswered error) error {
	waiting := ctx
	if f.timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, f.timeout)
		defer cancel()
	}
	lastAnswer := time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		select {
		case <-waiting.Done():
			return cmp.Or(ctx.Err(), unanswered)
		case <-time.After(pause):
		}
		final, err := check(waiting)
		switch {
		case err == nil && final:
			return nil
		case err == nil:
			lastAnswer = time.Now()
			unanswered = nil
		case !errors.Is(err, api.ErrUnavailable):
			return err
		case time.Since(lastAnswer) > outage:
			return fmt.Errorf("giving up after %s: %w", outage, err)
		}
	}
}
