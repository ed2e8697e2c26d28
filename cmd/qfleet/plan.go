package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"qfleet/internal/base/git"
	"qfleet/internal/base/logging"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/core/budget"
	"qfleet/internal/kube"
	"qfleet/internal/operator/once"
	"qfleet/internal/operator/preview"
)

type planFlags struct {
	previewFlags
	base       string
	limits     budget.Limits
	validation validationFlag
	rewrite    bool
}

func planCommand(g *globals) *cobra.Command {
	var f planFlags
	var suffix string
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what a bundle would change on the live clusters",
		Long: `Show what a bundle would change on the live clusters, field by field. Each write
is tried as a server-side dry run. Nothing is written (but for the Jobs of
--dry-run-job-suffix), no NATS is needed, and no secret value is shown. With
--base, only the targets that differ are visited.

-o markdown gives a comment for a merge request. The exit code is 1 if a write
would be refused or something cannot be checked; changes alone give 0.`,
		Example: `  qfleet plan --bundle ./app-interface --config config.toml --namespace web
  qfleet plan --base main.json --bundle branch.json --config config.toml -o markdown`,
		Annotations: map[string]string{moreFormats: "markdown"},
		Args:        cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if suffix != "" {
				f.integrations.options = append(f.integrations.options, "external-resources.dry-run-job-suffix="+suffix)
			}
			return showPlan(cmd.Context(), g, &f)
		},
	}
	cmd.Flags().StringVar(&f.base, "base", "", "`source` or Git revision of the bundle before the change (default: visit every target)")
	cmd.Flags().StringVar(&suffix, "dry-run-job-suffix", "", "run the modules of changed external resources as dry-run Jobs, with this `text` in their names, and show their logs")
	cmd.Flags().BoolVar(&f.rewrite, "rewrite", false, "also show what 'qfleet resync --rewrite' would write")
	f.register(cmd)
	f.validation.register(cmd)
	registerBudget(cmd, &f.limits)
	return cmd
}

func showPlan(ctx context.Context, g *globals, f *planFlags) error {
	report, stopped := f.plan(ctx, g)
	if stopped != nil && g.output == "text" {
		return stopped
	}
	if stopped != nil {
		// A job posts or parses what is printed, whatever the exit code.
		report = preview.Stopped(exitFor(ctx, stopped).Error())
	}
	err := show(g, report, func(w io.Writer) {
		if g.output == "markdown" {
			fmt.Fprint(w, report.Markdown())
		} else {
			report.Print(w, logging.IsTerminal(w) && os.Getenv("NO_COLOR") == "")
		}
	})
	if err = cmp.Or(stopped, err); err == nil && report.Failed() {
		return exit{code: exitFailed, messages: []string{"the plan fails: " + report.Totals.String()}}
	}
	return err
}

func (f *planFlags) plan(ctx context.Context, g *globals) (*preview.Report, error) {
	src, list, env, err := f.prepare(g)
	if err != nil {
		return nil, err
	}
	base, err := f.loadBase(ctx, list)
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	bundle, err := preview.Load(ctx, src, list, base.Bundle)
	if err != nil {
		return nil, err
	}
	// The report names an unreachable cluster; the log need not.
	env.Clusters = kube.NewPool(slog.New(slog.DiscardHandler))
	defer env.Clusters.Close()
	env.Strict, env.Rewrite = f.validation.strict, f.rewrite
	report, err := bundle.Plan(ctx, env, base, f.filter)
	if err != nil {
		return nil, err
	}
	report.CheckBudget(f.limits)
	found := len(bundle.Targets(f.filter.Match)) + len(report.Left) + len(bundle.Problems)
	if found == 0 && !f.filter.Empty() {
		return nil, once.ErrNoTarget
	}
	return report, nil
}

// loadBase fails only for a base that is not there. One that is broken must not keep its repair from being merged.
func (f *planFlags) loadBase(ctx context.Context, list []compile.Integration) (base preview.Base, _ error) {
	if f.base == "" {
		return base, nil
	}
	src, err := f.bundle.openBase(f.base, f.file)
	if err != nil {
		return base, err
	}
	base.Bundle, base.Failure = preview.Load(ctx, src, list, nil)
	if errors.Is(base.Failure, git.ErrUnknownRevision) {
		return base, base.Failure
	}
	return base, context.Cause(ctx)
}
