package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"qfleet/internal/base/words"
	"qfleet/internal/operator/api"
	"qfleet/internal/operator/fleet"
	"qfleet/internal/operator/report"
)

// orderCommand gives the order of the command's name, and says how many targets it reached.
func orderCommand(g *globals, cmd *cobra.Command, f *orderFlags, format string) *cobra.Command {
	return operator(cmd, func(ctx context.Context, client *api.Client, args []string) error {
		result, err := f.give(ctx, client, cmd.Name(), args)
		if err != nil {
			return err
		}
		return show(g, result, func(w io.Writer) {
			fmt.Fprintf(w, format+"\n", words.Count(result.Targets, "target"))
			report.Pauses(w, result.Pauses)
		})
	})
}

func pauseCommand(g *globals) *cobra.Command {
	var f orderFlags
	cmd := &cobra.Command{
		Use:   "pause [TARGET]",
		Short: "Stop work on a cluster, a namespace, an integration or everything",
		Long: `Keep steps from starting until they are resumed, across restarts. Steps that are
running finish. Bundles are still accepted, and wait.`,
		Example: `  qfleet pause prod-1 --reason "upgrade until 14:00"
  qfleet pause prod-1/web --integration openshift-resources --reason "scaled by hand"
  qfleet pause --all --reason "incident"`,
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.Reason, "reason", "", "`text` for whoever wonders why")
	return orderCommand(g, cmd, &f, "Paused, on %s.")
}

func resumeCommand(g *globals) *cobra.Command {
	var f orderFlags
	cmd := &cobra.Command{
		Use:   "resume [TARGET]",
		Short: "End pauses, and run what they stopped",
		Long:  "End every pause that lies within what is named, and run what it stopped.",
		Example: `  qfleet resume prod-1
  qfleet resume --all`,
	}
	f.register(cmd)
	return orderCommand(g, cmd, &f, "Resumed, on %s.")
}

func resyncCommand(g *globals) *cobra.Command {
	var f orderFlags
	cmd := &cobra.Command{
		Use:   "resync [TARGET]",
		Short: "Repair drift now; by default everywhere",
		Long: `Repair drift now. A large cluster gets a drift check, and only the steps that may have
work are run. A namespace or an integration that is named is always run, as is all
with --full.`,
		Example: `  qfleet resync prod-1/web

  # Put right what the status reports as left wrong; 'qfleet plan --rewrite' shows it first
  qfleet resync --rewrite prod-1/web

  # Go back on purpose: the source now holds an older bundle
  qfleet resync --accept-older`,
		// A resync only does sooner what happens anyway.
		PreRun: func(*cobra.Command, []string) { f.All = true },
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&f.Full, "full", false, "run every step, even where a drift check would find no change")
	cmd.Flags().BoolVar(&f.Rewrite, "rewrite", false, "also write what earlier applies have left wrong, and charts that now render differently; this may restart pods")
	cmd.Flags().BoolVar(&f.AcceptOlder, "accept-older", false, "first accept the source's bundle, even if it is older than the last, or was force-pushed")
	return orderCommand(g, cmd, &f, "Queued a resync of %s.")
}

func approveCommand(g *globals) *cobra.Command {
	var commit string
	cmd := &cobra.Command{
		Use:   "approve --commit SHA",
		Short: "Let a commit delete more than the budget allows",
		Long: `Release the deletions that are held for a commit, and any that it comes to later.
Other commits' holds stay. 'qfleet status' lists what is held, and for which commit.`,
		Example: `  qfleet approve --commit 4f2a9c1`,
	}
	cmd.Flags().StringVar(&commit, "commit", "", "the commit's `sha`, which may be abbreviated")
	operator(cmd, func(ctx context.Context, client *api.Client, _ []string) error {
		if commit == "" {
			return errors.New("--commit is missing or empty")
		}
		released, err := client.Approve(ctx, fleet.Approval{Commit: commit, By: whoAmI()})
		if err != nil {
			return err
		}
		return show(g, released, func(w io.Writer) {
			report.Line(w, "Approved %.12s, which releases %s.", released.Commit, words.Count(released.Deletions, "held deletion"))
		})
	})
	cmd.Args = cobra.NoArgs
	return cmd
}
