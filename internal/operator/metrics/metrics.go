// Package metrics exports what qfleet does to Prometheus. No label is per namespace.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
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
