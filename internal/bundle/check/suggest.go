package check

import (
	"path"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/bundle"
)

const (
	// searchBudget is how many paths one Check may compare: about a quarter of a second's worth.
	searchBudget = 3_000_000
	longestPath  = 4096
)

// suggestion is the file that a missing one is most likely a slip for. The zero value is none.
type suggestion struct {
	path     string
	distance int
}

// The distances. One or two edits lie between the first and the second.
const (
	samePath       = 0
	otherExtension = 1
	mostEdits      = 2
	otherDirectory = otherExtension + mostEdits + 1
)

// search finds suggestions until its budget is spent.
type search struct {
	bundle *bundle.Bundle
	added  []fileID
	budget int
}

func (s *search) afford(id fileID, paths int) bool {
	if len(id.path) > longestPath || s.budget <= 0 {
		return false
	}
	s.budget -= paths
	return true
}

func (s *search) all(id fileID) (best suggestion) {
	files := id.siblings(s.bundle).All()
	if !s.afford(id, len(files)) {
		return best
	}
	missing := missingPathOf(id)
	for _, f := range files {
		best = missing.better(best, f.Path)
	}
	return best
}

// again brings the last bundle's suggestion up to date.
func (s *search) again(id fileID, best suggestion) suggestion {
	if best.path != "" && id.siblings(s.bundle).Get(best.path) == nil {
		return s.all(id)
	}
	if len(s.added) == 0 || !s.afford(id, len(s.added)) {
		return best
	}
	missing := missingPathOf(id)
	for _, added := range s.added {
		if added.dir == id.dir {
			best = missing.better(best, added.path)
		}
	}
	return best
}

// missingPath is a path as it was most likely meant.
type missingPath struct{ whole, stem, base string }

func missingPathOf(id fileID) missingPath {
	whole, _, _ := strings.Cut(strings.TrimSpace(id.path), "#")
	whole = path.Clean("/" + strings.ReplaceAll(whole, `\`, "/"))
	if below, ok := strings.CutPrefix(whole, "/"+id.dir+"/"); ok {
		whole = "/" + below
	}
	return missingPath{whole: whole, stem: withoutExtensions(whole), base: "/" + path.Base(whole)}
}

func (m missingPath) better(best suggestion, candidate string) suggestion {
	distance, isNear := m.distanceTo(candidate)
	switch {
	case !isNear:
		return best
	case best.path == "", distance < best.distance, distance == best.distance && candidate < best.path:
		return suggestion{candidate, distance}
	}
	return best
}

func (m missingPath) distanceTo(candidate string) (distance int, isNear bool) {
	if len(candidate) == len(m.whole) && strings.EqualFold(candidate, m.whole) {
		return samePath, true
	}
	if strings.HasPrefix(candidate, m.stem) && withoutExtensions(candidate) == m.stem {
		return otherExtension, true
	}
	if edits, ok := words.Edits(m.whole, candidate, mostEdits); ok {
		return otherExtension + edits, true
	}
	if strings.HasSuffix(candidate, m.base) {
		return otherDirectory + differingBytes(m.whole, candidate), true
	}
	return 0, false
}

// differingBytes is what is left of both without their common start and end.
func differingBytes(a, b string) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) + len(b)
}
