package compile

import (
	"iter"
	"slices"

	"qfleet/internal/core/spec"
)

// markSharedObjects tells each part which of its named objects another namespace of the
// cluster names too. Only a worker can find out which of those are
// cluster-scoped, and so really one object.
func markSharedObjects(specs map[spec.Target]*spec.Spec) {
	type object struct{ cluster, id string }
	// The first two namespaces that name an object are enough: one of them is always another.
	first := map[object][]string{}
	for _, s := range specs {
		for _, id := range namedObjects(s) {
			o := object{s.Target.Cluster, id}
			namespaces := append(first[o], s.Target.Name) //nolint:gocritic // It goes back into first[o].
			slices.Sort(namespaces)
			namespaces = slices.Compact(namespaces)
			first[o] = namespaces[:min(2, len(namespaces))]
		}
	}
	for _, s := range specs {
		for i := range s.Parts {
			s.Parts[i].Claims = nil
		}
		for part, id := range namedObjects(s) {
			namespaces := first[object{s.Target.Cluster, id}]
			if i := slices.IndexFunc(namespaces, func(name string) bool { return name != s.Target.Name }); i >= 0 {
				if part.Claims == nil {
					part.Claims = map[string]string{}
				}
				part.Claims[id] = namespaces[i]
			}
		}
	}
}

// namesObjects reports whether a spec, which may be nil, names any object that may be cluster-scoped.
func namesObjects(s *spec.Spec) bool {
	if s != nil {
		for range namedObjects(s) {
			return true
		}
	}
	return false
}

func namedObjects(s *spec.Spec) iter.Seq2[*spec.Part, string] {
	return func(yield func(*spec.Part, string) bool) {
		for i := range s.Parts {
			for _, fragment := range s.Parts[i].Pieces {
				if fragment.Scope == nil {
					continue
				}
				for _, id := range fragment.Scope.Named {
					if !yield(&s.Parts[i], id) {
						return
					}
				}
			}
		}
	}
}
