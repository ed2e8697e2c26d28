package compile

import (
	"iter"
	"slices"

	"qfleet/internal/core/spec"
)

// markClaims tells each part which of its named objects another namespace of the
// cluster names too. Only a worker can find out which of those are
// cluster-scoped, and so really one object.
func markClaims(specs map[spec.Target]*spec.Spec) {
	type object struct{ cluster, id string }
	// The two first claimants are enough: one of them is always another.
	first := map[object][]string{}
	for _, s := range specs {
		for _, id := range named(s) {
			o := object{s.Target.Cluster, id}
			claimants := slices.Compact(slices.Sorted(slices.Values(append(first[o], s.Target.Name))))
			first[o] = claimants[:min(2, len(claimants))]
		}
	}
	for _, s := range specs {
		for i := range s.Parts {
			s.Parts[i].Claims = nil
		}
		for part, id := range named(s) {
			claimants := first[object{s.Target.Cluster, id}]
			if i := slices.IndexFunc(claimants, func(name string) bool { return name != s.Target.Name }); i >= 0 {
				if part.Claims == nil {
					part.Claims = map[string]string{}
				}
				part.Claims[id] = claimants[i]
			}
		}
	}
}

// hasNamed reports whether a spec, which may be nil, has a stake in claims.
func hasNamed(s *spec.Spec) bool {
	if s != nil {
		for range named(s) {
			return true
		}
	}
	return false
}

func named(s *spec.Spec) iter.Seq2[*spec.Part, string] {
	return func(yield func(*spec.Part, string) bool) {
		for i := range s.Parts {
			for _, piece := range s.Parts[i].Pieces {
				if piece.Scope == nil {
					continue
				}
				for _, id := range piece.Scope.Named {
					if !yield(&s.Parts[i], id) {
						return
					}
				}
			}
		}
	}
}
