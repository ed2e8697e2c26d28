package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"qfleet/integrations"
	"qfleet/internal/base/config"
	"qfleet/internal/base/words"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/spec"
	"qfleet/internal/operator/once"
	"qfleet/internal/operator/preview"
)

// previewFlags are those of the commands that read a bundle without a queue.
type previewFlags struct {
	config       configFlag
	bundle       bundleFlags
	integrations integrationFlags
	filter       spec.Filter

	// file is the configuration, once prepare has read it.
	file *config.File
}

func (f *previewFlags) register(cmd *cobra.Command) {
	f.bundle.register(cmd)
	f.config.register(cmd)
	f.integrations.register(cmd)
	registerFilter(cmd, &f.filter, "")
}

func (f *previewFlags) prepare(g *globals) (*source.Source, []compile.Integration, *integrations.Env, error) {
	file, err := f.config.load()
	if err != nil {
		return nil, nil, nil, err
	}
	list, err := f.integrations.selected()
	if err != nil {
		return nil, nil, nil, err
	}
	f.file = file
	src, err := f.bundle.open(file)
	return src, list, newEnv(g, file), err
}

func renderCommand(g *globals) *cobra.Command {
	var f previewFlags
	var showSecrets bool
	cmd := &cobra.Command{
		Use:   "render [TARGET]",
		Short: "Print the objects that a bundle wants",
		Long: `Print the objects that a bundle wants, as they would be applied, with their
stamps. TARGET is CLUSTER/NAMESPACE, or CLUSTER for what a cluster has outside
its namespaces. No cluster is contacted, but the secrets that templates use are
read. The exit code is 1 if something cannot be rendered.`,
		Example: `  qfleet render --bundle ./app-interface prod-1/web
  qfleet render --bundle ./app-interface --config config.toml --namespace web -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return render(cmd.Context(), g, cmd.ErrOrStderr(), &f, args, showSecrets)
		},
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&showSecrets, "show-secrets", false, "print secret values, which are hidden otherwise")
	return cmd
}

func render(ctx context.Context, g *globals, stderr io.Writer, f *previewFlags, args []string, showSecrets bool) error {
	src, list, env, err := f.prepare(g)
	if err != nil {
		return err
	}
	bundle, err := preview.Load(ctx, src, list, nil)
	if err != nil {
		return err
	}
	filter := f.filter.Widen(bundle.Specs)
	targets := bundle.Targets(func(t spec.Target) bool {
		isNamed := len(args) == 0 || t.String() == args[0]
		return isNamed && filter.Match(t)
	})
	switch {
	case len(targets) > 0 || len(bundle.Problems) > 0:
	case len(args) > 0:
		return fmt.Errorf("the bundle wants nothing of a target %q; a namespace is CLUSTER/NAMESPACE, and --cluster picks all of a cluster", args[0])
	case !f.filter.Empty():
		return once.ErrNoTarget
	}
	for _, caution := range bundle.Cautions() {
		fmt.Fprintln(stderr, "qfleet: warning:", words.Printable(caution))
	}
	rendering := bundle.Render(ctx, env, targets, showSecrets)
	if err := show(g, rendering, rendering.Print); err != nil {
		return err
	}
	return failedIf(rendering.Errors)
}

func failedIf(errors []preview.Remark) error {
	if len(errors) == 0 {
		return nil
	}
	end := exit{code: exitFailed}
	for _, remark := range errors {
		end.messages = append(end.messages, remark.String())
	}
	return end
}
