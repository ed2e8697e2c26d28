package spec

import "slices"

// Filter picks targets. An empty list does not narrow.
type Filter struct {
	Clusters   []string
	Namespaces []string

	serving map[Target]bool
}

// Empty reports whether the filter picks everything.
func (f Filter) Empty() bool { return len(f.Clusters)+len(f.Namespaces) == 0 }

// Match reports whether the filter picks t.
func (f Filter) Match(t Target) bool {
	if f.serving[t] {
		return true
	}
	return picks(f.Clusters, t.Cluster) && picks(f.Namespaces, t.Namespace())
}

func picks(names []string, name string) bool { return len(names) == 0 || slices.Contains(names, name) }

// Widen returns a filter that also picks the targets which serve a picked namespace.
func (f Filter) Widen(specs map[Target]*Spec) Filter {
	serving := map[Target]bool{}
	for target, s := range specs {
		for _, part := range s.Parts {
			for _, fragment := range part.Pieces {
				if fragment.Span != nil && slices.ContainsFunc(fragment.Span.Serves, f.Match) {
					serving[target] = true
				}
			}
		}
	}
	f.serving = serving
	return f
}
