package preview

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

const crdKind = "CustomResourceDefinition"

// surroundings is what the change does to one cluster that other objects rest on.
type surroundings struct {
	created map[identity]bool
	// changed holds the CRDs that are created or whose spec changes.
	changed []manifest.Live
	// elsewhere returns the CRDs of the steps that are not visited.
	elsewhere func() []manifest.Live
	// named returns, as Kind/name, what the cluster's steps list that may be cluster-scoped.
	named func() map[string]bool
}

type identity struct{ namespace, kind, name string }

func identify(target spec.Target, kind, name string) identity {
	if kind == "ClusterRole" {
		return identity{"", kind, name}
	}
	return identity{target.Namespace(), kind, name}
}

func (p *planner) surroundings(ctx context.Context, cluster string, visits []*visit) *surroundings {
	s := &surroundings{created: map[identity]bool{}}
	visited := map[spec.Target]map[string]bool{}
	for _, v := range visits {
		visited[v.target] = v.steps
		for _, t := range v.trials {
			if t.action.Verb == plan.Create {
				s.created[identify(v.target, t.action.Kind, t.action.Name)] = true
			}
		}
	}
	s.elsewhere = sync.OnceValue(func() (crds []manifest.Live) {
		for _, target := range p.bundle.Targets(func(t spec.Target) bool { return t.Cluster == cluster }) {
			wanted := p.bundle.Specs[target]
			for i := range wanted.Parts {
				if part := &wanted.Parts[i]; !visited[target][part.Step()] && lists(part, crdKind+"/", strings.HasPrefix) {
					crds = append(crds, p.definitionsIn(ctx, wanted, part)...)
				}
			}
		}
		return crds
	})
	s.named = sync.OnceValue(func() map[string]bool { return p.bundle.namedOn(cluster) })
	return s
}

func (b *Bundle) namedOn(cluster string) map[string]bool {
	named := map[string]bool{}
	for _, target := range b.Targets(func(t spec.Target) bool { return t.Cluster == cluster }) {
		for _, part := range b.Specs[target].Parts {
			for _, piece := range part.Pieces {
				for _, id := range cmp.Or(piece.Scope, &spec.Scope{}).Named {
					named[id] = true
				}
			}
		}
	}
	return named
}

// lists reports whether match holds for id and any Kind/name of the part that may be cluster-scoped.
func lists(part *spec.Part, id string, match func(named, id string) bool) bool {
	return slices.ContainsFunc(part.Pieces, func(fragment spec.Piece) bool {
		return fragment.Scope != nil && slices.ContainsFunc(fragment.Scope.Named, func(named string) bool { return match(named, id) })
	})
}

func (p *planner) definitionsIn(ctx context.Context, s *spec.Spec, part *spec.Part) (crds []manifest.Live) {
	set, _ := p.offline.NewRun(s).Render(ctx, part) // What cannot be rendered defines nothing.
	if set == nil {
		return nil
	}
	for _, object := range set.Objects {
		if body, err := object.Stamped(set.Stamp, time.Time{}); err == nil && object.Kind() == crdKind {
			crds = append(crds, body)
		}
	}
	return crds
}

// learnDefinitions is called once the CRDs have been tried.
func (s *surroundings) learnDefinitions(visits []*visit) {
	for _, v := range visits {
		for _, t := range v.trials {
			if after := t.preview.After; t.action.Kind == crdKind && t.err == nil && after != nil && !reflect.DeepEqual(t.preview.Before["spec"], after["spec"]) {
				s.changed = append(s.changed, after)
			}
		}
	}
}

func (s *surroundings) outlook(target spec.Target) plan.Outlook {
	return plan.Outlook{
		Creates: func(kind, name string) bool { return s.created[identify(target, kind, name)] },
		Definition: func(group, kind string, served bool) manifest.Live {
			crd := definition(s.changed, group, kind)
			if crd == nil && !served {
				return definition(s.elsewhere(), group, kind)
			}
			return crd
		},
	}
}

func definition(crds []manifest.Live, group, kind string) manifest.Live {
	for _, crd := range crds {
		if crd.String("spec", "group") == group && crd.String("spec", "names", "kind") == kind {
			return crd
		}
	}
	return nil
}
