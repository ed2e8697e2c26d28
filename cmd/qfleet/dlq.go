package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"qfleet/internal/base/words"
	"qfleet/internal/operator/api"
	"qfleet/internal/operator/fleet"
	"qfleet/internal/operator/report"
	"qfleet/messages"
)

func dlqCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlq",
		Short: "List, show, replay and discard dead letters",
		Long: `A dead letter is a step that has used up its attempts, or whose input is bad. Any
later success closes it: a commit that changes its spec, a resync, or a replay.`,
		Example: `  qfleet dlq list
  qfleet dlq show prod-1/web
  qfleet dlq replay --cluster prod-1 --wait`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(listCommand(g), showCommand(g), replayCommand(g), discardCommand(g))
	return cmd
}

func deadLetterFlags(cmd *cobra.Command) *orderFlags {
	f := &orderFlags{}
	f.register(cmd)
	cmd.Flags().StringVar(&f.Cause, "cause", "", "only those with the cause of this `id`, as 'dlq list' prints it")
	return f
}

func (f *orderFlags) deadLetters(ctx context.Context, client *api.Client, args []string, discarded bool) ([]fleet.Step, error) {
	order, err := f.order(args)
	if err != nil {
		return nil, err
	}
	query := fleet.StepQuery{Selector: order.Selector, Cause: order.Cause, Phases: []messages.Phase{messages.Dead}, Discarded: discarded}
	return client.Steps(ctx, query, 0)
}

func listCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "list [TARGET]", Short: "List dead letters, grouped by cause; with -o json, one by one"}
	f := deadLetterFlags(cmd)
	discarded := cmd.Flags().Bool("discarded", false, "include those that were discarded")
	return operator(cmd, func(ctx context.Context, client *api.Client, args []string) error {
		dead, err := f.deadLetters(ctx, client, args, *discarded)
		if err != nil {
			return err
		}
		return show(g, dead, func(w io.Writer) { report.Letters(w, dead) })
	})
}

func showCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "show [TARGET]", Short: "Show the error, the attempts, the commit and the file to fix"}
	f := deadLetterFlags(cmd)
	return operator(cmd, func(ctx context.Context, client *api.Client, args []string) error {
		dead, err := f.deadLetters(ctx, client, args, true)
		if err != nil {
			return err
		}
		if len(dead) == 0 {
			return errors.New("there is no such dead letter; 'qfleet dlq list' shows those that there are")
		}
		return show(g, dead, func(w io.Writer) { report.Letter(w, dead) })
	})
}

func discardCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "discard [TARGET]",
		Short: "Silence dead letters until their specs change",
		Long: `Take dead letters out of lists, metrics and alerts until their specs change. Resyncs
still try them, and the verdict on their commit stays a failure.`,
	}
	f := deadLetterFlags(cmd)
	cmd.Flags().BoolVar(&f.DryRun, "dry-run", false, "only say which would be discarded")
	return operator(cmd, func(ctx context.Context, client *api.Client, args []string) error {
		result, err := f.give(ctx, client, "dead-letters/discard", args)
		if err != nil {
			return err
		}
		return show(g, result, func(w io.Writer) { report.Acted(w, f.verb("Discarded", "Would discard"), result.Steps) })
	})
}

func (f *orderFlags) verb(did, would string) string {
	if f.DryRun {
		return would
	}
	return did
}

func replayCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [TARGET]",
		Short: "Run dead letters again, with the newest spec",
		Long: `Give dead letters all their attempts again. They run the newest spec, never the one
that failed. With --wait the exit code is 0 if all succeed, 1 if one is dead
again, and 3 if one is paused, unreachable, blocked or out of time.`,
		Example: `  qfleet dlq replay prod-1/web --wait
  qfleet dlq replay --cause 3fa9c2 --dry-run
  qfleet dlq replay --all`,
	}
	f := deadLetterFlags(cmd)
	cmd.Flags().BoolVar(&f.DryRun, "dry-run", false, "only say which would be replayed")
	var wait waitFlags
	wait.register(cmd, "each has succeeded, or is dead again")
	return operator(cmd, func(ctx context.Context, client *api.Client, args []string) error {
		if wait.timeout > 0 && !wait.wait {
			return errors.New("--timeout needs --wait")
		}
		result, err := f.give(ctx, client, "dead-letters/replay", args)
		if err != nil {
			return err
		}
		if !wait.wait || f.DryRun || len(result.Steps) == 0 {
			return show(g, result, func(w io.Writer) { report.Acted(w, f.verb("Replaying", "Would replay"), result.Steps) })
		}
		order, _ := f.order(args) // give has checked it.
		return awaitReplay(ctx, g, client, &wait, order, result)
	})
}

func awaitReplay(ctx context.Context, g *globals, client *api.Client, wait *waitFlags, order fleet.Order, result fleet.Result) error {
	replayed := map[string]bool{}
	for _, step := range result.Steps {
		replayed[step.ID()] = true
	}
	outcome := struct {
		fleet.Result
		// Open lists the steps that have not succeeded, as they are now.
		Open []fleet.Step `json:"open"`
	}{Result: result}
	has := func(phases ...messages.Phase) bool {
		return slices.ContainsFunc(outcome.Open, func(step fleet.Step) bool { return slices.Contains(phases, step.Phase) })
	}
	summary := func() string {
		return fmt.Sprintf("%d of %s closed", len(replayed)-len(outcome.Open), words.Count(len(replayed), "dead letter"))
	}
	var said string
	err := wait.poll(ctx, func(ctx context.Context) (bool, error) {
		steps, err := client.Steps(ctx, fleet.StepQuery{Selector: order.Selector, Phases: notDone, Discarded: true}, 0)
		if err != nil {
			return false, err
		}
		outcome.Open = slices.DeleteFunc(steps, func(step fleet.Step) bool { return !replayed[step.ID()] })
		progressing := slices.ContainsFunc(outcome.Open, func(step fleet.Step) bool { return step.Phase == messages.Waiting && !step.Held })
		moving := progressing || has(messages.Pending, messages.Retrying)
		line := summary()
		if i := slices.IndexFunc(outcome.Open, func(step fleet.Step) bool { return step.Phase == messages.Retrying }); i >= 0 {
			line += "; " + outcome.Open[i].Target + " is " + report.Reason(outcome.Open[i])[0]
		}
		if moving && line != said {
			said = line
			g.Say(line, 0, 0)
		}
		return !moving, nil
	})
	if err != nil {
		return err
	}
	if err := show(g, outcome, func(w io.Writer) {
		fmt.Fprintln(w, summary()+".")
		report.Remarks(w, "Still open", outcome.Open, statusLines, report.Reason)
	}); err != nil {
		return err
	}
	switch {
	case has(messages.Dead):
		return exit{code: exitFailed}
	case len(outcome.Open) > 0:
		return exit{code: exitOpen}
	}
	return nil
}
