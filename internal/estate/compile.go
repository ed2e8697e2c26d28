package estate

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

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
	p := &pass{ctx: ctx, snapshot: snapshot, client: snapshot.Client(), answers: map[any]any{}, blobs: map[string]string{}, broken: map[string]brokenFile{}}
	if err := p.readSettings(); err != nil {
		return nil, err
	}
	clusters, err := p.readClusters()
	if err != nil {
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
		estate.Problems = append(estate.Problems, spec.Problem{File: path, Error: file.err.Error()})
		doubts = append(doubts, doubt{path: path, root: file.root, reaches: file.root.reach(ctx, p.client, path)})
	}
	for target, pieces := range p.pieces(previous) {
		s := &spec.Spec{Target: target, Settings: p.settings.Settings}
		owner, known := clusters[target.Cluster]
		if _, broken := p.broken[owner.file()]; target.Cluster != "" && (!known || broken) {
			if old := previous[target]; old != nil {
				estate.Specs[target] = &spec.Spec{Target: target, Cluster: old.Cluster, Settings: old.Settings, Parts: slices.Clone(old.Parts)}
			}
			continue
		}
		s.Cluster = owner.Cluster
		for _, integration := range integrations {
			if len(pieces[integration.Name]) == 0 || slices.Contains(owner.disabled, integration.Name) {
				continue
			}
			part := spec.Part{Integration: integration.Name, Options: integration.Options, Pieces: pieces[integration.Name]}
			slices.SortStableFunc(part.Pieces, func(a, b spec.Piece) int { return cmp.Compare(a.File, b.File) })
			part.Doubts = doubtsAbout(target, &part, previous[target].Part(part.Step()), integration, doubts)
			s.Parts = append(s.Parts, part)
		}
		if len(s.Parts) > 0 {
			estate.Specs[target] = s
		}
	}
	return estate, ctx.Err()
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

// doubtsAbout lists the broken files that might want more of a part. A part
// that is as a sound bundle left it has none: it deletes nothing new.
func doubtsAbout(target spec.Target, part, old *spec.Part, integration Integration, doubts []doubt) []string {
	if len(doubts) == 0 || old != nil && len(old.Doubts) == 0 && slices.EqualFunc(old.Pieces, part.Pieces, samePiece) {
		return nil
	}
	var files []string
	for _, d := range doubts {
		reads := slices.ContainsFunc(integration.Readers, func(r Reader) bool { return r.root == d.root })
		if reads && (d.reaches(target) || slices.Contains(part.Files(), d.path)) {
			files = append(files, d.path)
		}
	}
	return files
}

func samePiece(a, b spec.Piece) bool { return a.File == b.File && bytes.Equal(a.Data, b.Data) }
