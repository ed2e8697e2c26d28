package compile

import (
	"cmp"
	"slices"

	"qfleet/internal/core/spec"
)

// fragments sorts what is wanted of a target by integration. A file that any
// integration could not read counts for none: its last good fragments stand in.
func (p *pass) fragments(target spec.Target, previous *spec.Spec) map[string][]spec.Piece {
	all := map[string][]spec.Piece{}
	for _, w := range p.wants[target] {
		if !p.isBroken(w.fragment.File) {
			all[w.integration] = append(all[w.integration], w.fragment)
		}
	}
	if len(p.broken) == 0 || previous == nil {
		return all
	}
	for _, part := range previous.Parts {
		for _, fragment := range part.Pieces {
			if p.isBroken(fragment.File) || p.frozen[part.Integration] {
				all[part.Integration] = append(all[part.Integration], fragment)
			}
		}
	}
	return all
}

// byInstance splits an integration's fragments, in order of instance.
func byInstance(fragments []spec.Piece) (groups [][]spec.Piece) {
	slices.SortStableFunc(fragments, func(a, b spec.Piece) int { return cmp.Compare(a.Instance, b.Instance) })
	start := 0
	for end := 1; end <= len(fragments); end++ {
		if end == len(fragments) || fragments[end].Instance != fragments[start].Instance {
			groups = append(groups, fragments[start:end:end])
			start = end
		}
	}
	return groups
}

// worksThrough names the cluster that a cross-cluster target runs on; empty if none.
func worksThrough(fragments map[string][]spec.Piece) (cluster string) {
	for _, list := range fragments {
		for _, fragment := range list {
			if fragment.Span != nil {
				cluster = max(cluster, fragment.Span.Via)
			}
		}
	}
	return cluster
}

// effectiveFragments returns the fragments that make up a part, in order of file, or
// nil if there is no such part. old is the part in the last bundle, and may be nil.
func effectiveFragments(fragments []spec.Piece, old *spec.Part) []spec.Piece {
	slices.SortStableFunc(fragments, func(a, b spec.Piece) int { return cmp.Compare(a.File, b.File) })
	if slices.ContainsFunc(fragments, wantsStep) {
		return slices.DeleteFunc(fragments, leavesAlone)
	}
	if i := slices.IndexFunc(fragments, leavesAlone); i >= 0 {
		return idleFragments(fragments[i], old)
	}
	return nil
}

func leavesAlone(fragment spec.Piece) bool { return len(fragment.Data) == 0 }
func wantsStep(fragment spec.Piece) bool   { return !leavesAlone(fragment) && !fragment.Joins }

// idleFragments makes up a part that only reports what was left behind, in the types
// that the file or the old part names. It is nil if there are none.
func idleFragments(fragment spec.Piece, old *spec.Part) []spec.Piece {
	types := slices.Clone(fragment.Scope.Types)
	if old != nil {
		for _, earlier := range old.Pieces {
			if earlier.Scope != nil {
				types = append(types, earlier.Scope.Types...)
			}
		}
	}
	if len(types) == 0 {
		return nil
	}
	slices.Sort(types)
	scope := &spec.Scope{Admin: fragment.Scope.Admin, Types: slices.Compact(types)}
	return []spec.Piece{{File: fragment.File, Scope: scope}}
}
