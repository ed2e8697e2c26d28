package check

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/core/diagnostic"
)

// target is a path to which some reference is at fault.
type target struct {
	referrers map[*examined]struct{}
	standing
	// searched is set once the bundle has been searched for a path that is near.
	searched bool
}

// standing is what the rest of the bundle has to say about a target.
type standing struct {
	// excuses is set if the target has the error, and its referrers none.
	excuses bool
	// why is the reason that it is left out of the bundle.
	why     string
	nearest suggestion
}

func targetOf(d diagnostic.Diagnostic) (id fileID, isReference bool) {
	switch d.Code {
	case diagnostic.DanglingRef, diagnostic.WrongRef:
		return datafileID(d.Subject), true
	case diagnostic.MissingResource:
		return resourceID(d.Subject), true
	}
	return fileID{}, false
}

func (p *pass) noteReferrer(f *examined, d diagnostic.Diagnostic) {
	id, isReference := targetOf(d)
	if !isReference {
		return
	}
	if p.targets[id] == nil {
		id.path = strings.Clone(id.path)
		p.targets[id] = &target{referrers: map[*examined]struct{}{}}
	}
	p.targets[id].referrers[f] = struct{}{}
}

// forgetReferrer keeps the target, as the file's next version most often has the same fault.
func (p *pass) forgetReferrer(f *examined, d diagnostic.Diagnostic) {
	if id, isReference := targetOf(d); isReference {
		delete(p.targets[id].referrers, f)
	}
}

// reviewTargets has the referrers of each target reported again whose standing has changed.
func (p *pass) reviewTargets() {
	if len(p.targets) == 0 {
		return
	}
	absent := leftOutOf(p.bundle.Diagnostics)
	search := search{bundle: p.bundle, added: p.added, budget: searchBudget}
	for _, id := range p.targetsInOrder() {
		t := p.targets[id]
		now := p.standingOf(id, absent, &search)
		if now == t.standing {
			continue
		}
		t.standing = now
		for f := range t.referrers {
			p.unreported[f] = true
		}
	}
}

// targetsInOrder drops those without referrers. It sorts the new ones, so that
// the search's budget ends at the same one in every run.
func (p *pass) targetsInOrder() []fileID {
	var known, fresh []fileID
	for id, t := range p.targets {
		switch {
		case len(t.referrers) == 0:
			delete(p.targets, id)
		case t.searched:
			known = append(known, id)
		default:
			fresh = append(fresh, id)
		}
	}
	slices.SortFunc(fresh, func(a, b fileID) int { return cmp.Or(cmp.Compare(a.dir, b.dir), cmp.Compare(a.path, b.path)) })
	return append(fresh, known...)
}

func (p *pass) standingOf(id fileID, absent leftOut, search *search) standing {
	t := p.targets[id]
	searched := t.searched
	t.searched = false
	if id.siblings(p.bundle).Get(id.path) != nil {
		return standing{excuses: p.files[id].hasUnknownSchema()}
	}
	if d := absent.about(id); d != nil {
		return standing{excuses: d.IsError(), why: d.File + " is " + d.Message}
	}
	t.searched = true
	if searched {
		return standing{nearest: search.again(id, t.nearest)}
	}
	return standing{nearest: search.all(id)}
}

func (t *target) explain(d diagnostic.Diagnostic) diagnostic.Diagnostic {
	switch {
	case t.why != "":
		d.Message += "; " + words.Printable(t.why)
	case t.nearest.path != "":
		d.Message += "; did you mean " + words.Quote(t.nearest.path) + "?"
		d.Meant = []string{t.nearest.path}
	}
	return d
}

// leftOut has the reasons that files and directories are not in the bundle.
type leftOut struct {
	byName map[string]*diagnostic.Diagnostic
	// skipped has those that are only skipped, by their name up to its first dot.
	skipped map[string]*diagnostic.Diagnostic
}

func leftOutOf(diagnostics []diagnostic.Diagnostic) leftOut {
	l := leftOut{map[string]*diagnostic.Diagnostic{}, map[string]*diagnostic.Diagnostic{}}
	for i := range diagnostics {
		d := &diagnostics[i]
		switch d.Code {
		case diagnostic.Skipped:
			l.skipped[withoutExtensions(d.File)] = d
			l.byName[d.File] = d
		case diagnostic.Unreadable, diagnostic.Empty:
			l.byName[d.File] = d
		}
	}
	return l
}

// about returns nil for a file that is simply not there.
func (l leftOut) about(id fileID) *diagnostic.Diagnostic {
	if len(l.byName) == 0 || !strings.HasPrefix(id.path, "/") || len(id.path) > longestPath {
		return nil
	}
	name := id.name()
	if d := l.byName[name]; d != nil {
		return d
	}
	for end := strings.LastIndexByte(name, '/'); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		if d := l.byName[name[:end]]; d != nil && !d.IsError() {
			return d
		}
	}
	return l.skipped[withoutExtensions(name)]
}

func withoutExtensions(name string) string {
	dir, base := path.Split(name)
	stem, _, _ := strings.Cut(base, ".")
	return name[:len(dir)+len(stem)]
}
