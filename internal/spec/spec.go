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
	// Doubts names unreadable files that may want more of this step. While
	// there are any, the step deletes nothing.
	Doubts []string `json:"doubts,omitempty"`
	// Instance tells apart independent steps of one integration on one target.
	Instance string `json:"instance,omitempty"`

	// Fingerprint covers the fields above, and the spec's cluster and settings.
	Fingerprint string `json:"fingerprint"`
	// Since is the bundle that brought this fingerprint.
	Since Origin `json:"since"`
}

// Piece is one datafile's share of a part. Keeping the shares apart lets a
// broken file keep its last good one while the others move on.
type Piece struct {
	File string          `json:"file"`
	Data json.RawMessage `json:"data"`
	// Blobs lists the sums of the stored contents that Data refers to.
	Blobs []string `json:"blobs,omitempty"`
}

// Content is a file's text. A large one is stored once, apart from the specs.
type Content struct {
	Text string `json:"text,omitempty"`
	Blob string `json:"blob,omitempty"`
}

// Origin identifies a bundle that the producer accepted.
type Origin struct {
	// Number orders bundles: a higher one was accepted later.
	Number uint64    `json:"number"`
	Commit string    `json:"commit"`
	Time   time.Time `json:"time,omitzero"`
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

// Seal fingerprints the parts. Those that previous has too keep their Since,
// the others get origin. It reports whether the spec differs from previous,
// which may be nil.
func (s *Spec) Seal(previous *Spec, origin Origin) (changed bool, err error) {
	changed = previous == nil || len(previous.Parts) != len(s.Parts)
	for i := range s.Parts {
		part := &s.Parts[i]
		part.Fingerprint, part.Since = "", Origin{}
		text, err := json.Marshal(Spec{Cluster: s.Cluster, Settings: s.Settings, Parts: s.Parts[i : i+1]})
		if err != nil {
			return false, err
		}
		part.Fingerprint, part.Since = Sum(text)[:32], origin
		if old := previous.Part(part.Step()); old != nil && old.Fingerprint == part.Fingerprint {
			part.Since = old.Since
		} else {
			changed = true
		}
	}
	return changed, nil
}

// Sum is the name under which a content is stored.
func Sum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Question is a GraphQL query that a step needs answered. The step runs again
// when a new bundle changes the answer.
type Question struct {
	Target      Target `json:"target"`
	Step        string `json:"step"`
	Fingerprint string `json:"fingerprint"`
	Query       Query  `json:"query"`
}

// Query is a GraphQL request.
type Query struct {
	Text string `json:"text"`
	// Variables is a JSON object, or empty.
	Variables string `json:"variables,omitempty"`
}
