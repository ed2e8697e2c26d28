package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"qfleet/integrations/all"
	"qfleet/internal/bundle/source"
	"qfleet/internal/operator/validate"
)

const validateGCPercent = 150

type validateFlags struct {
	bundle       bundleFlags
	integrations integrationFlags
	timeout      time.Duration
}

func validateCommand(g *globals) *cobra.Command {
	var f validateFlags
	cmd := &cobra.Command{
		Use:   "validate [SRC]",
		Short: "Find the faults in a repository's files",
		Long: `Find the faults in a repository's files, each with its file and line. Templates
are rendered with placeholders for secrets and lookups, and manifests of
Kubernetes' own kinds are checked field by field. No config, secret, cluster or
network is used, so it can run on anyone's merge request.

-o is text, json, markdown, github (annotations) or gitlab (a Code Quality
report). The exit code is 1 if there is an error; warnings alone give 0.`,
		Example: `  qfleet validate
  qfleet validate ./app-interface --schemas ./qontract-schemas/schemas
  qfleet validate -o gitlab > gl-code-quality-report.json`,
		Annotations: map[string]string{moreFormats: "markdown github gitlab"},
		Args:        cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				f.bundle.location = args[0]
			}
			return runValidate(cmd.Context(), g, &f)
		},
	}
	cmd.Flags().StringVar(&f.bundle.location, "bundle", ".", "`source`: a checkout or a bundle.json")
	cmd.Flags().StringVar(&f.bundle.schema, "schema", "", "for a checkout: qontract-schemas' schema.yml `file` (default: a built-in subset)")
	cmd.Flags().StringVar(&f.bundle.schemas, "schemas", "", "qontract-schemas' `directory` of JSON Schemas, to validate against")
	f.integrations.register(cmd)
	cmd.Flags().DurationVar(&f.timeout, "timeout", 10*time.Minute, "give up after this `duration`; 0 for never")
	return cmd
}

func runValidate(ctx context.Context, g *globals, f *validateFlags) error {
	// Nearly all that it allocates is soon garbage, and the process is short-lived.
	if os.Getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(validateGCPercent))
	}
	report, dir, err := f.validate(ctx)
	if err != nil {
		return err
	}
	switch g.output {
	case "github":
		report.Below(dir).GitHub(g.stdout)
	case "gitlab":
		err = report.Below(dir).GitLab(g.stdout)
	case "markdown":
		_, err = io.WriteString(g.stdout, report.Markdown())
	default:
		err = show(g, report, report.Print)
	}
	if err != nil || report.Errors() == 0 {
		return err
	}
	if g.output == "text" {
		return exit{code: exitFailed}
	}
	return exit{code: exitFailed, messages: []string{report.Summary()}}
}

// validate also returns the directory of its Git repository that the checkout is in.
func (f *validateFlags) validate(ctx context.Context) (_ validate.Report, dir string, _ error) {
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.timeout, fmt.Errorf("validating takes longer than --timeout, %s", f.timeout))
		defer cancel()
	}
	list, err := f.integrations.selected()
	if err != nil {
		return nil, "", err
	}
	if strings.Contains(f.bundle.location, "://") && !strings.HasPrefix(f.bundle.location, "git+file://") {
		return nil, "", errors.New("validate uses no network: give a checkout or a bundle.json")
	}
	src, err := source.Open(f.bundle.location, source.Options{Schema: f.bundle.schema, Schemas: f.bundle.schemas, Confined: true})
	if err != nil {
		return nil, "", err
	}
	snapshot, err := src.Latest(ctx)
	if err != nil {
		return nil, "", cmp.Or(context.Cause(ctx), err)
	}
	report, err := validate.Validate(ctx, snapshot, list, all.List())
	return report, snapshot.Dir, err
}
