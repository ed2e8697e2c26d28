// Package observed describes what a step found on its cluster, in a form that a
// list of metadata can confirm without running the step.
package observed

import (
	"crypto/sha256"
	"encoding/binary"
)

// State is all that a finished step depends on, beside its spec.
type State struct {
	// Epoch is the config hash of the worker that ran the step: its release and its setup.
	// A worker with another one does not skip the step.
	Epoch string `json:"epoch"`
	Reads []Read `json:"reads,omitempty"`
	// Digest is the sum over the objects of all Reads, after the step's own writes.
	Digest Digest `json:"digest,omitempty"`
	// Unserved has the kinds that the step looked for, and the cluster lacks.
	Unserved []Unserved `json:"unserved,omitempty"`
}

// Source is one resource, as one of the cluster's two tokens sees it.
type Source struct {
	Admin   bool   `json:"admin,omitempty"`
	Group   string `json:"group,omitempty"`
	Version string `json:"version"`
	Plural  string `json:"plural"`
}

// Read is one object or, without a name, all in a namespace. What is
// cluster-scoped has no namespace.
type Read struct {
	Source
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Unserved is a kind string, and the token that discovery was asked with.
type Unserved struct {
	Admin bool   `json:"admin,omitempty"`
	Kind  string `json:"kind"`
}

// Digest stands for a set of object versions. That of a set is the sum of its
// members', so objects can be added in any order and none has to be kept.
type Digest uint64

// Of returns the digest of one version of an object. The uid tells apart
// objects that a rebuilt cluster has given the same resourceVersion.
func Of(name, uid, resourceVersion string) Digest {
	sum := sha256.Sum256([]byte(name + "\x00" + uid + "\x00" + resourceVersion))
	return Digest(binary.BigEndian.Uint64(sum[:]))
}
