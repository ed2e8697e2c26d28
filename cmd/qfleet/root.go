package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"qfleet/internal/base/logging"
)

// globals has what every command has.
type globals struct {
	output, logFormat, logLevel string

	*logging.Output
	stdout io.Writer
}

func newRoot() *cobra.Command {
	g := &globals{}
	root := &cobra.Command{
		Use:   "qfleet",
		Short: "Keep clusters as app-interface declares them",
		Long: `qfleet keeps clusters as app-interface declares them. It reads the same bundle
and config.toml as qontract-reconcile, but works only on what a commit changed.

Every flag is also an environment variable: --data-dir is QFLEET_DATA_DIR.
Exit codes: 0 fine, 1 something failed to reconcile, 2 wrong usage or
unreadable input, 3 a verdict is still open.`,
		Example: `  # Reconcile a checkout once
  qfleet up --once --bundle ./app-interface --config config.toml

  # Stay up, and tell it of a new bundle
  qfleet up --bundle bundle.json --config config.toml
  curl -X POST http://127.0.0.1:8080/v1/bundles

  # Is my commit everywhere? If not, why not?
  qfleet status --commit 4f2a9c1 --wait
  qfleet dlq list

  # Scale out over an external NATS
  qfleet producer --nats nats://nats:4222 --config config.toml
  qfleet worker --nats nats://nats:4222 --config config.toml`,
		Version:           currentVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return g.prepare(cmd) },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVarP(&g.output, "output", "o", "text", "`format` of results: text or json")
	flags.StringVar(&g.logFormat, "log-format", "auto", "`format` of logs: text, json, or auto for text on a terminal")
	flags.StringVar(&g.logLevel, "log-level", "info", "lowest `level` to log: debug, info, warn or error")
	complete(root, "output", "text", "json")
	complete(root, "log-format", "auto", "text", "json")
	complete(root, "log-level", "debug", "info", "warn", "error")

	cobra.EnableCommandSorting = false
	addGroup(root, "Run:", upCommand(g), producerCommand(g), workerCommand(g))
	addGroup(root, "Operate a fleet:", statusCommand(g), dlqCommand(g), approveCommand(g), pauseCommand(g), resumeCommand(g), resyncCommand(g))
	addGroup(root, "Write a repository:", initCommand(g), validateCommand(g), bundleCommand(g))
	addGroup(root, "Look into a bundle:", planCommand(g), renderCommand(g), queryCommand(g))
	root.AddCommand(versionCommand(g))
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		cmd.Flags().SortFlags = false
		root.AddCommand(cmd)
	}
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// moreFormats is the annotation that lists a command's formats beyond text and json.
const moreFormats = "formats"

func (g *globals) prepare(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { err = errors.Join(err, fromEnvironment(cmd.Flags(), flag), checkRange(flag)) })
	if err != nil {
		return err
	}
	formats := append([]string{"text", "json"}, strings.Fields(cmd.Annotations[moreFormats])...)
	if !slices.Contains(formats, g.output) {
		return fmt.Errorf("--output is one of %s, not %q", strings.Join(formats, ", "), g.output)
	}
	g.stdout = cmd.OutOrStdout()
	g.Output, err = logging.New(cmd.ErrOrStderr(), g.logFormat, g.logLevel)
	return err
}

// show prints a result as JSON, or else with text.
func show[T any](g *globals, result T, text func(io.Writer)) error {
	if g.output != "json" {
		text(g.stdout)
		return nil
	}
	encoder := json.NewEncoder(g.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}
