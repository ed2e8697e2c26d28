// Package spec has what the producer and the workers agree on: targets, and
// what a bundle wants of each.
package spec

import (
	"cmp"
	"fmt"
	"strings"
)

// Kind is the sort of thing that a target is. Work that spans namespaces uses a
// kind of its own, and belongs to no cluster.
type Kind string

// The kinds that belong to a cluster.
const (
	KindNamespace Kind = "namespace"
	KindCluster   Kind = "cluster"
)

// Target is the unit of queueing and locking.
type Target struct {
	Kind    Kind   `json:"kind"`
	Cluster string `json:"cluster,omitempty"`
	Name    string `json:"name,omitempty"`
}

// NamespaceTarget is one namespace of one cluster.
func NamespaceTarget(cluster, name string) Target {
	return Target{Kind: KindNamespace, Cluster: cluster, Name: name}
}

// ClusterTarget is what a cluster has outside its namespaces.
func ClusterTarget(cluster string) Target {
	return Target{Kind: KindCluster, Cluster: cluster}
}

// ParseTarget reads what String writes.
func ParseTarget(text string) (Target, error) {
	first, rest, nested := strings.Cut(text, "/")
	if kind, _, spanning := strings.Cut(first, ":"); spanning && kind != "" {
		return Target{Kind: Kind(kind), Name: text[len(kind)+1:]}, nil
	}
	switch {
	case first == "" || nested && rest == "":
		return Target{}, fmt.Errorf("%q is not a target: want CLUSTER or CLUSTER/NAMESPACE", text)
	case nested:
		return NamespaceTarget(first, rest), nil
	}
	return ClusterTarget(first), nil
}

// String gives CLUSTER/NAMESPACE, CLUSTER or KIND:NAME.
func (t Target) String() string {
	switch t.Kind {
	case KindNamespace:
		return t.Cluster + "/" + t.Name
	case KindCluster:
		return t.Cluster
	}
	return string(t.Kind) + ":" + t.Name
}

// Namespace is the target's namespace, or "" if it is not one.
func (t Target) Namespace() string {
	if t.Kind == KindNamespace {
		return t.Name
	}
	return ""
}

// Compare orders targets by cluster, with a cluster before its namespaces.
func (t Target) Compare(other Target) int {
	return cmp.Or(cmp.Compare(t.Cluster, other.Cluster), cmp.Compare(t.Kind, other.Kind), cmp.Compare(t.Name, other.Name))
}
