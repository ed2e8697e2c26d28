package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"qfleet/internal/base/config"
	"qfleet/internal/core/budget"
	"qfleet/internal/operator/api"
	"qfleet/internal/operator/fleet"
	"qfleet/internal/operator/metrics"
	"qfleet/producer"
	"qfleet/worker"
)

func producerCommand(g *globals) *cobra.Command {
	var (
		configFile configFlag
		nats       natsFlags
		f          producerFlags
	)
	cmd := &cobra.Command{
		Use:   "producer",
		Short: "Turn bundles into work, and serve the HTTP API",
		Long: `Turn bundles into work, and serve the webhook and the HTTP API.
Several producers may run; one of them leads. It never contacts a cluster.`,
		Example: `  qfleet producer --nats nats://nats:4222 --bundle s3://app-interface/bundle.json

  # Take over one integration, and accept webhooks from elsewhere
  QFLEET_WEBHOOK_TOKEN=... qfleet producer --nats nats://nats:4222 --config config.toml \
    --integrations openshift-namespaces --listen :8080`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file, err := configFile.load()
			if err != nil {
				return err
			}
			if err := f.prepare(g, file); err != nil {
				return err
			}
			if f.cfg.Queue, err = nats.connect(cmd.Context(), g); err != nil {
				return err
			}
			defer f.cfg.Queue.Close()
			// A full pass has all specs in memory several times over, and is rare enough to pay for collecting.
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(30)
			}
			return serveProducer(cmd.Context(), g, &f, nil)
		},
	}
	configFile.register(cmd)
	f.register(cmd)
	nats.register(cmd)
	return cmd
}

// serveProducer runs a producer with its API, and a worker if given, until ctx ends.
func serveProducer(ctx context.Context, g *globals, f *producerFlags, work *worker.Config, details ...any) error {
	listener, err := f.openPort()
	if err != nil {
		return err
	}
	p := producer.New(f.cfg)
	view, registry := fleet.New(f.cfg.Queue, g.Log), metrics.New(currentVersion())
	registry.AddFleet(view, p.Leading)
	checks := []func() error{p.Healthy}
	var w *worker.Worker
	if work != nil {
		w = measuredWorker(*work, registry)
		checks = append(checks, w.Healthy)
	}
	health := probes(f.cfg.Queue, registry, p.Ready(), checks...)
	routes := api.ProducerRoutes(api.Config{Tokens: f.tokens, Hint: p.Hint, Fleet: view, Probes: health})
	running, ctx := newServices(ctx)
	running.start(func() error { return listener.Serve(ctx, routes, g.Log) })
	running.start(func() error { return p.Run(ctx) })
	if w != nil {
		running.start(func() error { w.Run(ctx); return nil })
	}
	select {
	case <-p.Ready():
		g.Log.Info("ready", append([]any{"url", "http://" + listener.Addr().String(), "bundle", f.cfg.Source.String()}, details...)...)
		<-ctx.Done()
		g.Log.Info("stopping")
	case <-ctx.Done():
	}
	return running.wait()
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
	flags.DurationVar(&f.cfg.PollInterval, "poll-interval", 30*time.Second, "how often to fetch from the source without a webhook; 0 for never")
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
