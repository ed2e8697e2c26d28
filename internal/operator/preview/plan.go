package preview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"qfleet/integrations"
	"qfleet/internal/base/words"
	"qfleet/internal/core/spec"
)

const (
	clustersAtOnce = 16
	// targetsAtOnce is for each cluster.
	targetsAtOnce = 8
)

// planner compares one bundle with the clusters.
type planner struct {
	bundle, base *Bundle
	// baseFailure is why there is no base, although one was named.
	baseFailure error
	// env and baseLive reach the clusters, and the other two do not. Each reads one bundle.
	env, offline, baseLive, baseEnv *integrations.Env
	// baseClusters has the base's specs by cluster.
	baseClusters map[string][]*spec.Spec
}

// Base is the bundle before a change. It is zero if none is named.
type Base struct {
	*Bundle
	// Failure is why it cannot be read, which the change may well repair.
	Failure error
}

// Plan returns what the bundle would change on the targets that filter picks.
// With a base it visits only the steps that differ from it. It permits no write.
func (b *Bundle) Plan(ctx context.Context, env *integrations.Env, before Base, filter spec.Filter) (*Report, error) {
	base := before.Bundle
	b.attach(env)
	filter = filter.Widen(b.Specs)
	env.Preview = true
	env.Compared = base != nil
	p := &planner{bundle: b, base: base, baseFailure: before.Failure, env: env, offline: b.offline(env)}
	if base != nil {
		p.baseLive = base.offline(env)
		p.baseLive.Clusters, p.baseLive.Strict, p.baseLive.Rewrite = env.Clusters, env.Strict, env.Rewrite
		p.baseEnv, p.baseClusters = base.offline(env), map[string][]*spec.Spec{}
		for _, target := range slices.SortedFunc(maps.Keys(base.Specs), spec.Target.Compare) {
			p.baseClusters[target.Cluster] = append(p.baseClusters[target.Cluster], base.Specs[target])
		}
	}
	visits, err := p.choose(ctx, filter)
	if err != nil {
		return nil, err
	}
	clusters := map[string][]*visit{}
	for _, v := range visits {
		clusters[v.target.Cluster] = append(clusters[v.target.Cluster], v)
	}
	each(slices.Sorted(maps.Keys(clusters)), clustersAtOnce, func(name string) { p.visitCluster(ctx, name, clusters[name]) })
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return p.report(ctx, visits, filter)
}

// visitCluster plans everything before it tries anything, as one target's
// objects may rest on another's CRD.
func (p *planner) visitCluster(ctx context.Context, name string, visits []*visit) {
	each(visits, targetsAtOnce, func(v *visit) { v.plan(ctx) })
	around := p.surroundings(ctx, name, visits)
	each(visits, targetsAtOnce, func(v *visit) { v.try(ctx, around, true) })
	around.learnDefinitions(visits)
	each(visits, targetsAtOnce, func(v *visit) {
		v.try(ctx, around, false)
		v.finish(ctx, around)
		v.dropProvidedRoles(ctx, around)
	})
}

func each[T any](items []T, atOnce int, do func(T)) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error { do(item); return nil })
	}
	_ = group.Wait() // Nothing fails.
}

func (p *planner) report(ctx context.Context, visits []*visit, filter spec.Filter) (*Report, error) {
	r := newReport()
	if p.baseFailure != nil {
		r.Warnings = append(r.Warnings, "the base cannot be read, so every target is visited, and old values are hidden: "+p.baseFailure.Error())
	}
	p.reportFiles(r)
	r.Errors = append(r.Errors, outages(visits)...)
	visited := 0
	for _, v := range visits {
		r.Changes = append(r.Changes, v.changes...)
		r.Notes = append(r.Notes, v.notes...)
		r.Errors = append(r.Errors, v.errors...)
		if len(v.steps) > 0 {
			visited++
		}
	}
	if p.base != nil {
		for _, target := range p.base.Targets(func(t spec.Target) bool { return filter.Match(t) && p.bundle.Specs[t] == nil }) {
			r.Left = append(r.Left, target.String())
		}
	}
	r.Warnings = append(r.Warnings, roleWarnings(visits)...)
	if err := p.reportManifests(ctx, r, visits); err != nil {
		return nil, err
	}
	r.Totals = tally(r.Changes)
	r.Totals.Targets, r.Totals.Errors = visited, len(r.Errors)
	return r, nil
}

// outages gives one error for each cluster that could not be reached.
func outages(visits []*visit) (list []Remark) {
	reasons, hit := map[string]string{}, map[string]int{}
	for _, v := range visits {
		for cluster, text := range v.outages {
			reasons[cluster] = cmp.Or(reasons[cluster], text)
			hit[cluster]++
		}
	}
	for _, cluster := range slices.Sorted(maps.Keys(reasons)) {
		list = append(list, Remark{Text: fmt.Sprintf("%s (%s not checked)", reasons[cluster], words.Count(hit[cluster], "target"))})
	}
	return list
}
