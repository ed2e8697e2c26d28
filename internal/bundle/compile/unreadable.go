package compile

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"qfleet/internal/base/panics"
	"qfleet/internal/bundle/executor"
	"qfleet/internal/core/spec"
)

// While a datafile cannot be read, pruning is off for the steps that it contributes to.
// It is also off for any changed step that the file might contribute to. For example, a
// broken role file stops the pruning of RoleBindings in the namespaces that it names.

type brokenFile struct {
	root *Root
	err  error
}

// markBroken keeps a file's first error.
func (p *pass) markBroken(root *Root, path string, err error) {
	if !p.isBroken(path) {
		p.broken[path] = brokenFile{root: root, err: err}
	}
}

func (p *pass) isBroken(path string) bool {
	_, broken := p.broken[path]
	return broken
}

func (p *pass) canReadCluster(name string) bool {
	c, known := p.clusters[name]
	return known && !p.isBroken(c.File)
}

// unreadableFile is a broken file, and the targets that it might contribute to.
type unreadableFile struct {
	path    string
	root    *Root
	reaches func(spec.Target) bool
}

// reportBroken adds the broken files to the result, and returns them in order of path.
func (p *pass) reportBroken(result *Result) []unreadableFile {
	var unreadable []unreadableFile
	for _, path := range slices.Sorted(maps.Keys(p.broken)) {
		file := p.broken[path]
		message := file.err.Error()
		if p.snapshot.Checkout && errors.Is(file.err, executor.ErrUnknownKind) {
			message += " (if your site's schema has it, pass that with --schema)"
		}
		result.Problems = append(result.Problems, spec.Problem{File: path, Error: message})
		if panics.Is(file.err) {
			result.Panics = append(result.Panics, file.err)
		}
		reaches := file.root.reach(p.ctx, p.client, path)
		unreadable = append(unreadable, unreadableFile{path: path, root: file.root, reaches: reaches})
	}
	return unreadable
}

// unreadableFilesOf lists the broken files that turn a part's pruning off. If the part is
// as a sound bundle left it, only its own files count: their last good fragments may ask
// for a deletion that has since been taken back.
func unreadableFilesOf(target spec.Target, part, old *spec.Part, integration Integration, unreadable []unreadableFile) []string {
	if len(unreadable) == 0 {
		return nil
	}
	own := part.Files()
	asLeftBySoundBundle := old != nil && len(old.Doubts) == 0 && slices.EqualFunc(old.Pieces, part.Pieces, sameFragment)
	var paths []string
	for _, file := range unreadable {
		mightContribute := !asLeftBySoundBundle && integration.readsRoot(file.root) && file.reaches(target)
		if mightContribute || slices.Contains(own, file.path) {
			paths = append(paths, file.path)
		}
	}
	return paths
}

func (i Integration) readsRoot(root *Root) bool {
	return slices.ContainsFunc(i.Readers, func(r Reader) bool { return slices.Contains(r.roots, root) })
}

func sameFragment(a, b spec.Piece) bool { return a.File == b.File && bytes.Equal(a.Data, b.Data) }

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
