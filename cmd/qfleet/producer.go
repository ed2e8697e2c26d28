package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"qfleet/internal/api"
	"qfleet/messages"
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
			return serveProducer(cmd.Context(), g, &f, nil)
		},
	}
	configFile.register(cmd)
	f.register(cmd)
	nats.register(cmd)
	return cmd
}

// serveProducer runs a producer with its API, and a worker if given, until ctx ends.
func serveProducer(ctx context.Context, g *globals, f *producerFlags, w *worker.Worker, details ...any) error {
	listener, err := f.openPort()
	if err != nil {
		return err
	}
	p := producer.New(f.cfg)
	routes := api.ProducerRoutes(api.Config{Tokens: f.tokens, Hint: p.Hint, Probes: api.Probes{Ready: func() error {
		select {
		case <-p.Ready():
			return connected(f.cfg.Queue)
		default:
			return errors.New("still reading the first bundle")
		}
	}}})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return listener.Serve(ctx, routes, g.Log) })
	group.Go(func() error { return p.Run(ctx) })
	if w != nil {
		group.Go(func() error { w.Run(ctx); return nil })
	}
	select {
	case <-p.Ready():
		g.Log.Info("ready", append([]any{"url", "http://" + listener.Addr().String(), "bundle", f.cfg.Source.String()}, details...)...)
		<-ctx.Done()
		g.Log.Info("stopping")
	case <-ctx.Done():
	}
	return group.Wait()
}

func connected(q *messages.Queue) error {
	if !q.Connected() {
		return errors.New("not connected to NATS")
	}
	return nil
}
