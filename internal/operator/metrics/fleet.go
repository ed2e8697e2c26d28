package metrics

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"qfleet/internal/operator/fleet"
)

// AddFleet adds the figures of the whole fleet, which are read at each scrape.
func (r *Registry) AddFleet(f *fleet.Fleet, leading func() bool) {
	r.gauge("qfleet_producer_leading", "1 on the producer that leads.", func() float64 { return one(leading()) })
	r.registry.MustRegister(fleetCollector{f})
}

func one(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}

type fleetCollector struct{ fleet *fleet.Fleet }

// Describe says nothing, which the library allows: the series depend on the fleet.
func (fleetCollector) Describe(chan<- *prometheus.Desc) {}

func (c fleetCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, labels ...string) func(float64, ...string) {
		desc := prometheus.NewDesc(name, help, labels, nil)
		return func(value float64, values ...string) {
			if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, values...); err == nil {
				out <- metric
			}
		}
	}
	// Prometheus waits ten seconds by default.
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Second)
	defer cancel()
	status, err := c.fleet.Status(ctx)
	gauge("qfleet_queue_readable", "0 if NATS cannot be read; the fleet's other figures are then absent.")(one(err == nil))
	if err != nil {
		return
	}
	if b := status.Bundle; b != nil {
		gauge("qfleet_bundle_number", "Counts the bundles that were accepted.")(float64(b.Number))
		gauge("qfleet_bundle_commit_timestamp_seconds", "The newest bundle's commit time.")(float64(cmp.Or(b.Time, b.Accepted).Unix()))
		gauge("qfleet_bundle_accepted_timestamp_seconds", "When the newest bundle was accepted.")(float64(b.Accepted.Unix()))
	}
	gauge("qfleet_bundle_refused", "1 while the source cannot be read, or its bundle is not accepted.")(one(status.SourceError != ""))
	gauge("qfleet_unreadable_files", "Datafiles of the newest bundle that are invalid or cannot be read.")(float64(len(status.Problems) + status.MoreProblems))
	gauge("qfleet_unreadable_records", "Records in NATS that are corrupt, or of a later release.")(float64(len(status.Unreadable)))
	gauge("qfleet_workers", "Workers that were heard from lately.")(float64(len(status.Workers)))
	gauge("qfleet_pauses", "Pauses that stand.")(float64(len(status.Pauses)))
	oldest := gauge("qfleet_oldest_item_age_seconds", "Age of the oldest queued or running item.", "lane")
	for lane, seconds := range status.OldestItemSeconds {
		oldest(seconds, string(lane))
	}

	targets := gauge("qfleet_targets", "Targets in the bundle.", "cluster")
	backlog := gauge("qfleet_backlog_items", "Items that are queued or running.", "cluster", "lane")
	slots := gauge("qfleet_wanted_slots", "Slots that the backlog could use now; scale workers by its sum.", "cluster", "internal")
	quarantined := gauge("qfleet_cluster_quarantined", "1 while steps are parked because the cluster is unreachable.", "cluster")
	held := gauge("qfleet_held_deletions", "Deletions that wait for a commit's approval.", "cluster")
	dead := gauge("qfleet_dead_letters", "Dead letters that were not discarded.", "cluster", "integration")
	objects := gauge("qfleet_objects", "Objects that are wanted, and that were present at their step's last run.", "integration", "cluster", "kind", "state")
	for _, cluster := range status.Clusters {
		targets(float64(cluster.Targets), cluster.Name)
		slots(float64(cluster.WantedSlots), cluster.Name, strconv.FormatBool(cluster.Internal))
		held(float64(cluster.HeldDeletions), cluster.Name)
		quarantined(one(cluster.Quarantine != ""), cluster.Name)
		for lane, items := range cluster.Backlog {
			backlog(float64(items), cluster.Name, string(lane))
		}
		for name, integration := range cluster.Integrations {
			dead(float64(integration.DeadLetters), cluster.Name, name)
			for kind, count := range integration.Objects {
				objects(float64(count.Wanted), name, cluster.Name, kind, "wanted")
				objects(float64(count.Present), name, cluster.Name, kind, "present")
			}
		}
	}
}
