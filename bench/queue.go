package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"time"

	"qfleet/internal/core/spec"
)

// queueAlone measures the producer and the queue without clusters. Everything is
// paused, so the worker reads each item's spec, stores a state and runs no step.
func queueAlone(ctx context.Context, r *rig, s *section) error {
	var calls atomic.Int64
	nowhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	r.atEnd(nowhere.Close)
	if err := r.pause(ctx, spec.Selector{}); err != nil {
		return err
	}
	progress("queue: storing %d targets", r.queueTargets)
	if err := r.prepare(ctx, layout{namespaces: r.queueTargets, servers: slices.Repeat([]string{nowhere.URL}, r.queueClusters)}); err != nil {
		return err
	}
	rate := func(took time.Duration) string {
		return fmt.Sprintf("%.0f targets a second", float64(r.queueTargets)/took.Seconds())
	}

	took, err := r.roll(ctx, r.stored)
	if err != nil {
		return err
	}
	scan, err := r.bundleFile().readAndScan()
	if err != nil {
		return err
	}
	s.ratio("First bundle, webhook to queued", took, scan, noAim,
		fmt.Sprintf("against a read and scan of %.0f MB; %s", float64(len(r.head.text))/1e6, rate(took)))

	progress("queue: draining")
	start := time.Now()
	if err := r.startWorker(ctx); err != nil {
		return err
	}
	// Asking hundreds of consumers for their backlog is itself work for NATS.
	rest := r.leastRest
	r.leastRest = max(rest, time.Duration(r.queueClusters)*2*time.Millisecond)
	end, err := r.drained(ctx)
	r.leastRest = rest
	if err != nil {
		return err
	}
	s.add(row{name: "One worker empties the queue", figure: duration(end.Sub(start)), note: rate(end.Sub(start))})

	progress("queue: changes")
	var times samples
	for i := range r.queueSamples {
		if took, err = r.roll(ctx, r.stored, spread(i, r.queueTargets)); err != nil {
			return err
		}
		times = append(times, took)
	}
	s.ratio("One change, webhook to queued", times.median(), scan, noAim, fmt.Sprintf("against the same; median of %d", len(times)))
	s.memory("Producer's memory", r.producer, noAim)
	if n := calls.Load(); n > 0 {
		return fmt.Errorf("the paused clusters got %d requests", n)
	}
	return nil
}
