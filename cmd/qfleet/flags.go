package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"qfleet/integrations"
	"qfleet/integrations/all"
	"qfleet/internal/base/config"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/core/budget"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
	"qfleet/internal/secrets"
	"qfleet/messages"
)

type configFlag struct{ path string }

func (f *configFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "config", "", "qontract-reconcile's config.toml `file` (also QONTRACT_CONFIG)")
}

func (f *configFlag) load() (*config.File, error) {
	return config.Load(cmp.Or(f.path, os.Getenv("QONTRACT_CONFIG")))
}

type integrationFlags struct{ names, options []string }

func (f *integrationFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.names, "integrations", nil, "`names` of the integrations to run (default: the seventeen of the first release)")
	cmd.Flags().StringArrayVar(&f.options, "option", nil, "an integration's own option, as `INTEGRATION.NAME=VALUE`; repeatable")
	complete(cmd, "integrations", all.List().Names()...)
}

func (f *integrationFlags) selected() ([]compile.Integration, error) {
	return f.selectFrom(all.List())
}

func (f *integrationFlags) selectFrom(list integrations.List) ([]compile.Integration, error) {
	if len(f.names) == 0 {
		return list.Select(all.Default(), f.options)
	}
	for i := range f.names {
		f.names[i] = strings.TrimSpace(f.names[i])
	}
	return list.Select(f.names, f.options)
}

func registerFilter(cmd *cobra.Command, f *spec.Filter, when string) {
	cmd.Flags().StringSliceVar(&f.Clusters, "cluster", nil, when+"only the clusters of these `names`")
	cmd.Flags().StringSliceVar(&f.Namespaces, "namespace", nil, when+"only the namespaces of these `names`")
}

func registerBudget(cmd *cobra.Command, limits *budget.Limits) {
	cmd.Flags().IntVar(&limits.Objects, "deletion-budget", budget.Default.Objects, "objects that one bundle may delete without approval; -1 for no limit")
	cmd.Flags().IntVar(&limits.Critical, "critical-deletion-budget", budget.Default.Critical, "the same for namespaces, machine pools and external resources")
	for _, name := range []string{"deletion-budget", "critical-deletion-budget"} {
		cobra.CheckErr(cmd.Flags().SetAnnotation(name, unlimited, nil))
	}
}

// validationFlag is --field-validation.
type validationFlag struct{ strict bool }

func (f *validationFlag) register(cmd *cobra.Command) {
	cmd.Flags().Var(f, "field-validation", "`mode` for a field that the API server does not know: warn, or strict to refuse its object")
	complete(cmd, "field-validation", "warn", "strict")
}

func (f *validationFlag) Type() string { return "string" }

func (f *validationFlag) String() string {
	if f.strict {
		return "strict"
	}
	return "warn"
}

func (f *validationFlag) Set(value string) error {
	mode := strings.ToLower(value) // kubectl's are capitalised.
	if mode != "warn" && mode != "strict" {
		return errors.New("want warn or strict")
	}
	f.strict = mode == "strict"
	return nil
}

type natsFlags struct{ messages.Config }

func (f *natsFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.URL, "nats", "", "`URL` of NATS; several with commas between")
	flags.StringVar(&f.Credentials, "nats-creds", "", "NATS credentials `file`")
	flags.StringVar(&f.User, "nats-user", "", "user `name` for NATS")
	flags.StringVar(&f.Password, "nats-password", "", "its `password`; best given as QFLEET_NATS_PASSWORD")
	flags.StringVar(&f.CA, "nats-ca", "", "`file` with the CA of NATS' certificate")
	flags.StringVar(&f.Cert, "nats-cert", "", "client certificate `file` for NATS")
	flags.StringVar(&f.Key, "nats-key", "", "`file` with the key of --nats-cert")
	flags.IntVar(&f.Replicas, "nats-replicas", 0, "replicas of new streams (default: 3 on a NATS cluster, else 1)")
	flags.BoolVar(&f.Shadow, "dry-run", false, "be part of a fleet that writes nothing, and has a queue of its own")
}

func (f *natsFlags) connect(ctx context.Context, g *globals) (*messages.Queue, error) {
	if f.URL == "" {
		return nil, errors.New("--nats is required; 'qfleet up' brings its own NATS")
	}
	f.Log = g.Log
	return messages.Connect(ctx, f.Config)
}

func newEnv(g *globals, file *config.File) *integrations.Env {
	return &integrations.Env{Integrations: all.List(), Clusters: kube.NewPool(g.Log), Secrets: secrets.NewStores(file)}
}
