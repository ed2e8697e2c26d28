package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"
)

// Spec is all that a bundle wants of one target. It refers to secrets and never
// holds one.
type Spec struct {
	Target   Target   `json:"target"`
	Cluster  *Cluster `json:"cluster,omitempty"`
	Settings Settings `json:"settings"`
	// Parts stand in the order in which their steps run.
	Parts []Part `json:"parts"`
}

// Part is what one step works from.
type Part struct {
	Integration string            `json:"integration"`
	Options     map[string]string `json:"options,omitempty"`
	Pieces      []Piece           `json:"pieces"`
	// Claims maps a Kind/name of the part's scope to the first other namespace
	// of the cluster that lists it too.
	Claims map[string]string `json:"claims,omitempty"`
	// Answers counts the bundles that changed the answer to a question of the step.
	Answers uint64 `json:"answers,omitempty"`
	// Instance tells apart independent steps of one integration on one target.
	Instance string `json:"instance,omitempty"`

	// Fingerprint covers the fields above, and the spec's cluster and settings.
	Fingerprint string `json:"fingerprint"`
	// Since is the bundle that brought this fingerprint.
	Since Origin `json:"since"`
	// Earlier has the numbers of the last few bundles before that which changed the part.
	Earlier []uint64 `json:"earlier,omitempty"`
	// Doubts names unreadable files that may want more of this step. While
	// there are any, the step deletes nothing.
	Doubts []string `json:"doubts,omitempty"`
}

// Piece is one datafile's share of a part. Keeping the shares apart lets a
// broken file keep its last good one while the others move on.
type Piece struct {
	File string `json:"file"`
	// Instance is that of the part that it belongs to.
	Instance string `json:"instance,omitempty"`
	// Data is empty if the file wants nothing of the integration any more.
	Data  json.RawMessage `json:"data,omitempty"`
	Scope *Scope          `json:"scope,omitempty"`
	// Joins marks a piece that counts only beside one that does not.
	Joins bool `json:"joins,omitempty"`
	// Blobs lists the sums of the stored contents that Data refers to.
	Blobs []string `json:"blobs,omitempty"`
	// Keeps names what it keeps in being that holds data or capacity.
	Keeps []string `json:"keeps,omitempty"`
	Span  *Span    `json:"span,omitempty"`
}

// Span ties a target that belongs to no cluster to the rest of the estate.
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
	for _, piece := range p.Pieces {
		names = append(names, piece.Keeps...)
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
	return !slices.ContainsFunc(p.Pieces, func(piece Piece) bool { return len(piece.Data) > 0 })
}

// Files lists the datafiles that the part comes from.
func (p *Part) Files() []string {
	files := make([]string, len(p.Pieces))
	for i, piece := range p.Pieces {
		files[i] = piece.File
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

// Clone returns a spec whose parts can be changed. Their pieces are shared.
func (s *Spec) Clone() *Spec {
	clone := *s
	clone.Parts = slices.Clone(s.Parts)
	return &clone
}

// Blobs lists the sums of the stored contents that the spec refers to.
func (s *Spec) Blobs() []string {
	var sums []string
	for _, part := range s.Parts {
		for _, piece := range part.Pieces {
			sums = append(sums, piece.Blobs...)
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
