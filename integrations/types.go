package integrations

import (
	"qfleet/internal/apply"
	"qfleet/internal/queries"
)

// ManagedType is a kind, limited to the names that a namespace's
// managedResourceNames lists for it. Of several entries the last counts.
func ManagedType(kind string, names []queries.ManagedNames) apply.Type {
	t := apply.Type{Kind: kind}
	for _, entry := range names {
		if entry.Resource == kind {
			t.Names, t.Named = entry.ResourceNames, true
		}
	}
	return t
}
