package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"qfleet/integrations"
	"qfleet/integrations/all"
	"qfleet/internal/api"
	"qfleet/internal/budget"
	"qfleet/internal/config"
	"qfleet/internal/estate"
	"qfleet/internal/kube"
	"qfleet/internal/secrets"
	"qfleet/internal/source"
	"qfleet/internal/spec"
	"qfleet/internal/state"
	"qfleet/messages"
	"qfleet/producer"
	"qfleet/worker"
)

type configFlag struct{ path string }

func (f *configFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "config", "", "qontract-reconcile's config.toml `file` (also QONTRACT_CONFIG)")
}

func (f *configFlag) load() (*config.File, error) {
	return config.Load(cmp.Or(f.path, os.Getenv("QONTRACT_CONFIG")))
}

type bundleFlags struct{ location, schema string }

func (f *bundleFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.location, "bundle", "", "`source`: a qontract-server URL, a bundle.json, s3://bucket/key or a checkout (default: the config's [graphql] server)")
	cmd.Flags().StringVar(&f.schema, "schema", "", "for a checkout: qontract-schemas' schema.yml `file` (default: a built-in subset)")
}

func (f *bundleFlags) open(file *config.File) (*source.Source, error) {
	location := cmp.Or(f.location, file.GraphQL.Server)
	if location == "" {
		return nil, errors.New("no bundle: pass --bundle, or a --config that has a [graphql] server")
	}
	return source.Open(location, source.Options{Token: file.GraphQL.Token, Schema: f.schema})
}

type integrationFlags struct{ names, options []string }

func (f *integrationFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.names, "integrations", nil, "`names` of the integrations to run (default: all)")
	cmd.Flags().StringArrayVar(&f.options, "option", nil, "an integration's own option, as `INTEGRATION.NAME=VALUE`; repeatable")
	complete(cmd, "integrations", all.List().Names()...)
}

func (f *integrationFlags) selected() ([]estate.Integration, error) {
	for i := range f.names {
		f.names[i] = strings.TrimSpace(f.names[i])
	}
	return all.List().Select(f.names, f.options)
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

// producerFlags are those of every command that runs a producer.
type producerFlags struct {
	bundleFlags
	integrationFlags
	listen string
	tokens api.Tokens
	cfg    producer.Config
}

func (f *producerFlags) register(cmd *cobra.Command) {
	f.bundleFlags.register(cmd)
	f.integrationFlags.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "HTTP `address`; any but loopback needs a token")
	flags.StringVar(&f.tokens.Operator, "token", "", "`secret` for the whole HTTP API; best given as QFLEET_TOKEN")
	flags.StringVar(&f.tokens.Webhook, "webhook-token", "", "`secret` for the webhook only; best given as QFLEET_WEBHOOK_TOKEN")
	flags.DurationVar(&f.cfg.PollInterval, "poll-interval", 30*time.Second, "how often to look at the source without a webhook; 0 for never")
	flags.DurationVar(&f.cfg.ResyncInterval, "resync-interval", 10*time.Minute, "how often to repair drift; 0 for never")
	flags.DurationVar(&f.cfg.Lease, "lease", producer.DefaultLease, "how long a silent worker keeps its target")
	flags.IntVar(&f.cfg.ClusterConcurrency, "cluster-concurrency", producer.DefaultClusterConcurrency, "changes that run at once on one cluster, over all workers")
	f.cfg.Budget = &budget.Limits{}
	registerBudget(cmd, f.cfg.Budget)
}

// prepare checks the flags and opens the source. The queue is still to be set.
func (f *producerFlags) prepare(g *globals, file *config.File) (err error) {
	f.tokens.Operator, f.tokens.Webhook = strings.TrimSpace(f.tokens.Operator), strings.TrimSpace(f.tokens.Webhook)
	if f.tokens.Operator != "" && f.tokens.Operator == f.tokens.Webhook {
		return errors.New("--token and --webhook-token are the same, which would let the webhook's caller operate the fleet")
	}
	if err := cmp.Or(atLeast("lease", f.cfg.Lease, time.Second), atLeast("cluster-concurrency", f.cfg.ClusterConcurrency, 1)); err != nil {
		return err
	}
	if f.cfg.Integrations, err = f.selected(); err != nil {
		return err
	}
	f.cfg.Log = g.Log
	f.cfg.Source, err = f.open(file)
	return err
}

func (f *producerFlags) openPort() (*api.Listener, error) {
	if !api.IsLoopback(f.listen) && f.tokens.Empty() {
		return nil, fmt.Errorf("--listen %s is not a loopback address, so it needs --token or --webhook-token", f.listen)
	}
	return api.Listen(f.listen)
}

// workerFlags are those of every command that runs a worker.
type workerFlags struct{ cfg worker.Config }

func (f *workerFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&f.cfg.Slots, "slots", worker.DefaultSlots, "targets that this worker runs at once")
	flags.IntVar(&f.cfg.MaxAttempts, "max-attempts", worker.DefaultMaxAttempts, "failures after which a step is a dead letter")
	flags.DurationVar(&f.cfg.StepTimeout, "step-timeout", worker.DefaultStepTimeout, "deadline of one step")
	flags.DurationVar(&f.cfg.DrainTimeout, "drain-timeout", worker.DefaultDrainTimeout, "how long running steps get to finish after SIGTERM")
}

func (f *workerFlags) check() error {
	return cmp.Or(atLeast("slots", f.cfg.Slots, 1), atLeast("max-attempts", f.cfg.MaxAttempts, 1),
		atLeast("step-timeout", f.cfg.StepTimeout, time.Millisecond), atLeast("drain-timeout", f.cfg.DrainTimeout, time.Millisecond))
}

func (f *workerFlags) config(g *globals, file *config.File, q *messages.Queue, dryRun bool) worker.Config {
	cfg := f.cfg
	cfg.Queue, cfg.Log, cfg.DryRun, cfg.Env = q, g.Log, dryRun, newEnv(g, file)
	cfg.Version, cfg.Env.Preview = currentVersion(), dryRun
	cfg.Env.Setup = fmt.Sprint(file.Vault.Server, " ", state.Named(nil))
	cfg.Env.Blob, cfg.Env.Ask, cfg.Env.Peek, cfg.Env.Lock = worker.Contents(q), q.Ask, worker.Memos(q), q.Lock
	return cfg
}

func newEnv(g *globals, file *config.File) *integrations.Env {
	return &integrations.Env{Integrations: all.List(), Clusters: kube.NewPool(g.Log), Secrets: secrets.NewStores(file)}
}
