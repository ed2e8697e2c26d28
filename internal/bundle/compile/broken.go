package compile

import (
	"errors"
	"slices"
	"strings"

	"qfleet/internal/bundle/source"
)

// brokenFile is a datafile that cannot be compiled. Its last good fragments stand in.
type brokenFile struct {
	// root is nil for a suspect, which is broken before any query has read it.
	root *Root
	err  error
	// combined says that a MultiReader found it, which says so again in each pass.
	combined bool
	// reach is nil until it is needed.
	reach *reach
}

var errSuspect = errors.New("the file is invalid")

// markBroken keeps a file's first error.
func (p *pass) markBroken(path string, file brokenFile) {
	if !p.isBroken(path) {
		p.broken[path] = &file
	}
}

func (p *pass) isBroken(path string) bool { return p.broken[path] != nil }

// isSkipped reports whether further queries can be spared a file. If it is mended, all read it again.
func (p *pass) isSkipped(path string) bool { return p.isBroken(path) && !p.broken[path].combined }

func (p *pass) canReadCluster(name string) bool {
	c, known := p.clusters[name]
	return known && !p.isBroken(c.File)
}

// markSuspects has the invalid files that lack a stand-in want nothing new. A cluster's goes
// on if no query needs its faulty fields, as all of its namespaces would have to wait.
func (p *pass) markSuspects() {
	for _, s := range p.files.Suspects() {
		isReadableCluster := !s.LeftOut && !s.RepeatsName && p.schemaOf(s) == Clusters.schema
		if !s.Unproven && !isReadableCluster {
			p.markBroken(s.Path, brokenFile{err: errSuspect})
		}
	}
}

// carryBroken sorts the last pass's broken files. Those that the changes may have mended
// become stale for all queries of their root, and the others are returned.
func carryBroken(last map[string]*brokenFile, stales map[*readSet]stale, changes []source.Change) map[string]*brokenFile {
	byRoot := map[*Root][]stale{}
	for r, s := range stales {
		byRoot[r.root] = append(byRoot[r.root], s)
	}
	carried := map[string]*brokenFile{}
	for path, file := range last {
		if file.root == nil {
			continue
		}
		isStale := func(s stale) bool { return s.whole || s.paths[path] }
		switch {
		case slices.ContainsFunc(byRoot[file.root], isStale), namesAny(file.err, changes):
			for _, s := range byRoot[file.root] {
				if !s.whole {
					s.add(path)
				}
			}
		case !file.combined:
			carried[path] = file
		}
	}
	return carried
}

// namesAny reports whether the error may be about a changed file, such as one that a $ref lacked.
func namesAny(err error, changes []source.Change) bool {
	const mostSearched = 100
	if len(changes) > mostSearched {
		return true
	}
	text := err.Error()
	return slices.ContainsFunc(changes, func(c source.Change) bool { return strings.Contains(text, c.Path) })
}
