package compile

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"maps"
	"slices"

	"qfleet/internal/base/panics"
	"qfleet/internal/bundle/executor"
	"qfleet/internal/core/spec"
)

// assemble makes the specs of the dirty targets, or of all, and keeps the others.
func (p *pass) assemble(integrations []Integration, previous map[spec.Target]*spec.Spec, all bool) *Result {
	result := &Result{Blobs: p.blobs, Incremental: p.stale != nil, RepoURL: p.settings.RepoURL}
	var doubts []doubt
	for _, path := range slices.Sorted(maps.Keys(p.broken)) {
		file := p.broken[path]
		text := file.err.Error()
		if p.snapshot.Checkout && errors.Is(file.err, executor.ErrUnknownKind) {
			text += " (if your site's schema has it, pass that with --schema)"
		}
		result.Problems = append(result.Problems, spec.Problem{File: path, Error: text})
		if panics.Is(file.err) {
			result.Panics = append(result.Panics, file.err)
		}
		doubts = append(doubts, doubt{path: path, root: file.root, reaches: file.root.reach(p.ctx, p.client, path)})
	}

	made := map[spec.Target]*spec.Spec{}
	// Claims are settled among all the namespaces of a cluster.
	contested := map[string]bool{}
	build := func(target spec.Target) {
		p.dirty[target] = true
		s := p.specOf(target, integrations, previous[target], doubts)
		if s != nil {
			made[target] = s
		}
		if hasNamed(s) || hasNamed(previous[target]) {
			contested[target.Cluster] = true
		}
	}
	for target := range p.dirty {
		build(target)
	}
	if all || len(contested) > 0 {
		for _, targets := range []iter.Seq[spec.Target]{maps.Keys(p.wants), maps.Keys(previous)} {
			for target := range targets {
				if !p.dirty[target] && (all || contested[target.Cluster] && hasNamed(previous[target])) {
					build(target)
				}
			}
		}
	}
	markClaims(made)

	if result.Specs = made; !all {
		result.Specs = maps.Clone(previous)
		for target := range p.dirty {
			delete(result.Specs, target)
		}
		maps.Copy(result.Specs, made)
	}
	return result
}

// specOf returns nil if nothing is wanted of the target.
func (p *pass) specOf(target spec.Target, integrations []Integration, previous *spec.Spec, doubts []doubt) *spec.Spec {
	pieces := p.pieces(target, previous)
	if len(pieces) == 0 {
		return nil
	}
	name := cmp.Or(target.Cluster, via(pieces))
	owner, known := p.clusters[name]
	if _, broken := p.broken[owner.file()]; name != "" && (!known || broken) {
		return held(previous)
	}
	if target.Cluster == "" {
		owner.disabled = nil // It is about the cluster's own targets.
	}
	s := &spec.Spec{Target: target, Cluster: owner.Cluster, Settings: p.settings.Settings}
	for _, integration := range integrations {
		if slices.Contains(owner.disabled, integration.Name) {
			continue
		}
		for _, own := range byInstance(pieces[integration.Name]) {
			part := spec.Part{Integration: integration.Name, Instance: own[0].Instance, Options: integration.Options}
			old := previous.Part(part.Step())
			if part.Pieces = counting(own, old); len(part.Pieces) == 0 {
				continue
			}
			if old != nil {
				part.Answers = old.Answers
			}
			part.Doubts = doubtsAbout(target, &part, old, integration, doubts)
			s.Parts = append(s.Parts, part)
		}
	}
	if len(s.Parts) == 0 {
		return nil
	}
	return s
}

// byInstance splits an integration's pieces, in order of instance.
func byInstance(pieces []spec.Piece) (groups [][]spec.Piece) {
	slices.SortStableFunc(pieces, func(a, b spec.Piece) int { return cmp.Compare(a.Instance, b.Instance) })
	for start, end := 0, 1; start < len(pieces); end++ {
		if end == len(pieces) || pieces[end].Instance != pieces[start].Instance {
			groups, start = append(groups, pieces[start:end:end]), end
		}
	}
	return groups
}

