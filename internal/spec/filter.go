package spec

import "slices"

// Filter picks targets. An empty list does not narrow.
type Filter struct {
	Clusters   []string
	Namespaces []string
}

// Empty reports whether the filter picks everything.
func (f Filter) Empty() bool { return len(f.Clusters)+len(f.Namespaces) == 0 }

// Match reports whether the filter picks t.
func (f Filter) Match(t Target) bool {
	return (len(f.Clusters) == 0 || slices.Contains(f.Clusters, t.Cluster)) &&
		(len(f.Namespaces) == 0 || slices.Contains(f.Namespaces, t.Namespace()))
}
