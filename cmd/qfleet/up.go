package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"qfleet/internal/base/config"
	"qfleet/internal/base/panics"
	"qfleet/internal/core/spec"
	"qfleet/internal/operator/api"
	"qfleet/internal/operator/once"
	"qfleet/messages"
	"qfleet/producer"
	"qfleet/worker"
)

type upFlags struct {
	config   configFlag
	producer producerFlags
	worker   workerFlags
	server   messages.ServerConfig
	filter   spec.Filter
	once     bool
	dryRun   bool
	rewrite  bool
}

func upCommand(g *globals) *cobra.Command {
	var f upFlags
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run a producer, a worker and NATS in one process",
		Long: `Run a producer, a worker and an embedded NATS in one process.

With --once, every step runs one time, a summary is printed, and the exit code
is 1 if a step failed, a file was unreadable or a cluster was unreachable.`,
		Example: `  qfleet up --bundle ./app-interface --config config.toml --data-dir ./queue
  qfleet up --once --dry-run --bundle bundle.json --config config.toml --cluster prod-1

  # Let more workers join
  qfleet up --config config.toml --nats-listen 127.0.0.1:4222`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), g) },
	}
	flags := cmd.Flags()
	f.config.register(cmd)
	flags.BoolVar(&f.once, "once", false, "run every step once, print a summary and exit")
	registerFilter(cmd, &f.filter, "with --once: ")
	flags.BoolVar(&f.worker.cfg.AllowDeletions, "allow-deletions", false, "with --once: delete all that the bundle asks to, whatever the budget")
	flags.BoolVar(&f.rewrite, "rewrite", false, "with --once: also write what earlier applies have left wrong, which may restart pods")
	flags.BoolVar(&f.dryRun, "dry-run", false, "write nothing, and use a queue apart from the real one")
	flags.StringVar(&f.server.Dir, "data-dir", "", "`directory` that keeps the queue between runs (default: a temporary one)")
	f.producer.register(cmd)
	f.worker.register(cmd)
	flags.StringVar(&f.server.Listen, "nats-listen", "", "`address` at which more workers can join; any but loopback needs --nats-token")
	flags.StringVar(&f.server.Token, "nats-token", "", "`secret` that they must give, as in nats://SECRET@host:4222")
	return cmd
}

func (f *upFlags) check() error {
	switch {
	case !f.once && !f.filter.Empty():
		return errors.New("--cluster and --namespace need --once")
	case !f.once && f.worker.cfg.AllowDeletions:
		return errors.New("--allow-deletions needs --once; a fleet that stays up has 'qfleet approve'")
	case !f.once && f.rewrite:
		return errors.New("--rewrite needs --once; a fleet that stays up has 'qfleet resync --rewrite'")
	case f.once && f.server.Listen != "":
		return errors.New("--once works alone, so it takes no --nats-listen")
	case f.server.Listen != "" && !api.IsLoopback(f.server.Listen) && f.server.Token == "":
		return fmt.Errorf("--nats-listen %s is not a loopback address, so it needs --nats-token", f.server.Listen)
	}
	return f.worker.check()
}

func (f *upFlags) run(ctx context.Context, g *globals) error {
	file, err := f.config.load()
	if err := cmp.Or(f.check(), err); err != nil {
		return err
	}
	if err := f.producer.prepare(g, file); err != nil {
		return err
	}
	f.server.Log = g.Log
	server, err := messages.StartServer(f.server)
	if err != nil {
		return err
	}
	defer server.Stop()
	return server.While(ctx, func(ctx context.Context) (err error) {
		defer panics.Recover(&err) // This is another goroutine, and the server must still be stopped.
		return f.runOn(ctx, g, server, file)
	})
}

func (f *upFlags) runOn(ctx context.Context, g *globals, server *messages.Server, file *config.File) error {
	q, err := messages.Connect(ctx, messages.Config{Server: server, Shadow: f.dryRun, Log: g.Log})
	if err != nil {
		return err
	}
	defer q.Close()
	f.producer.cfg.Queue, f.producer.cfg.Sole = q, true
	work := f.worker.config(g, file, q, f.dryRun)
	defer work.Env.Clusters.Close()
	work.Sole = f.server.Listen == ""
	if work.Sole {
		if err := q.Reclaim(ctx); err != nil {
			return err
		}
	}
	if f.once {
		work.Env.Rewrite = f.rewrite
		return runOnce(ctx, g, producer.New(f.producer.cfg), work, f.filter)
	}
	var details []any
	if f.server.Listen != "" {
		details = []any{"nats", server.URL()}
	}
	return serveProducer(ctx, g, &f.producer, &work, details...)
}

func runOnce(ctx context.Context, g *globals, p *producer.Producer, work worker.Config, filter spec.Filter) error {
	summary, err := once.Run(ctx, p, work, filter, g.Progress)
	if err != nil {
		return err
	}
	if err := show(g, summary, summary.Print); err != nil {
		return err
	}
	if failures := summary.Failures(); len(failures) > 0 {
		return exit{code: exitFailed, messages: failures}
	}
	return nil
}
