package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"qfleet/internal/core/spec"
	"qfleet/internal/engine/status"
	"qfleet/internal/operator/api"
	"qfleet/internal/operator/fleet"
	"qfleet/internal/operator/report"
	"qfleet/messages"
)

// Lists in the status are cut to this many lines.
const statusLines = 20

var notDone = []messages.Phase{messages.Pending, messages.Waiting, messages.Retrying, messages.Parked, status.Paused, messages.Dead}

func statusCommand(g *globals) *cobra.Command {
	var commit, commitTime string
	var wait waitFlags
	cmd := &cobra.Command{
		Use:   "status [TARGET]",
		Short: "Show the fleet, one target, or the verdict on a commit",
		Long: `Show the fleet, one target (CLUSTER/NAMESPACE or CLUSTER), or the verdict on a commit.

With --commit, the exit code is the verdict:
  0  every target that the commit touched is at it, or newer
  1  nothing is under way, and a step is dead or a file is unreadable
  3  still open: not seen yet, under way, paused, unreachable, blocked or held for approval`,
		Example: `  qfleet status
  qfleet status prod-1/web
  qfleet status --commit "$(git rev-parse HEAD)" --wait
  qfleet status --commit "$CI_COMMIT_SHA" --commit-time "$CI_COMMIT_TIMESTAMP" --wait --timeout 15m`,
	}
	cmd.Flags().StringVar(&commit, "commit", "", "give the verdict on the commit with this `sha`, which may be abbreviated")
	cmd.Flags().StringVar(&commitTime, "commit-time", "", "its `time`, in Unix seconds or RFC 3339, to recognise it if a newer bundle overtook it; a Git source needs none")
	wait.register(cmd, "the commit's verdict is final, or only a person can move it on")
	return operator(cmd, func(ctx context.Context, client *api.Client, args []string) error {
		switch {
		case commit != "" && len(args) > 0:
			return errors.New("give either TARGET or --commit")
		case commit != "":
			committed, err := api.ParseTime(commitTime)
			if err != nil {
				return fmt.Errorf("--commit-time: %w", err)
			}
			return verdict(ctx, g, client, &wait, commit, committed)
		// An empty variable in a pipeline must not pass for a green verdict.
		case wait.wait || commitTime != "" || cmd.Flags().Changed("commit"):
			return errors.New("--commit is missing or empty")
		case len(args) > 0:
			return targetStatus(ctx, g, client, args[0])
		}
		return fleetStatus(ctx, g, client)
	})
}

func fleetStatus(ctx context.Context, g *globals, client *api.Client) error {
	status, err := client.Status(ctx)
	if err != nil {
		return err
	}
	list := func(query fleet.StepQuery, most int) (steps []fleet.Step) {
		if err == nil {
			steps, err = client.Steps(ctx, query, most)
		}
		return steps
	}
	planned := list(fleet.StepQuery{Planned: true}, statusLines)
	noted := list(fleet.StepQuery{Noted: true}, statusLines)
	holding := list(fleet.StepQuery{Holding: true}, statusLines)
	held := 0 // These wait too, and must not crowd out the others.
	for _, hold := range status.Holds {
		held += hold.Steps
	}
	underWay := list(fleet.StepQuery{Phases: []messages.Phase{messages.Waiting, messages.Retrying}}, held+statusLines)
	if err != nil {
		return err
	}
	underWay = slices.DeleteFunc(underWay, func(s fleet.Step) bool { return s.Hold != nil })
	result := struct {
		fleet.Status
		// WouldWrite is the first page of the steps that Planned counts.
		WouldWrite []fleet.Step `json:"wouldWrite,omitempty"`
		// Holding is the first page of the steps whose deletions are held.
		Holding []fleet.Step `json:"holding,omitempty"`
	}{status, planned, holding}
	return show(g, result, func(w io.Writer) {
		report.Status(w, status)
		report.Remarks(w, "\nWould write", planned, statusLines, report.Planned)
		report.Remarks(w, "\nWarnings", noted, statusLines, report.Notes)
		report.Remarks(w, "\nHeld deletions", holding, statusLines, report.Hold)
		report.Remarks(w, "\nUnder way", underWay, statusLines, report.Reason)
	})
}

func targetStatus(ctx context.Context, g *globals, client *api.Client, name string) error {
	parsed, err := spec.ParseTarget(name)
	if err != nil {
		return err
	}
	target, err := client.Target(ctx, parsed)
	if err != nil {
		return err
	}
	var behind []fleet.Step
	if parsed.Kind == spec.KindCluster {
		if behind, err = client.Steps(ctx, fleet.StepQuery{Selector: spec.SelectorOf(parsed), Phases: notDone}, statusLines); err != nil {
			return err
		}
	}
	return show(g, target, func(w io.Writer) {
		report.Target(w, target)
		report.Remarks(w, "\nNot done on this cluster", behind, statusLines, report.Reason)
	})
}

func verdict(ctx context.Context, g *globals, client *api.Client, wait *waitFlags, commit string, committed time.Time) error {
	var v fleet.Verdict
	var said string
	err := wait.poll(ctx, func(ctx context.Context) (bool, error) {
		latest, err := client.Verdict(ctx, commit, committed)
		if err != nil {
			return false, err
		}
		v = latest
		line := report.Progress(v)
		if wait.wait && !v.Settled() && line != said {
			said = line
			g.Say(line, v.Done, v.Targets)
		}
		return v.Settled(), nil
	})
	g.Progress(0, 0)
	if err != nil {
		return err
	}
	if err := show(g, v, func(w io.Writer) { report.Verdict(w, v) }); err != nil {
		return err
	}
	switch v.Outcome {
	case status.Applied:
		return nil
	case status.Failed:
		return exit{code: exitFailed}
	}
	return exit{code: exitOpen}
}
