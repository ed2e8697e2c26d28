package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"
)

// Spec is all that a bundle wants of one target. It refers to secrets and never
// contains one.
//
// Its JSON is hashed into fingerprints. A field that is renamed, moved, or added without
// omitempty makes every step of every fleet run again at the upgrade.
type Spec struct {
	Target   Target   `json:"target"`
	Cluster  *Cluster `json:"cluster,omitempty"`
	Settings Settings `json:"settings"`
	// Parts stand in the order in which their steps run.
	Parts []Part `json:"parts"`
}

// Part is one step's input.
type Part struct {
	Integration string            `json:"integration"`
	Options     map[string]string `json:"options,omitempty"`
	Pieces      []Piece           `json:"pieces"`
	// Claims maps a Kind/name of the part's scope to the first other namespace of the
	// cluster that lists it too. Such an object is not pruned here. Empty if none is shared.
	Claims map[string]string `json:"claims,omitempty"`
	// Answers counts the bundles that changed the answer to a tracked query of the step, so
	// that such a bundle changes the fingerprint. Zero if none has.
	Answers uint64 `json:"answers,omitempty"`
	// Instance tells apart independent steps of one integration on one target.
	Instance string `json:"instance,omitempty"`

	// Fingerprint covers the fields above, and the spec's cluster and settings. When it
	// changes the step runs, with all its attempts.
	Fingerprint string `json:"fingerprint"`
	// Since is the bundle that brought this fingerprint. Its commit is not applied until the step is done.
	Since Origin `json:"since"`
	// Earlier has the numbers of the last few bundles before that which changed the part, so
	// that their verdicts wait for the step too. Empty if the part has never changed.
	Earlier []uint64 `json:"earlier,omitempty"`
	// Doubts names the unreadable files that may contribute to this step. While there are
	// any, it deletes nothing: a broken role file stops the pruning of RoleBindings.
	Doubts []string `json:"doubts,omitempty"`
}

// Piece is a fragment: one datafile's share of a part. Keeping the shares apart lets a
// broken file keep its last good one while the others move on.
type Piece struct {
	File string `json:"file"`
	// Instance is that of the part that it belongs to.
	Instance string `json:"instance,omitempty"`
	// Data is empty if the file wants nothing of the integration any more.
	Data  json.RawMessage `json:"data,omitempty"`
	Scope *Scope          `json:"scope,omitempty"`
	// Joins marks a fragment that makes no step by itself: it is added only to a part that
	// another file has asked for.
	Joins bool `json:"joins,omitempty"`
	// Blobs lists the sums of the stored contents that Data refers to. The sweep removes
	// any content that no fragment lists.
	Blobs []string `json:"blobs,omitempty"`
	// Keeps names the critical resources that the file declares, such as a database. Each one
	// that a later bundle no longer declares counts as a critical deletion before any worker starts.
	Keeps []string `json:"keeps,omitempty"`
	Span  *Span    `json:"span,omitempty"`
}

// Span is the cross-cluster side of a fragment. It ties a target that belongs to no cluster
// to the others.
type Span struct {
	// Via names the cluster that it works through, which becomes the spec's.
	Via string `json:"via,omitempty"`
	// Serves lists the namespaces that it works for.
	Serves []Target `json:"serves,omitempty"`
}

// Scope is where in a namespace an integration keeps its objects.
type Scope struct {
	Admin bool     `json:"admin,omitempty"`
	Types []string `json:"types,omitempty"`
	// Named lists, as Kind/name, objects that may be cluster-scoped.
	Named []string `json:"named,omitempty"`
}

// Content is a file's text. A large one is stored once, apart from the specs.
type Content struct {
	Text string `json:"text,omitempty"`
	Blob string `json:"blob,omitempty"`
}

// Origin identifies a bundle that the producer accepted.
type Origin struct {
	// Number orders bundles: a higher one was accepted later.
	Number uint64 `json:"number"`
	Commit string `json:"commit"`
	// Time is the commit's; a checkout has none.
	Time     time.Time `json:"time,omitzero"`
	Accepted time.Time `json:"accepted,omitzero"`
}

// Problem is a datafile that could not be read.
type Problem struct {
	File  string `json:"file"`
	Error string `json:"error"`
}

// Step names the part's step within its target.
func (p *Part) Step() string {
	if p.Instance == "" {
		return p.Integration
	}
	return p.Integration + "/" + p.Instance
}

func (p *Part) keeps() (names []string) {
	for _, fragment := range p.Pieces {
		names = append(names, fragment.Keeps...)
	}
	return names
}

// Drops counts the critical things that previous, which may be nil, kept, and that s
// has deleted. A step that has gone altogether deletes nothing.
func (s *Spec) Drops(previous *Spec) (n int) {
	for i := range s.Parts {
		if old := previous.Part(s.Parts[i].Step()); old != nil {
			kept := s.Parts[i].keeps()
			n += len(slices.DeleteFunc(old.keeps(), func(name string) bool { return slices.Contains(kept, name) }))
		}
	}
	return n
}

// Idle reports whether nothing is wanted of the step, which then only looks for
// what it has left behind.
func (p *Part) Idle() bool {
	return !slices.ContainsFunc(p.Pieces, func(fragment Piece) bool { return len(fragment.Data) > 0 })
}

// Files lists the datafiles that the part comes from.
func (p *Part) Files() []string {
	files := make([]string, len(p.Pieces))
	for i, fragment := range p.Pieces {
		files[i] = fragment.File
	}
	return slices.Compact(files)
}

// Part returns the part of the named step, or nil. The spec may be nil.
func (s *Spec) Part(step string) *Part {
	if s == nil {
		return nil
	}
	for i := range s.Parts {
		if s.Parts[i].Step() == step {
			return &s.Parts[i]
		}
	}
	return nil
}

// Clone returns a spec whose parts can be changed. Their fragments are shared.
func (s *Spec) Clone() *Spec {
	clone := *s
	clone.Parts = slices.Clone(s.Parts)
	return &clone
}

// Blobs lists the sums of the stored contents that the spec refers to.
func (s *Spec) Blobs() []string {
	var sums []string
	for _, part := range s.Parts {
		for _, fragment := range part.Pieces {
			sums = append(sums, fragment.Blobs...)
		}
	}
	slices.Sort(sums)
	return slices.Compact(sums)
}

// Sum is the name under which a content is stored.
func Sum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
