package estate

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"qfleet/internal/source"
	"qfleet/internal/spec"
)

// Integration is the half of an integration that reads bundles.
type Integration struct {
	Name    string
	Options map[string]string
	Readers []Reader
}

// Estate is all that a bundle wants.
type Estate struct {
	// Specs are not sealed yet.
	Specs map[spec.Target]*spec.Spec
	// Blobs holds the large contents by sum. Those of last good pieces are not among them.
	Blobs    map[string]string
	Problems []spec.Problem
}

// Compile reads a bundle. A file that cannot be read is a Problem, and goes on
// wanting what it wanted in previous. An error means that nothing is known.
func Compile(ctx context.Context, snapshot *source.Snapshot, integrations []Integration, previous map[spec.Target]*spec.Spec) (*Estate, error) {
	p := &pass{ctx: ctx, snapshot: snapshot, client: &tolerant{Client: snapshot.Client()}, answers: map[any]any{}, blobs: map[string]string{}, broken: map[string]brokenFile{}}
	if err := p.readSettings(); err != nil {
		return nil, err
	}
	var err error
	if p.clusters, err = p.readClusters(); err != nil {
		return nil, fmt.Errorf("clusters: %w", flat(err))
	}
	for _, integration := range integrations {
		for _, reader := range integration.Readers {
			if err := reader.read(p, integration.Name); err != nil {
				return nil, fmt.Errorf("%s: %w", integration.Name, flat(err))
			}
		}
	}

	estate := &Estate{Specs: map[spec.Target]*spec.Spec{}, Blobs: p.blobs}
	var doubts []doubt
	for _, path := range slices.Sorted(maps.Keys(p.broken)) {
		file := p.broken[path]
		text := file.err.Error()
		if snapshot.Checkout && strings.Contains(text, "is not a known kind of") {
			text += " (if your site's schema has it, pass that with --schema)"
		}
		estate.Problems = append(estate.Problems, spec.Problem{File: path, Error: text})
		doubts = append(doubts, doubt{path: path, root: file.root, reaches: file.root.reach(ctx, p.client, path)})
	}
	for target, pieces := range p.pieces(previous) {
		s := &spec.Spec{Target: target, Settings: p.settings.Settings}
		owner, known := p.clusters[target.Cluster]
		if _, broken := p.broken[owner.file()]; target.Cluster != "" && (!known || broken) {
			if old := previous[target]; old != nil {
				estate.Specs[target] = held(old)
			}
			continue
		}
		s.Cluster = owner.Cluster
		for _, integration := range integrations {
			old := previous[target].Part(integration.Name)
			part := spec.Part{Integration: integration.Name, Options: integration.Options, Pieces: counting(pieces[integration.Name], old)}
			if len(part.Pieces) == 0 || slices.Contains(owner.disabled, integration.Name) {
				continue
			}
			if old != nil {
				part.Answers = old.Answers
			}
			part.Doubts = doubtsAbout(target, &part, old, integration, doubts)
			s.Parts = append(s.Parts, part)
		}
		if len(s.Parts) > 0 {
			estate.Specs[target] = s
		}
	}
	markClaims(estate.Specs)
	return estate, ctx.Err()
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

// pieces sorts what is wanted by target and integration. A file that any
// integration could not read counts for none: its last good pieces stand in.
func (p *pass) pieces(previous map[spec.Target]*spec.Spec) map[spec.Target]map[string][]spec.Piece {
	all := map[spec.Target]map[string][]spec.Piece{}
	add := func(w want) {
		if all[w.target] == nil {
			all[w.target] = map[string][]spec.Piece{}
		}
		all[w.target][w.integration] = append(all[w.target][w.integration], w.piece)
	}
	for _, w := range p.wants {
		if _, broken := p.broken[w.piece.File]; !broken {
			add(w)
		}
	}
	if len(p.broken) == 0 {
		return all
	}
	for target, s := range previous {
		for _, part := range s.Parts {
			for _, piece := range part.Pieces {
				if _, broken := p.broken[piece.File]; broken {
					add(want{integration: part.Integration, target: target, piece: piece})
				}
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
		reads := slices.ContainsFunc(integration.Readers, func(r Reader) bool { return r.root == d.root })
		if slices.Contains(part.Files(), d.path) || reads && d.reaches(target) && (!unchanged || len(old.Doubts) > 0) {
			files = append(files, d.path)
		}
	}
	return files
}

// held is a spec whose cluster's file is broken: as it was, and deleting nothing.
func held(old *spec.Spec) *spec.Spec {
	s := *old
	s.Parts = slices.Clone(old.Parts)
	for i := range s.Parts {
		s.Parts[i].Doubts = []string{old.Cluster.File}
	}
	return &s
}

func samePiece(a, b spec.Piece) bool { return a.File == b.File && bytes.Equal(a.Data, b.Data) }
