package compile

import (
	"cmp"
	"regexp"
	"slices"

	"qfleet/internal/base/words"
	"qfleet/internal/bundle"
	"qfleet/internal/bundle/lastgood"
	"qfleet/internal/core/spec"
)

// A suspect may not even parse, so what it might want is guessed from its text.
var (
	schemaInText = regexp.MustCompile(`\$schema["']?\s*:\s*["']?([^\s"',}]+-\d+\.ya?ml)`)
	nameInText   = regexp.MustCompile(`\bname["']?\s*:\s*["']?([\w.-]+)`)
	refInText    = regexp.MustCompile(`/[^"'\n{}\[\],]*?\.(?:ya?ml|json)\b`)
)

// reachOfSuspect says, for each root whose queries might have read the file, what it might reach.
func (p *pass) reachOfSuspect(s lastgood.Suspect) map[*Root]reach {
	schema := p.schemaOf(s)
	reaches := map[*Root]reach{}
	for _, r := range p.reads {
		_, done := reaches[r.root]
		mightRead := schema == "" || r.root.schema == schema || r.referrers[schema]
		// Any file may read an unproven one of these kinds, and would not fail on its fault.
		isShared := s.Unproven && schema != Namespaces.schema && schema != Roles.schema && !r.referrers[schema]
		switch {
		case isShared && r.met[schema]:
			reaches[r.root] = reach{anywhere: true}
		case mightRead && !done:
			reaches[r.root] = p.reachThrough(r.root, s, schema)
		}
	}
	return reaches
}

func (p *pass) reachThrough(root *Root, s lastgood.Suspect, schema string) reach {
	switch {
	case root == Clusters:
		return reach{}
	case root != Namespaces && root != Roles:
		return reach{across: true}
	case schema == "":
		return reach{anywhere: true}
	case root == Namespaces:
		return p.reachOfNamespace(s)
	case p.memberTargets[s.Path] != nil:
		return reach{targets: p.memberTargets[s.Path]}
	case s.BadRefs:
		return reach{anywhere: true}
	}
	return p.reachOfMentions(s)
}

// schemaOf returns the $schema that a suspect has or, if that is near one that is read,
// that one. It is "" if there is none to go by.
func (p *pass) schemaOf(s lastgood.Suspect) string {
	if ref, found := p.dangling[s.Path]; found {
		return ref.schema
	}
	if f := p.snapshot.Bundle().Datafiles.Get(s.Path); f != nil {
		return f.Schema
	}
	match := schemaInText.FindSubmatch(s.Text)
	if match == nil {
		return ""
	}
	written := string(match[1])
	if p.snapshot.Bundle().Schema.DatafileType(written) != nil {
		return written
	}
	nearest := words.Nearest(written, []string{Namespaces.schema, Roles.schema, Clusters.schema, userSchema, botSchema})
	return cmp.Or(nearest, written)
}

func (p *pass) reachOfNamespace(s lastgood.Suspect) reach {
	if !s.LeftOut {
		return Namespaces.reach(p.ctx, p.client, s.Path)
	}
	r := reach{across: true}
	for _, match := range nameInText.FindAllSubmatch(s.Text, -1) {
		r.namespaces = append(r.namespaces, string(match[1]))
	}
	r.anywhere = len(r.namespaces) == 0
	return r
}

// reachOfMentions is for a role or a member: the targets of the files that it names.
func (p *pass) reachOfMentions(s lastgood.Suspect) reach {
	datafiles := &p.snapshot.Bundle().Datafiles
	text := s.Text
	if f := datafiles.Get(s.Path); f != nil {
		text = f.Raw
	}
	var r reach
	for _, path := range refInText.FindAll(schemaInText.ReplaceAll(text, nil), -1) {
		mentioned := p.reachOfMentioned(datafiles.Get(string(path)))
		r.anywhere = r.anywhere || mentioned.anywhere
		r.targets = append(r.targets, mentioned.targets...)
		r.namespaces = append(r.namespaces, mentioned.namespaces...)
	}
	mayBeCutOff := s.LeftOut && len(r.targets)+len(r.namespaces) == 0
	r.anywhere = r.anywhere || mayBeCutOff
	slices.SortFunc(r.targets, spec.Target.Compare)
	r.targets = slices.Compact(r.targets)
	return r
}

// reachOfMentioned takes nil for a file that there is not.
func (p *pass) reachOfMentioned(f *bundle.File) reach {
	if r, known := p.mentioned[f]; known {
		return r
	}
	var r reach
	switch {
	case f == nil:
		r.anywhere = true
	case f.Schema == Roles.schema:
		r = Roles.reach(p.ctx, p.client, f.Path)
	case f.Schema == Namespaces.schema:
		r = Namespaces.reach(p.ctx, p.client, f.Path)
	case f.Schema == Clusters.schema:
		name := f.Value().Get("name")
		r.anywhere = !name.Is(bundle.String)
		if !r.anywhere {
			r.targets = []spec.Target{spec.ClusterTarget(name.Text)}
		}
	}
	p.mentioned[f] = r
	return r
}
