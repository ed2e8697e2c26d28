package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"qfleet/integrations"
	"qfleet/internal/base/config"
	"qfleet/internal/operator/api"
	"qfleet/internal/operator/metrics"
	"qfleet/messages"
	"qfleet/worker"
)

type workerCommandFlags struct {
	config             configFlag
	nats               natsFlags
	worker             workerFlags
	clusters           []string
	internal, external bool
	listen             string
}

func workerCommand(g *globals) *cobra.Command {
	var f workerCommandFlags
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Reconcile the targets that a producer queues",
		Long: `Reconcile the targets that a producer queues. Workers are all alike: start as
many as you need. SIGTERM lets running steps finish.`,
		Example: `  qfleet worker --nats nats://nats:4222 --config config.toml

  # Inside the private network, for the clusters that are only reachable there
  qfleet worker --nats tls://nats:4222 --nats-creds worker.creds --config config.toml --internal`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), g) },
	}
	flags := cmd.Flags()
	f.config.register(cmd)
	f.nats.register(cmd)
	flags.StringSliceVar(&f.clusters, "clusters", nil, "serve only the clusters of these `names`")
	flags.BoolVar(&f.internal, "internal", false, "serve only the clusters with internal: true")
	flags.BoolVar(&f.external, "external", false, "serve only the other clusters")
	flags.StringVar(&f.listen, "listen", "", "HTTP `address` for probes and metrics (default: none)")
	f.worker.register(cmd)
	return cmd
}

func (f *workerCommandFlags) serves(shard messages.ShardConfig) bool {
	cluster := cmp.Or(shard.Cluster, shard.Via)
	switch {
	case cluster == "":
		return true // It needs no cluster.
	case len(f.clusters) > 0 && !slices.Contains(f.clusters, cluster):
		return false
	case shard.Internal:
		return !f.external
	}
	return !f.internal
}

func (f *workerCommandFlags) scope() string {
	scope := strings.Join(f.clusters, ",")
	if f.internal {
		scope += " internal"
	} else if f.external {
		scope += " external"
	}
	return strings.TrimSpace(scope)
}

func (f *workerCommandFlags) run(ctx context.Context, g *globals) error {
	if f.internal && f.external {
		return errors.New("--internal and --external exclude each other; give neither to serve all clusters")
	}
	file, err := f.config.load()
	if err := cmp.Or(f.worker.check(), err); err != nil {
		return err
	}
	q, err := f.nats.connect(ctx, g)
	if err != nil {
		return err
	}
	defer q.Close()
	cfg := f.worker.config(g, file, q, f.nats.Shadow)
	defer cfg.Env.Clusters.Close()
	cfg.Serves, cfg.Scope = f.serves, f.scope()
	registry := metrics.New(currentVersion())
	w := measuredWorker(cfg, registry)

	// The probes answer until the drain is over.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	running, ctx := newServices(ctx)
	var details []any
	if f.listen != "" {
		listener, err := api.Listen(f.listen)
		if err != nil {
			return err
		}
		routes := api.WorkerRoutes(probes(q, registry, nil, w.Healthy))
		running.start(func() error { return listener.Serve(serving, routes, g.Log) })
		details = []any{"url", "http://" + listener.Addr().String()}
	}
	g.Log.Info("ready", details...)
	defer context.AfterFunc(ctx, func() { g.Log.Info("stopping") })()
	w.Run(ctx)
	stopServing()
	return running.wait()
}

// workerFlags are those of every command that runs a worker.
type workerFlags struct {
	cfg        worker.Config
	validation validationFlag
}

func (f *workerFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&f.cfg.Slots, "slots", worker.DefaultSlots, "targets that this worker runs at once")
	flags.IntVar(&f.cfg.MaxAttempts, "max-attempts", worker.DefaultMaxAttempts, "failures after which a step is a dead letter")
	flags.DurationVar(&f.cfg.StepTimeout, "step-timeout", worker.DefaultStepTimeout, "deadline of one step")
	flags.DurationVar(&f.cfg.DrainTimeout, "drain-timeout", worker.DefaultDrainTimeout, "how long running steps get to finish after SIGTERM")
	f.validation.register(cmd)
}

func (f *workerFlags) check() error {
	return cmp.Or(atLeast("slots", f.cfg.Slots, 1), atLeast("max-attempts", f.cfg.MaxAttempts, 1),
		atLeast("step-timeout", f.cfg.StepTimeout, time.Millisecond), atLeast("drain-timeout", f.cfg.DrainTimeout, time.Millisecond))
}

func (f *workerFlags) config(g *globals, file *config.File, q *messages.Queue, dryRun bool) worker.Config {
	cfg := f.cfg
	cfg.Queue = q
	cfg.Log = g.Log
	cfg.DryRun = dryRun
	cfg.Version = currentVersion()
	cfg.Env = newEnv(g, file)
	cfg.Env.Preview = dryRun
	cfg.Env.Strict = f.validation.strict
	cfg.Env.Setup = fmt.Sprint(file.Vault.Server, " ", integrations.StateInEnvironment(), " ", f.validation.String())
	cfg.Env.Blob = worker.Blobs(q)
	cfg.Env.Ask = q.Ask
	cfg.Env.Peek = worker.Memos(q)
	cfg.Env.Lock = q.Lock
	return cfg
}

// measuredWorker returns a worker whose runs and slots are in the registry.
func measuredWorker(cfg worker.Config, registry *metrics.Registry) *worker.Worker {
	cfg.Observe = registry.Runs(cfg.Env.Integrations.Names())
	w := worker.New(cfg)
	registry.AddSlots(w)
	return w
}
