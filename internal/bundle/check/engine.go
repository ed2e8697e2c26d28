package check

import (
	"maps"
	"slices"

	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
)

// Engine runs rules over one source's bundles in turn. It examines a file again only when that
// has changed, or an answer that it got from Others. It is not safe for concurrent use.
type Engine struct {
	rules Rules
	last  *bundle.Bundle

	// files has every datafile, and the resources that have faults.
	files   map[fileID]*examined
	askers  index[question]
	holders index[uniqueName]
	targets map[fileID]*target
	// reports has the finished diagnostics of each file that has any, by its name.
	reports map[string][]diagnostic.Diagnostic
}

// fileID is a path below bundle.DataDir or bundle.ResourcesDir.
type fileID struct{ dir, path string }

func datafileID(path string) fileID { return fileID{bundle.DataDir, path} }
func resourceID(path string) fileID { return fileID{bundle.ResourcesDir, path} }

// name is from the top of the checkout.
func (id fileID) name() string { return id.dir + id.path }

func (id fileID) siblings(b *bundle.Bundle) *bundle.Files {
	if id.dir == bundle.ResourcesDir {
		return &b.Resources
	}
	return &b.Datafiles
}

// NewEngine returns an engine that has seen no bundle.
func NewEngine(rules Rules) *Engine {
	return &Engine{
		rules: rules, last: &bundle.Bundle{},
		files: map[fileID]*examined{}, askers: index[question]{}, holders: index[uniqueName]{},
		targets: map[fileID]*target{}, reports: map[string][]diagnostic.Diagnostic{},
	}
}

// pass is the work of one Check.
type pass struct {
	*Engine
	bundle *bundle.Bundle
	added  []fileID
	// unreported has the files whose diagnostics must be finished again.
	unreported map[*examined]bool
	// renamed has the names that a file has taken or given up.
	renamed map[uniqueName]bool
}

// Check returns the faults of a bundle, with those found in reading it, in order of file and line.
func (e *Engine) Check(b *bundle.Bundle) []diagnostic.Diagnostic {
	p := &pass{Engine: e, bundle: b, unreported: map[*examined]bool{}, renamed: map[uniqueName]bool{}}
	stale := p.staleFiles()
	for _, id := range stale {
		p.forget(id)
	}
	for _, f := range p.examineAll(stale) {
		p.remember(f)
	}
	p.reviewTargets()
	p.report()
	e.last = b
	return p.all()
}

// staleFiles returns the files that are new, changed or gone, and those that asked about them.
func (p *pass) staleFiles() []fileID {
	stale := map[fileID]bool{}
	for _, dir := range []fileID{{dir: bundle.DataDir}, {dir: bundle.ResourcesDir}} {
		for before, after := range bundle.Different(dir.siblings(p.last), dir.siblings(p.bundle)) {
			id := fileID{dir.dir, pathOfEither(before, after)}
			stale[id] = true
			if before == nil {
				p.added = append(p.added, id)
			}
			if len(p.askers) == 0 {
				continue
			}
			for _, q := range changedAnswers(id, before, after) {
				for asker := range p.askers[q] {
					stale[asker.fileID] = true
				}
			}
		}
	}
	return slices.Collect(maps.Keys(stale))
}

func pathOfEither(before, after *bundle.File) string {
	if before != nil {
		return before.Path
	}
	return after.Path
}

func (p *pass) remember(f *examined) {
	if f == nil {
		return
	}
	p.files[f.fileID] = f
	for _, q := range f.questions {
		p.askers.add(q, f)
	}
	for _, n := range f.names {
		p.holders.add(n.uniqueName, f)
		p.renamed[n.uniqueName] = true
	}
	for _, d := range f.faults {
		p.noteReferrer(f, d)
	}
	if len(f.faults) > 0 {
		p.unreported[f] = true
	}
}

func (p *pass) forget(id fileID) {
	f := p.files[id]
	if f == nil {
		return
	}
	delete(p.files, id)
	delete(p.reports, id.name())
	for _, q := range f.questions {
		p.askers.remove(q, f)
	}
	for _, n := range f.names {
		p.holders.remove(n.uniqueName, f)
		p.renamed[n.uniqueName] = true
	}
	for _, d := range f.faults {
		p.forgetReferrer(f, d)
	}
}

func (p *pass) all() []diagnostic.Diagnostic {
	count := len(p.bundle.Diagnostics)
	for _, report := range p.reports {
		count += len(report)
	}
	all := slices.Grow([]diagnostic.Diagnostic(nil), count)
	for _, name := range slices.Sorted(maps.Keys(p.reports)) {
		all = append(all, p.reports[name]...)
	}
	if len(p.bundle.Diagnostics) > 0 {
		all = append(all, p.bundle.Diagnostics...)
		diagnostic.Sort(all)
	}
	return all
}

// index has sets of files.
type index[K comparable] map[K]map[*examined]struct{}

func (x index[K]) add(key K, f *examined) {
	if x[key] == nil {
		x[key] = map[*examined]struct{}{}
	}
	x[key][f] = struct{}{}
}

func (x index[K]) remove(key K, f *examined) {
	delete(x[key], f)
	if len(x[key]) == 0 {
		delete(x, key)
	}
}