// via names the cluster that a target without one works through.
func via(pieces map[string][]spec.Piece) (name string) {
	for _, list := range pieces {
		for _, piece := range list {
			if piece.Span != nil {
				name = max(name, piece.Span.Via)
			}
		}
	}
	return name
}

// counting returns the pieces that make up a part, in order of file.
func counting(pieces []spec.Piece, old *spec.Part) []spec.Piece {
	slices.SortStableFunc(pieces, func(a, b spec.Piece) int { return cmp.Compare(a.File, b.File) })
	if slices.ContainsFunc(pieces, func(p spec.Piece) bool { return len(p.Data) > 0 && !p.Joins }) {
		return slices.DeleteFunc(pieces, func(p spec.Piece) bool { return len(p.Data) == 0 })
	}
	i := slices.IndexFunc(pieces, func(p spec.Piece) bool { return len(p.Data) == 0 })
	if i < 0 {
		return nil
	}
	scope := spec.Scope{Admin: pieces[i].Scope.Admin, Types: slices.Clone(pieces[i].Scope.Types)}
	if old != nil {
		for _, piece := range old.Pieces {
			if piece.Scope != nil {
				scope.Types = append(scope.Types, piece.Scope.Types...)
			}
		}
	}
	if slices.Sort(scope.Types); len(scope.Types) == 0 {
		return nil
	}
	scope.Types = slices.Compact(scope.Types)
	return []spec.Piece{{File: pieces[i].File, Scope: &scope}}
}

func (c cluster) file() string {
	if c.Cluster == nil {
		return ""
	}
	return c.File
}

// pieces sorts what is wanted of a target by integration. A file that any
// integration could not read counts for none: its last good pieces stand in.
func (p *pass) pieces(target spec.Target, previous *spec.Spec) map[string][]spec.Piece {
	all := map[string][]spec.Piece{}
	for _, w := range p.wants[target] {
		if _, broken := p.broken[w.piece.File]; !broken {
			all[w.integration] = append(all[w.integration], w.piece)
		}
	}
	if len(p.broken) == 0 || previous == nil {
		return all
	}
	for _, part := range previous.Parts {
		for _, piece := range part.Pieces {
			if _, broken := p.broken[piece.File]; broken || p.frozen[part.Integration] {
				all[part.Integration] = append(all[part.Integration], piece)
			}
		}
	}
	return all
}

// doubt is a broken file, and where it might want more than we know.
type doubt struct {
	path    string
	root    *Root
	reaches func(spec.Target) bool
}

// doubtsAbout lists the broken files that might want more of a part. If the part
// is as a sound bundle left it, only its own files count: their last good pieces
// may hold a deletion that has since been taken back.
func doubtsAbout(target spec.Target, part, old *spec.Part, integration Integration, doubts []doubt) (files []string) {
	unchanged := len(doubts) > 0 && old != nil && slices.EqualFunc(old.Pieces, part.Pieces, samePiece)
	for _, d := range doubts {
		reads := slices.ContainsFunc(integration.Readers, func(r Reader) bool { return slices.Contains(r.roots, d.root) })
		if slices.Contains(part.Files(), d.path) || reads && d.reaches(target) && (!unchanged || len(old.Doubts) > 0) {
			files = append(files, d.path)
		}
	}
	return files
}

// held is a spec whose cluster's file is broken: as it was, and deleting nothing.
func held(old *spec.Spec) *spec.Spec {
	if old == nil || old.Cluster == nil {
		return old
	}
	s := old.Clone()
	for i := range s.Parts {
		s.Parts[i].Doubts = []string{old.Cluster.File}
	}
	return s
}

func samePiece(a, b spec.Piece) bool { return a.File == b.File && bytes.Equal(a.Data, b.Data) }
