package compile

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"qfleet/internal/core/spec"
)

// assemble makes the specs of the dirty targets, or of all, and keeps the others.
func (p *pass) assemble(integrations []Integration, previous map[spec.Target]*spec.Spec, all bool) *Result {
	result := &Result{
		Blobs: p.blobs, Incremental: p.stale != nil, RepoURL: p.settings.RepoURL,
		Diagnostics: p.diagnostics, Files: p.files, Snapshot: p.snapshot,
	}
	p.report(result)

	made := map[spec.Target]*spec.Spec{}
	// These clusters have a changed namespace that names objects, which their others may name too.
	mayShare := map[string]bool{}
	build := func(target spec.Target) {
		p.dirty[target] = true
		s := p.specOf(target, integrations, previous[target])
		if s != nil {
			made[target] = s
		}
		if namesObjects(s) || namesObjects(previous[target]) {
			mayShare[target.Cluster] = true
		}
	}
	for target := range p.dirty {
		build(target)
	}
	isAffected := func(target spec.Target) bool { return mayShare[target.Cluster] && namesObjects(previous[target]) }
	if all || len(mayShare) > 0 {
		for target := range p.cleanTargets(previous) {
			if all || isAffected(target) {
				build(target)
			}
		}
	}
	markSharedObjects(made)

	if all {
		result.Specs = made
		return result
	}
	result.Specs = maps.Clone(previous)
	for target := range p.dirty {
		delete(result.Specs, target)
	}
	maps.Copy(result.Specs, made)
	return result
}

// cleanTargets yields the targets, wanted or previous, that are not dirty when their turn comes.
func (p *pass) cleanTargets(previous map[spec.Target]*spec.Spec) iter.Seq[spec.Target] {
	return func(yield func(spec.Target) bool) {
		for _, targets := range []iter.Seq[spec.Target]{maps.Keys(p.wants), maps.Keys(previous)} {
			for target := range targets {
				if !p.dirty[target] && !yield(target) {
					return
				}
			}
		}
	}
}

// specOf returns nil if nothing is wanted of the target.
func (p *pass) specOf(target spec.Target, integrations []Integration, previous *spec.Spec) *spec.Spec {
	fragments := p.fragments(target, previous)
	if len(fragments) == 0 {
		return nil
	}
	clusterName := cmp.Or(target.Cluster, worksThrough(fragments))
	if clusterName != "" && !p.canReadCluster(clusterName) {
		return frozenSpec(previous)
	}
	owner := p.clusters[clusterName]
	if target.Cluster == "" {
		owner.disabled = nil // It is about the cluster's own targets.
	}
	s := &spec.Spec{Target: target, Cluster: owner.Cluster, Settings: p.settings.Settings}
	for _, integration := range integrations {
		if slices.Contains(owner.disabled, integration.Name) {
			continue
		}
		for _, own := range byInstance(fragments[integration.Name]) {
			part := spec.Part{Integration: integration.Name, Instance: own[0].Instance, Options: integration.Options}
			old := previous.Part(part.Step())
			part.Pieces = effectiveFragments(own, old)
			if len(part.Pieces) == 0 {
				continue
			}
			if old != nil {
				part.Answers = old.Answers
			}
			part.Doubts = p.doubts.of(s, &part, old, integration)
			s.Parts = append(s.Parts, part)
		}
	}
	if len(s.Parts) == 0 {
		return nil
	}
	return s
}
