package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"qfleet/internal/base/config"
	"qfleet/internal/base/words"
	"qfleet/internal/bundle/bundler"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/operator/api"
)

type bundleCommandFlags struct {
	bundle             bundleFlags
	commit, commitTime string
	allowInvalid       bool
}

func bundleCommand(g *globals) *cobra.Command {
	var f bundleCommandFlags
	cmd := &cobra.Command{
		Use:   "bundle",
		Short: "Print a bundle.json, for qontract-server or for qfleet",
		Long: `Print the bundle.json of a checkout or a Git branch, as qontract-bundler would.

The files are checked first, and their faults go to standard error. If there is an
error, nothing is printed and the exit code is 1. --allow-invalid lets errors pass,
but never a file that cannot be read: it would pass for deleted.`,
		Example: `  qfleet bundle --bundle ./app-interface > bundle.json
  qfleet bundle --bundle ./app-interface --schemas ./qontract-schemas --commit "$CI_COMMIT_SHA" --commit-time "$CI_COMMIT_TIMESTAMP" > bundle.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return writeBundle(cmd, g, &f) },
	}
	f.bundle.register(cmd)
	cmd.Flags().Lookup("bundle").Usage = "`source`: a checkout, a Git URL, a bundle.json or s3://bucket/key"
	cmd.Flags().StringVar(&f.commit, "commit", "", "the `sha` to write as the bundle's commit (default: the source's)")
	cmd.Flags().StringVar(&f.commitTime, "commit-time", "", "its `time`, in Unix seconds or RFC 3339 (default: the source's, or else now)")
	cmd.Flags().BoolVar(&f.allowInvalid, "allow-invalid", false, "print the bundle even if files are invalid, as qontract-bundler does")
	return cmd
}

func writeBundle(cmd *cobra.Command, g *globals, f *bundleCommandFlags) error {
	committed, err := api.ParseTime(f.commitTime)
	if err != nil {
		return fmt.Errorf("--commit-time: %w", err)
	}
	if f.bundle.location == "" {
		return errors.New("no bundle: pass --bundle, such as a checkout's directory")
	}
	src, err := f.bundle.open(&config.File{})
	if err != nil {
		return err
	}
	if src.Replicated() {
		return fmt.Errorf("%s is a qontract-server, which does not give out its files; pass a checkout or a Git URL", src)
	}
	snapshot, err := src.Latest(cmd.Context())
	if err != nil {
		return err
	}
	in := bundler.Input{
		Files:       snapshot.Bundle(),
		JSONSchemas: snapshot.JSONSchemas(),
		Commit:      cmp.Or(f.commit, snapshot.Commit),
		// A producer takes no bundle that is older than its last, so the last resort is now.
		Time: cmp.Or(committed, snapshot.CommitTime(), time.Now()),
	}
	found, err := source.NewChecker(source.Everything).Check(snapshot)
	if err != nil {
		return err
	}
	if err := judgeBundle(cmd.ErrOrStderr(), found, bundler.Refusals(in), f.allowInvalid); err != nil {
		return err
	}
	return bundler.Write(g.stdout, in)
}

// judgeBundle prints the diagnostics, and returns an error if no bundle is to be written.
func judgeBundle(stderr io.Writer, found, refusals []diagnostic.Diagnostic, allowInvalid bool) error {
	isSaid := map[[2]string]bool{}
	for _, d := range found {
		if d.IsError() {
			isSaid[[2]string{d.File, d.At.String()}] = true
		}
	}
	for _, d := range refusals {
		if !isSaid[[2]string{d.File, d.At.String()}] {
			found = append(found, d)
		}
	}
	diagnostic.Sort(found)
	for _, d := range found {
		fmt.Fprintln(stderr, words.Printable(fmt.Sprintf("%s: %s: %s", d.Place(), d.Severity, d.Message)))
	}
	switch {
	case len(refusals) > 0:
		return exit{exitFailed, []string{"no bundle is written, as it would lack a file or not load; first mend " + words.Some(filesOf(refusals))}}
	case !allowInvalid && slices.ContainsFunc(found, diagnostic.Diagnostic.IsError):
		return exit{exitFailed, []string{"no bundle is written, as files are invalid; mend them, or pass --allow-invalid"}}
	}
	return nil
}

// filesOf takes diagnostics in order of file.
func filesOf(list []diagnostic.Diagnostic) []string {
	var files []string
	for _, d := range list {
		files = append(files, d.File)
	}
	return slices.Compact(files)
}
