package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// The aims. Those without a unit are multiples of the baseline.
const (
	aimChange      = 100
	aimRequests    = 10
	aimLarge       = 3
	aimResync      = 1
	aimFirstSync   = 1.5
	aimBusyChange  = 5
	aimWorkerMiB   = 150
	aimProducerMiB = 600
)

// pass measures the rows that depend on the integrations, for one choice of them.
type pass struct {
	*options
	*section
	integrations string

	// The row "large" is held against these.
	idle map[string]time.Duration // median change, by source
	scan time.Duration
}

// synced measures the rows that need the whole estate on a cluster.
func (p *pass) synced(ctx context.Context, r *rig) error {
	progress("%s: first sync of %d namespaces", p.integrations, p.namespaces)
	if err := r.startCluster(ctx); err != nil {
		return err
	}
	if err := r.prepare(ctx, layout{namespaces: p.namespaces, servers: []string{r.cluster.URL}}); err != nil {
		return err
	}
	if err := r.startWorker(ctx); err != nil {
		return err
	}
	var firstSync time.Duration
	sent, err := r.audit(func() (err error) {
		firstSync, err = r.roll(ctx, r.settled)
		return err
	})
	if err != nil {
		return err
	}

	steps := []struct {
		wanted  bool
		measure func() error
	}{
		{p.wants(rowChange, rowLarge) && p.uses(fromFile) || p.wants(rowBusy), func() error { return p.change(ctx, r, fromFile) }},
		{p.wants(rowResync, rowMemory), func() error { return p.resync(ctx, r) }},
		{p.wants(rowBusy), func() error { return p.busy(ctx, r) }},
		{p.wants(rowChange, rowLarge) && p.uses(fromServer), func() error { return p.change(ctx, r, fromServer) }},
		// This comes last, because it doubles what is on the cluster.
		{p.wants(rowSync), func() error { return p.firstSync(ctx, r, firstSync, sent) }},
	}
	for _, step := range steps {
		if step.wanted {
			if err := step.measure(); err != nil {
				return err
			}
		}
	}
	if p.wants(rowMemory) {
		p.memory(fmt.Sprintf("Worker's memory, %d namespaces", p.namespaces), r.workers[0], aimWorkerMiB)
	}
	return nil
}

// collections are the kinds that this pass's integrations write.
func (p *pass) collections() []collection {
	if p.integrations == coreIntegrations {
		return managed
	}
	return slices.Concat(managed, policies)
}

func (p *pass) change(ctx context.Context, r *rig, source string) (err error) {
	progress("%s: changes from a %s", p.integrations, source)
	if source == fromServer {
		err = r.useServer(ctx)
	} else {
		p.scan, err = r.bundleFile().readAndScan()
	}
	if err != nil {
		return err
	}
	c, err := r.idleChanges(ctx, p.samples, p.namespaces)
	if err != nil {
		return err
	}
	p.idle[source] = c.net.median()
	name := fmt.Sprintf("One change, %s, %d namespaces", source, p.namespaces)
	p.ratio(name, c.net.median(), c.patches.median(), aimChange, "against one bare patch; "+c.describe(source))
	p.count("  requests", c.requests, aimRequests, "the most for one change")
	return nil
}

func (p *pass) resync(ctx context.Context, r *rig) error {
	progress("%s: resyncs", p.integrations)
	var ours, bare samples
	var most traffic
	for range p.resyncs {
		t, err := r.audit(func() error {
			start := time.Now()
			if err := r.orderResync(ctx); err != nil {
				return err
			}
			end, err := r.settled(ctx)
			ours = append(ours, end.Sub(start))
			return err
		})
		if err != nil {
			return err
		}
		most = traffic{max(most.requests, t.requests), max(most.writes, t.writes)}
		lists, err := r.bare.list(ctx, p.namespaces, p.collections())
		if err != nil {
			return err
		}
		bare = append(bare, lists)
	}
	p.ratio("Full resync", ours.median(), bare.median(), aimResync,
		fmt.Sprintf("against %d bare lists; median of %d, the first %s; up to %d requests",
			p.namespaces*len(p.collections()), len(ours), duration(ours[0]), most.requests))
	p.count("  writes", most.writes, 0, "")
	return nil
}

func (p *pass) busy(ctx context.Context, r *rig) error {
	progress("%s: changes during resyncs", p.integrations)
	c, err := r.busyChanges(ctx)
	if err != nil {
		return err
	}
	p.ratio("One change during a resync, p99", c.net.percentile(99), p.idle[fromFile], aimBusyChange,
		"against the idle median; median "+duration(c.net.median())+"; "+c.describe(fromFile))
	return nil
}

func (p *pass) firstSync(ctx context.Context, r *rig, took time.Duration, sent traffic) error {
	progress("%s: the bare client creates the same objects", p.integrations)
	bare, objects, err := r.bare.recreate(ctx, p.namespaces, p.collections())
	if err != nil {
		return err
	}
	if least := p.namespaces * objectsPerNamespace; objects < least {
		return fmt.Errorf("the first sync left %d objects, not %d", objects, least)
	}
	p.ratio("First sync", took, bare, aimFirstSync,
		fmt.Sprintf("against bare creates of %d objects and their namespaces; %d requests, %d writes", objects, sent.requests, sent.writes))
	return nil
}
