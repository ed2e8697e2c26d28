package compile

import (
	"bytes"
	"maps"
	"slices"

	"qfleet/internal/bundle/lastgood"
	"qfleet/internal/core/spec"
)

// While it is not known what a datafile wants, pruning is off for the steps that it contributes
// to. It is also off for any changed step that the file might contribute to. For example, a
// broken role file stops the pruning of RoleBindings in the namespaces that it names.

// A part names only so many of the files that reach it, as one is enough to stop its pruning.
// It names more unproven ones, as a fault that no part names is taken for old.
const (
	mostDoubts   = 10
	mostUnproven = 1000
)

// reach is the targets that a file might contribute to.
type reach struct {
	anywhere bool
	// across is all cross-cluster targets.
	across bool
	// namespaces are names, on any cluster.
	namespaces []string
	targets    []spec.Target
}

// doubts has the files whose wants are not known.
type doubts struct {
	// broken has those whose last good fragments stand in.
	broken map[string]bool
	// standIns has the invalid files whose last good versions are read.
	standIns map[string]bool
	// mayDisable has those that may have been meant to disable an integration.
	mayDisable map[string]bool
	// byNewPath has one of those for each path that they name, and their stand-ins do not.
	byNewPath map[string]string
	// unproven has those that only keep the doubts that they have caused. See lastgood.Unrecorded.
	unproven map[string]bool
	byRoot   map[*Root]*reachIndex
}

// reachIndex has the paths of files, by what they reach.
type reachIndex struct {
	anywhere, across []string
	byNamespace      map[string][]string
	byTarget         map[spec.Target][]string
}

// gatherDoubts follows the reading of the files.
func (p *pass) gatherDoubts(integrations []Integration, previous map[spec.Target]*spec.Spec) *doubts {
	d := &doubts{
		broken: map[string]bool{}, standIns: map[string]bool{}, unproven: map[string]bool{},
		mayDisable: map[string]bool{}, byNewPath: map[string]string{}, byRoot: map[*Root]*reachIndex{},
	}
	p.memberTargets = p.targetsOfMembers(integrations, previous)
	for _, invalid := range p.files.Invalid {
		if invalid.StandsIn {
			d.standIns[invalid.Path] = true
		}
		if slices.Contains(invalid.Keys, "disable") {
			d.mayDisable[invalid.Path] = true
		}
		for _, path := range invalid.NewPaths {
			d.byNewPath[path] = invalid.Path
		}
	}
	suspects := map[string]bool{}
	for _, s := range p.files.Suspects() {
		if s.Unproven && !p.upgrading {
			d.unproven[s.Path] = true
			continue
		}
		suspects[s.Path] = true
		most := mostDoubts
		if s.Unproven {
			most = mostUnproven
		}
		for root, r := range p.reachOfSuspect(s) {
			d.add(s.Path, root, r, most)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(p.broken)) {
		d.broken[path] = true
		file := p.broken[path]
		if suspects[path] {
			continue
		}
		if file.reach == nil {
			file.reach = new(file.root.reach(p.ctx, p.client, path))
		}
		d.add(path, file.root, *file.reach, mostDoubts)
	}
	return d
}

func (d *doubts) add(path string, root *Root, r reach, most int) {
	index := d.byRoot[root]
	if index == nil {
		index = &reachIndex{byNamespace: map[string][]string{}, byTarget: map[spec.Target][]string{}}
		d.byRoot[root] = index
	}
	with := func(paths []string) []string {
		if len(paths) >= most {
			return paths
		}
		return append(paths, path)
	}
	if r.anywhere {
		index.anywhere = with(index.anywhere)
	}
	if r.across {
		index.across = with(index.across)
	}
	for _, name := range r.namespaces {
		index.byNamespace[name] = with(index.byNamespace[name])
	}
	for _, target := range r.targets {
		index.byTarget[target] = with(index.byTarget[target])
	}
}

// movedTo returns the invalid files that name a path which the part has just lost: one half
// of a move must not land without the other.
func (d *doubts) movedTo(part, old *spec.Part) (files []string) {
	if len(d.byNewPath) == 0 || slices.EqualFunc(old.Pieces, part.Pieces, sameFragment) {
		return nil
	}
	lost := map[string]bool{}
	for _, fragment := range old.Pieces {
		for _, path := range lastgood.PathsIn(fragment.Data) {
			lost[path] = true
		}
	}
	for _, fragment := range part.Pieces {
		for _, path := range lastgood.PathsIn(fragment.Data) {
			delete(lost, path)
		}
	}
	for path := range lost {
		if file, named := d.byNewPath[path]; named {
			files = append(files, file)
		}
	}
	return files
}

func (index *reachIndex) reaching(target spec.Target) []string {
	paths := slices.Concat(index.anywhere, index.byTarget[target], index.byNamespace[target.Namespace()])
	if target.Cluster == "" {
		paths = append(paths, index.across...)
	}
	return paths
}

// of lists the files that turn a part's pruning off. Its own broken and invalid files do:
// their last good wants may ask for a deletion that has since been taken back. Others do not
// while the part is as a sound bundle left it. Old is the part in the last bundle, and may be nil.
func (d *doubts) of(s *spec.Spec, part, old *spec.Part, integration Integration) []string {
	if len(d.broken)+len(d.standIns)+len(d.unproven)+len(d.byRoot) == 0 {
		return nil
	}
	var paths []string
	// Access is many people's, and one's slip must not keep another from being off-boarded.
	isAccess := integration.readsRoot(Roles)
	for _, path := range part.Files() {
		if d.broken[path] || d.standIns[path] && !isAccess {
			paths = append(paths, path)
		}
	}
	if old != nil {
		for _, path := range old.Doubts {
			if d.unproven[path] || d.standIns[path] && !isAccess {
				paths = append(paths, path)
			}
		}
	}
	if s.Cluster != nil && d.mayDisable[s.Cluster.File] {
		paths = append(paths, s.Cluster.File)
	}
	if old != nil && !isAccess {
		paths = append(paths, d.movedTo(part, old)...)
	}
	wasSound := len(paths) == 0 && old != nil && len(old.Doubts) == 0
	asLeftBySoundBundle := wasSound && slices.EqualFunc(old.Pieces, part.Pieces, sameFragment)
	for root, index := range d.byRoot {
		if !asLeftBySoundBundle && integration.readsRoot(root) {
			paths = append(paths, index.reaching(s.Target)...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (i Integration) readsRoot(root *Root) bool {
	return slices.ContainsFunc(i.Readers, func(r Reader) bool { return slices.Contains(r.roots, root) })
}

func sameFragment(a, b spec.Piece) bool { return a.File == b.File && bytes.Equal(a.Data, b.Data) }

// doubtedFiles returns all that turn some part's pruning off.
func doubtedFiles(specs map[spec.Target]*spec.Spec) map[string]bool {
	doubted := map[string]bool{}
	for _, s := range specs {
		for i := range s.Parts {
			for _, path := range s.Parts[i].Doubts {
				doubted[path] = true
			}
		}
	}
	return doubted
}

// frozenSpec is a spec whose cluster's file is broken: as it was, and with pruning off.
func frozenSpec(old *spec.Spec) *spec.Spec {
	if old == nil || old.Cluster == nil {
		return old
	}
	s := old.Clone()
	for i := range s.Parts {
		s.Parts[i].Doubts = []string{old.Cluster.File}
	}
	return s
}
