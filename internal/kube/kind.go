package kube

import (
	"fmt"
	"regexp"
)

// Kind is a kind string: Kind, Kind.group or Kind.group/version. The version
// plays no part.
type Kind struct {
	Name  string
	Group string
	// Qualified tells the core group, which has no name, from no group given.
	Qualified bool
}

var kindString = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9-]*)(?:\.([A-Za-z0-9][A-Za-z0-9.-]*)(?:/[A-Za-z0-9]+)?)?$`)

// ParseKind reads a kind string.
func ParseKind(text string) (Kind, error) {
	match := kindString.FindStringSubmatch(text)
	if match == nil {
		return Kind{}, fmt.Errorf("%q is not Kind, Kind.group or Kind.group/version", text)
	}
	return Kind{Name: match[1], Group: match[2], Qualified: match[2] != ""}, nil
}

func (k Kind) String() string {
	if k.Group == "" {
		return k.Name
	}
	return k.Name + "." + k.Group
}

// Resource is a kind as one cluster serves it, in one version.
type Resource struct {
	Group, Version string
	Kind, Plural   string
	Namespaced     bool
}

// APIVersion is what objects of the resource have in that field.
func (r Resource) APIVersion() string {
	if r.Group == "" {
		return r.Version
	}
	return r.Group + "/" + r.Version
}

// Resources that every cluster serves.
var (
	Namespaces = Resource{Version: "v1", Kind: "Namespace", Plural: "namespaces"}
	Secrets    = Resource{Version: "v1", Kind: "Secret", Plural: "secrets", Namespaced: true}
	Jobs       = Resource{Group: "batch", Version: "v1", Kind: "Job", Plural: "jobs", Namespaced: true}
	Pods       = Resource{Version: "v1", Kind: "Pod", Plural: "pods", Namespaced: true}
)
