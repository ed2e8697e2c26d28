package spec

import (
	"cmp"
	"strings"
)

// Selector picks steps. An empty field does not narrow.
type Selector struct {
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Target is for the kinds that belong to no cluster.
	Target      string `json:"target,omitempty"`
	Integration string `json:"integration,omitempty"`
}

// SelectorOf picks a target or, for a cluster, all that is on it.
func SelectorOf(t Target) Selector {
	if t.Cluster == "" {
		return Selector{Target: t.String()}
	}
	return Selector{Cluster: t.Cluster, Namespace: t.Namespace()}
}

// Match reports whether the selector picks an integration's steps on a target.
func (s Selector) Match(t Target, integration string) bool {
	return s.Covers(Selector{Cluster: t.Cluster, Namespace: t.Namespace(), Integration: integration, Target: s.Target}) &&
		(s.Target == "" || s.Target == t.String())
}

// Covers reports whether s picks all that other does.
func (s Selector) Covers(other Selector) bool {
	within := func(mine, theirs string) bool { return mine == "" || mine == theirs }
	return within(s.Cluster, other.Cluster) && within(s.Namespace, other.Namespace) &&
		within(s.Target, other.Target) && within(s.Integration, other.Integration)
}

func (s Selector) String() string {
	where := s.Target
	switch {
	case s.Cluster != "" && s.Namespace != "":
		where = s.Cluster + "/" + s.Namespace
	case s.Cluster != "":
		where = "cluster " + s.Cluster
	case s.Namespace != "":
		where = "every namespace " + s.Namespace
	}
	if s.Integration != "" && where != "" {
		where = "on " + where
	}
	return cmp.Or(strings.TrimSpace(s.Integration+" "+where), "everything")
}
