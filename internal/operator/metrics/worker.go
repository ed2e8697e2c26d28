// Package metrics exports what qfleet does to Prometheus. No label is per namespace.
package metrics

import (
	"cmp"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"qfleet/messages"
	"qfleet/worker"
)

// Registry holds the metrics of one process.
type Registry struct {
	registry *prometheus.Registry
	make     promauto.Factory
}

// New returns a registry with what every process has.
func New(version string) *Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	r := &Registry{registry: registry, make: promauto.With(registry)}
	r.make.NewGauge(prometheus.GaugeOpts{Name: "qfleet_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version}}).Set(1)
	return r
}

// Handler serves the metrics.
func (r *Registry) Handler() http.Handler {
	return promhttp.HandlerFor(r.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

func (r *Registry) gauge(name, help string, value func() float64) {
	r.make.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
}

var outcomes = map[messages.Phase]string{
	messages.Done: "done", messages.Waiting: "waiting", messages.Parked: "parked", messages.Retrying: "failed", messages.Dead: "dead",
}

// NewWorker returns a worker whose runs are measured.
func (r *Registry) NewWorker(cfg worker.Config) *worker.Worker {
	steps := r.make.NewCounterVec(prometheus.CounterOpts{Name: "qfleet_steps_total", Help: "Steps that ran, by how they ended."},
		[]string{"integration", "cluster", "outcome"})
	actions := r.make.NewCounterVec(prometheus.CounterOpts{Name: "qfleet_actions_total", Help: "Writes made; in a dry run, writes that would have been."},
		[]string{"integration", "cluster", "verb"})
	durations := r.make.NewHistogramVec(prometheus.HistogramOpts{
		Name: "qfleet_step_duration_seconds", Help: "How long steps took.", Buckets: []float64{0.01, 0.05, 0.25, 1, 5, 30, 120},
	}, []string{"integration", "cluster"})
	latency := r.make.NewHistogramVec(prometheus.HistogramOpts{
		Name: "qfleet_commit_to_applied_seconds", Help: "From a commit to the end of a step that it made write.",
		Buckets: []float64{0.1, 0.5, 1, 5, 15, 30, 60, 150, 300, 600, 1200, 1800, 3600},
	}, []string{"integration"})
	for _, name := range cfg.Env.Integrations.Names() {
		latency.WithLabelValues(name)
	}

	cfg.Observe = func(report worker.Report) {
		cluster := report.Target.Cluster
		for _, step := range report.Steps {
			for _, action := range step.Actions {
				actions.WithLabelValues(step.Integration, cluster, action.Verb).Inc()
			}
			if step.Interrupted {
				continue
			}
			// All start at zero together, so that a rate shows the first failure.
			for phase, outcome := range outcomes {
				if counter := steps.WithLabelValues(step.Integration, cluster, outcome); phase == step.Phase {
					counter.Inc()
				}
			}
			durations.WithLabelValues(step.Integration, cluster).Observe(step.Took.Seconds())
			if step.Applied && len(step.Actions) > 0 {
				latency.WithLabelValues(step.Integration).Observe(max(0, time.Since(cmp.Or(step.Bundle.Time, step.Bundle.Accepted)).Seconds()))
			}
		}
	}
	w := worker.New(cfg)
	r.gauge("qfleet_worker_slots", "Targets that this worker can run at once.", func() float64 { _, all := w.Slots(); return float64(all) })
	r.gauge("qfleet_worker_slots_busy", "Slots in use.", func() float64 { busy, _ := w.Slots(); return float64(busy) })
	return w
}
