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
	return f.serving[t] || (len(f.Clusters) == 0 || slices.Contains(f.Clusters, t.Cluster)) &&
		(len(f.Namespaces) == 0 || slices.Contains(f.Namespaces, t.Namespace()))
}

// Widen returns a filter that also picks the targets which serve a picked namespace.
func (f Filter) Widen(specs map[Target]*Spec) Filter {
	serving := map[Target]bool{}
	for target, s := range specs {
		for _, part := range s.Parts {
			for _, piece := range part.Pieces {
				if piece.Span != nil && slices.ContainsFunc(piece.Span.Serves, f.Match) {
					serving[target] = true
				}
			}
		}
	}
	f.serving = serving
	return f
}
