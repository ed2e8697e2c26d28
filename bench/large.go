package main

import (
	"context"
	"fmt"

	"qfleet/internal/core/spec"
)

// Of the large estate, only this many namespaces are on the cluster.
const liveNamespaces = 40

// large measures the producer on a large estate. All but a few namespaces are
// on a paused cluster: they have specs and states, but no objects.
func (p *pass) large(ctx context.Context, r *rig) error {
	progress("%s: an estate of %d namespaces", p.integrations, p.largeNamespaces)
	live := min(liveNamespaces, p.largeNamespaces)
	if err := r.startCluster(ctx); err != nil {
		return err
	}
	if err := r.pause(ctx, spec.Selector{Cluster: clusterName(1)}); err != nil {
		return err
	}
	err := r.prepare(ctx, layout{
		namespaces: p.largeNamespaces,
		servers:    []string{r.cluster.URL, r.cluster.URL},
		place:      func(namespace int) int { return min(1, namespace/live) },
	})
	if err != nil {
		return err
	}
	if err := r.startWorker(ctx); err != nil {
		return err
	}
	if _, err := r.roll(ctx, r.settled); err != nil {
		return err
	}
	for _, source := range []string{fromFile, fromServer} {
		if p.uses(source) {
			if err := p.largeChange(ctx, r, source, live); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) largeChange(ctx context.Context, r *rig, source string, live int) error {
	progress("%s: changes from a %s among %d namespaces", p.integrations, source, p.largeNamespaces)
	if source == fromServer {
		if err := r.useServer(ctx); err != nil {
			return err
		}
	}
	c, err := r.idleChanges(ctx, p.largeSamples, live)
	if err != nil {
		return err
	}
	// With this the producer holds what it does when Prometheus scrapes it.
	if _, err := r.settled(ctx); err != nil {
		return err
	}
	if p.wants(rowLarge) {
		figure := c.net.median()
		note := fmt.Sprintf("against %d namespaces; all but %d are paused; %s", p.namespaces, live, c.describe(source))
		if source == fromFile {
			scan, err := r.bundleFile().readAndScan()
			if err != nil {
				return err
			}
			note += fmt.Sprintf("; median %s less %s to read and scan %.0f MB (the baseline includes its %s)",
				duration(figure), duration(scan), float64(len(r.head.text))/1e6, duration(p.scan))
			figure -= scan
		}
		p.ratio(fmt.Sprintf("One change, %s, %d namespaces", source, p.largeNamespaces), figure, p.idle[source], aimLarge, note)
		p.count("  requests", c.requests, aimRequests, "the most for one change")
	}
	if p.wants(rowMemory) {
		p.memory(fmt.Sprintf("Producer's memory, %s, %d namespaces", source, p.largeNamespaces), r.producer, aimProducerMiB)
	}
	return nil
}
