package spec

import (
	"encoding/json"
	"reflect"
	"slices"
)

const earlierKept = 8

// Seal fingerprints the parts. Those that previous has too keep their Since,
// the others get origin. It reports whether the spec differs from previous,
// which may be nil.
func (s *Spec) Seal(previous *Spec, origin Origin) (changed bool, err error) {
	changed = previous == nil || len(previous.Parts) != len(s.Parts)
	for i := range s.Parts {
		part := &s.Parts[i]
		old := previous.Part(part.Step())
		// Comparing is far cheaper than hashing.
		if old != nil && old.Fingerprint != "" && reflect.DeepEqual(s.covered(part), previous.covered(old)) {
			part.Fingerprint = old.Fingerprint
		} else {
			text, err := json.Marshal(s.covered(part))
			if err != nil {
				return false, err
			}
			part.Fingerprint = Sum(text)[:32]
		}
		part.Since = origin
		switch {
		case old == nil:
			changed = true
		case old.Fingerprint == part.Fingerprint:
			part.Since = old.Since
			part.Earlier = old.Earlier
			changed = changed || !slices.Equal(old.Doubts, part.Doubts)
		default:
			kept := old.Earlier[max(0, len(old.Earlier)-earlierKept+1):]
			part.Earlier = append(slices.Clone(kept), old.Since.Number)
			changed = true
		}
	}
	return changed, nil
}

// covered is what a part's fingerprint is of.
func (s *Spec) covered(part *Part) Spec {
	bare := *part
	bare.Fingerprint = ""
	bare.Since = Origin{}
	bare.Earlier = nil
	bare.Doubts = nil
	return Spec{Cluster: s.Cluster, Settings: s.Settings, Parts: []Part{bare}}
}

// ChangedBy returns the last of the bundles first to last that changed the part,
// or 0. If that is too long ago to know, it takes it that one did.
func (p *Part) ChangedBy(first, last uint64) uint64 {
	for _, number := range slices.Backward(append(slices.Clone(p.Earlier), p.Since.Number)) {
		if number < first {
			return 0
		}
		if number <= last {
			return number
		}
	}
	if len(p.Earlier) == earlierKept {
		return last
	}
	return 0
}

// OldestAfter returns the first bundle after the given one that changed the part, as far as that is known.
func (p *Part) OldestAfter(number uint64) uint64 {
	if i := slices.IndexFunc(p.Earlier, func(n uint64) bool { return n > number }); i >= 0 {
		return p.Earlier[i]
	}
	return p.Since.Number
}
