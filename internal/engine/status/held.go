package status

import (
	"cmp"
	"slices"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Held sums up the deletions that wait for one commit's approval.
type Held struct {
	Commit    string `json:"commit"`
	Deletions int    `json:"deletions"`
	// Critical counts those among them of things that keep data or provide capacity.
	Critical int `json:"critical"`
	Steps    int `json:"steps"`

	bundle uint64
}

func (h *Held) add(hold *messages.Hold) {
	h.Steps++
	h.Deletions += hold.Count
	if hold.Critical {
		h.Critical += hold.Count
	}
}

// AddHold keeps the list in order of bundle. The hold may be nil.
func AddHold(list []Held, hold *messages.Hold) []Held {
	if hold == nil {
		return list
	}
	i := slices.IndexFunc(list, func(h Held) bool { return h.Commit == hold.Commit })
	if i < 0 {
		i, _ = slices.BinarySearchFunc(list, hold.Bundle, func(h Held, bundle uint64) int { return cmp.Compare(h.bundle, bundle) })
		list = slices.Insert(list, i, Held{Commit: hold.Commit, bundle: hold.Bundle})
	}
	list[i].add(hold)
	return list
}

// HeldFor returns what waits for a commit's approval, and the bundles that an approval covers.
func (v View) HeldFor(commit string) (Held, []uint64) {
	held := Held{Commit: commit}
	if commit == "" {
		return held, nil // Resolve found none, and a bundle may have no commit.
	}
	var bundles []uint64
	for _, b := range v.History() {
		if b.Commit == commit {
			bundles = append(bundles, b.Number)
		}
	}
	for e := range v.Selected(spec.Selector{}) {
		if hold := e.State.Hold; hold != nil && hold.Commit == commit {
			held.add(hold)
			bundles = append(bundles, hold.Bundle)
		}
	}
	slices.Sort(bundles)
	return held, slices.Compact(bundles)
}
