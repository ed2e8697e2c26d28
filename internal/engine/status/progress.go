package status

import (
	"maps"
	"slices"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// change is the bundles that brought one commit.
type change struct {
	first, last uint64
	// mended has, for each file that they could not read, the later bundle that could.
	mended map[string]uint64
	// indirect has the bundles that mended a file which no spec names, such as a user's. Any of
	// their changes may be that file's.
	indirect []uint64
}

func (v View) changeOf(history, bundles History) change {
	last := bundles[len(bundles)-1]
	c := change{first: bundles[0].Number, last: last.Number, mended: history.mended(last)}
	if len(c.mended) == 0 {
		return c
	}
	unnamed := maps.Clone(c.mended)
	for _, s := range v.Specs {
		if s.Cluster != nil {
			delete(unnamed, s.Cluster.File)
		}
		for i := range s.Parts {
			for _, fragment := range s.Parts[i].Pieces {
				delete(unnamed, fragment.File)
			}
		}
	}
	c.indirect = slices.Compact(slices.Sorted(maps.Values(unnamed)))
	return c
}

// awaits reports whether a bundle that is still being stored has mended one of the change's files.
func (c change) awaits(newest messages.Bundle) bool {
	return !newest.Stored && slices.Contains(slices.Collect(maps.Values(c.mended)), newest.Number)
}

// mayTouch rules out most specs cheaply.
func (c change) mayTouch(s *spec.Spec) bool {
	return slices.ContainsFunc(s.Parts, func(p spec.Part) bool { return p.Since.Number >= c.first })
}

// needs returns the bundle that a step must have applied, or 0 if the change did not touch it.
func (c change) needs(s *spec.Spec, part *spec.Part) uint64 {
	needed := part.ChangedBy(c.first, c.last)
	for _, number := range c.indirect {
		needed = max(needed, part.ChangedBy(number, number))
	}
	for file, number := range c.mended {
		isClusterFile := s.Cluster != nil && s.Cluster.File == file
		if isClusterFile || slices.Contains(part.Files(), file) {
			needed = max(needed, part.ChangedBy(number, number))
		}
	}
	return needed
}

// progress is how far the steps that a change touched have come.
type progress struct {
	targets, done int
	behind, noted []Entry
	// appliedAt is when the last of the others was done. Zero if that is not known.
	appliedAt time.Time
}

func (v View) progressOf(c change, accepted time.Time) progress {
	p := progress{appliedAt: accepted}
	for _, s := range v.Specs {
		if !c.mayTouch(s) {
			continue
		}
		touched, behindBefore := false, len(p.behind)
		for e := range v.Entries(s) {
			if needed := c.needs(s, e.Part); needed > 0 {
				touched = true
				p.add(e, needed)
			}
		}
		if !touched {
			continue
		}
		p.targets++
		if len(p.behind) == behindBefore {
			p.done++
		}
	}
	return p
}

func (p *progress) add(e Entry, needed uint64) {
	if len(e.State.Notes) > 0 {
		p.noted = append(p.noted, e)
	}
	if e.latest.Applied < needed {
		p.behind = append(p.behind, e)
		return
	}
	at, known := e.latest.Landed(needed)
	if !known {
		p.appliedAt = time.Time{}
	} else if !p.appliedAt.IsZero() && at.After(p.appliedAt) {
		p.appliedAt = at
	}
}
