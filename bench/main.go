// Bench measures the qfleet binary beside a bare HTTP client, on a real API
// server on loopback. docs/performance.md has the method of each row.
//
// A missed aim is printed, and is no failure.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

var started = time.Now()

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	o, err := parseOptions(os.Args[1:])
	if err != nil {
		return err
	}
	if _, err := exec.LookPath(o.binary); err != nil {
		return fmt.Errorf("%w (try: make bench)", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Printf("%s/%s, %d CPUs, cluster concurrency %d, NATS syncs every write: %t\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), o.clusterCap, o.durable)

	// A table is printed even if it was cut short: its rows took minutes.
	for _, integrations := range o.passes {
		s := &section{title: "All integrations"}
		if integrations == coreIntegrations {
			s.title = "openshift-namespaces and openshift-resources"
		}
		if err := errors.Join(runPass(ctx, o, integrations, s), s.print(os.Stdout)); err != nil {
			return err
		}
	}
	for _, table := range []struct {
		row, title string
		measure    func(context.Context, *rig, *section) error
	}{
		{rowScale, fmt.Sprintf("Changed namespaces a second: %d clusters, replies after %s, %d slots a worker", o.scaleClusters, o.scaleDelay, o.scaleSlots), scale},
		{rowQueue, fmt.Sprintf("Queue and producer alone: %d targets on %d clusters", o.queueTargets, o.queueClusters), queueAlone},
	} {
		if !o.wants(table.row) {
			continue
		}
		s := &section{title: table.title}
		err := withRig(ctx, o, coreIntegrations, func(r *rig) error { return table.measure(ctx, r, s) })
		if err := errors.Join(err, s.print(os.Stdout)); err != nil {
			return err
		}
	}
	if o.wants(rowValidate) {
		s := &section{title: "qfleet validate"}
		if err := errors.Join(validateAlone(ctx, o, s), s.print(os.Stdout)); err != nil {
			return err
		}
	}
	progress("done")
	return nil
}

func runPass(ctx context.Context, o *options, integrations string, s *section) error {
	p := &pass{options: o, section: s, integrations: integrations, idle: map[string]time.Duration{}}
	if o.wants(rowChange, rowLarge, rowSync, rowResync, rowBusy, rowMemory) {
		if err := withRig(ctx, o, integrations, func(r *rig) error { return p.synced(ctx, r) }); err != nil {
			return err
		}
	}
	if o.wants(rowLarge, rowMemory) {
		return withRig(ctx, o, integrations, func(r *rig) error { return p.large(ctx, r) })
	}
	return nil
}

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "[%4.0f s] %s\n", time.Since(started).Seconds(), fmt.Sprintf(format, args...))
}
