package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/internal/operator/api"
	"qfleet/internal/operator/fleet"
	"qfleet/internal/testing/localcluster"
	"qfleet/messages"
)

// rig is one fleet under measurement. NATS runs in this process, and the
// producer and the workers are processes of the real binary.
type rig struct {
	*options
	dir          string
	integrations string
	cleanups     []func()
	// leastRest is the shortest pause between two polls.
	leastRest time.Duration

	cluster *localcluster.Cluster
	bare    *bareClient
	changes *watch

	nats  *messages.Server
	queue *messages.Queue
	repo  *repository
	// head is the commit that was published last.
	head   commit
	source source

	producer    *process
	producerURL string
	operator    *api.Client
	workers     []*process
}

// withRig gives measure a rig that has only NATS yet, and takes it down afterwards.
func withRig(ctx context.Context, o *options, integrations string, measure func(*rig) error) (err error) {
	r := &rig{options: o, integrations: integrations, leastRest: 2 * time.Millisecond}
	if r.dir, err = os.MkdirTemp("", "qfleet-bench-"); err != nil {
		return err
	}
	defer func() {
		for _, cleanup := range slices.Backward(r.cleanups) {
			cleanup()
		}
		if o.keep {
			progress("kept %s", r.dir)
		} else {
			err = errors.Join(err, os.RemoveAll(r.dir))
		}
	}()

	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	server := messages.ServerConfig{Listen: "127.0.0.1:0", Log: log}
	if o.durable {
		server.Dir = filepath.Join(r.dir, "nats")
	}
	if r.nats, err = messages.StartServer(server); err != nil {
		return err
	}
	r.atEnd(r.nats.Stop)
	if r.queue, err = messages.Connect(ctx, messages.Config{Server: r.nats, Log: log}); err != nil {
		return err
	}
	r.atEnd(r.queue.Close)
	return measure(r)
}

func (r *rig) atEnd(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

func (r *rig) startCluster(ctx context.Context) (err error) {
	if r.cluster, err = localcluster.Start(ctx, filepath.Join(r.dir, "cluster")); err != nil {
		return err
	}
	r.atEnd(r.cluster.Stop)
	r.bare = &bareClient{cluster: r.cluster, concurrency: r.clusterCap}
	return nil
}

func (r *rig) configFile() string     { return filepath.Join(r.dir, "config.toml") }
func (r *rig) bundleFile() fileSource { return fileSource(filepath.Join(r.dir, "bundle.json")) }

// prepare starts a producer on an estate that has no namespaces, so that no
// start-up is timed. The next commit brings them all.
func (r *rig) prepare(ctx context.Context, l layout) error {
	var config []byte
	for c, server := range l.servers {
		config = fmt.Appendf(config, "[clusters.%s]\nserver = %q\nusername = \"bot\"\ntoken = %q\n", clusterName(c), server, localcluster.BotToken)
	}
	if err := os.WriteFile(r.configFile(), config, 0o600); err != nil {
		return err
	}
	empty := generate(layout{servers: l.servers})
	r.head = empty.commit()
	r.repo = generate(l)
	r.repo.commits = empty.commits
	return r.startProducer(ctx, r.bundleFile())
}

// useServer replaces the producer with one that has the same bundle from a server.
func (r *rig) useServer(ctx context.Context) error {
	server := startServerSource()
	r.atEnd(server.Close)
	if err := r.producer.terminate(ctx); err != nil {
		return err
	}
	return r.startProducer(ctx, server)
}

func (r *rig) startProducer(ctx context.Context, from source) error {
	r.source = from
	if err := from.publish(r.head); err != nil {
		return err
	}
	address, err := localcluster.FreeAddress()
	if err != nil {
		return err
	}
	r.producerURL = "http://" + address
	if r.operator, err = api.NewClient(r.producerURL, ""); err != nil {
		return err
	}
	args := []string{"producer", "--bundle", from.location(), "--listen", address,
		"--poll-interval=0", "--resync-interval=0", "--cluster-concurrency", strconv.Itoa(r.clusterCap)}
	if r.integrations == coreIntegrations {
		args = append(args, "--integrations=openshift-namespaces,openshift-resources")
	}
	if r.producer, err = r.start(args...); err != nil {
		return err
	}
	// One that stands by is ready too, but would not act on a webhook.
	return r.await(ctx, "the producer to lead", func() (bool, error) {
		if !r.producer.ready() {
			return false, nil
		}
		leader, err := r.queue.Leader(ctx)
		return strings.Contains(leader.ID, fmt.Sprintf("-%d-", r.producer.cmd.Process.Pid)), err
	})
}

func (r *rig) startWorker(ctx context.Context, args ...string) error {
	worker, err := r.start(append([]string{"worker"}, args...)...)
	if err != nil {
		return err
	}
	r.workers = append(r.workers, worker)
	return r.await(ctx, "a worker to start", func() (bool, error) { return worker.ready(), nil })
}

func (r *rig) start(args ...string) (*process, error) {
	p, err := startProcess(r.binary, r.dir, append(args, "--nats", r.nats.URL(), "--config", r.configFile(), "--log-format=json")...)
	if err == nil {
		r.atEnd(p.Kill)
	}
	return p, err
}

// pause writes to the queue, as the API refuses a cluster that has no targets yet.
func (r *rig) pause(ctx context.Context, what spec.Selector) error {
	return r.queue.ChangePauses(ctx, func(pauses messages.Pauses) messages.Pauses {
		return append(pauses, messages.Pause{Selector: what, Reason: "benchmark", Since: time.Now()})
	})
}

// publish puts a commit that changes the namespaces at the source, and tells nobody.
func (r *rig) publish(namespaces ...int) error {
	r.head = r.repo.commit(namespaces...)
	err := r.source.publish(r.head)
	runtime.GC() // Or NATS would pay for the bundle's garbage while the clock runs.
	return err
}

// webhook announces the newest commit, and returns when it began to.
func (r *rig) webhook(ctx context.Context) (time.Time, error) {
	start := time.Now()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.producerURL+"/v1/bundles", nil)
	if err != nil {
		return start, err
	}
	return start, exchange(http.DefaultClient, request, nil)
}

// roll publishes a commit, and times it from the webhook until finished returns.
func (r *rig) roll(ctx context.Context, finished func(context.Context) (time.Time, error), namespaces ...int) (time.Duration, error) {
	if err := r.publish(namespaces...); err != nil {
		return 0, err
	}
	start, err := r.webhook(ctx)
	if err != nil {
		return 0, err
	}
	end, err := finished(ctx)
	return end.Sub(start), err
}

func (r *rig) orderResync(ctx context.Context) error {
	_, err := r.operator.Order(ctx, "resync", fleet.Order{All: true})
	return err
}
