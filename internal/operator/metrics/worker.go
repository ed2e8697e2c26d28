package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"qfleet/messages"
	"qfleet/worker"
)

var outcomes = map[messages.Phase]string{
	messages.Done: "done", messages.Waiting: "waiting", messages.Parked: "parked", messages.Retrying: "failed", messages.Dead: "dead",
}

// Runs adds the figures of a worker's runs, and returns its Config.Observe.
func (r *Registry) Runs(integrations []string) func(worker.Report) {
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
	for _, name := range integrations {
		latency.WithLabelValues(name)
	}

	return func(report worker.Report) {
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
				committed := cmp.Or(step.Bundle.Time, step.Bundle.Accepted)
				latency.WithLabelValues(step.Integration).Observe(max(0, time.Since(committed).Seconds()))
			}
		}
	}
}

// AddSlots adds the figures of a worker's slots.
func (r *Registry) AddSlots(w *worker.Worker) {
	r.gauge("qfleet_worker_slots", "Targets that this worker can run at once.", func() float64 { _, all := w.Slots(); return float64(all) })
	r.gauge("qfleet_worker_slots_busy", "Slots in use.", func() float64 { busy, _ := w.Slots(); return float64(busy) })
}
