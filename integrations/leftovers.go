package integrations

import (
	"context"
	"strings"

	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// leftovers reports the objects that bear the stamp of an integration of which
// nothing is wanted any more. Upstream leaves them, so we do. Nobody asked for
// this step, so it never fails: what it cannot read, it passes over.
func (s *Step) leftovers(ctx context.Context, stamp string) (p plan.Plan) {
	fragment := s.part.Pieces[0]
	view, err := s.Kube(ctx, fragment.Scope.Admin)
	if err != nil {
		return p
	}
	var left []string
	for _, text := range fragment.Scope.Types {
		kind, err := kube.ParseKind(text)
		if err != nil {
			continue
		}
		resource, err := view.Resolve(ctx, kind)
		if err != nil || !resource.Namespaced {
			continue
		}
		objects, _ := view.List(ctx, resource, s.Target.Name)
		for _, live := range objects {
			if live.Annotation(manifest.IntegrationKey) != stamp || len(live.Owners()) > 0 {
				continue
			}
			owner, _ := s.run.otherOwner(s.part)(ctx, "", resource.Group, resource.Kind, live.Name())
			if owner == "" {
				left = append(left, resource.Kind+"/"+live.Name())
			}
		}
	}
	// In doubt, the entry may be missing only by a slip.
	if len(left) > 0 && !s.InDoubt() {
		p.Notef("left behind, as %s has no entry for this integration any more; delete by hand: %s", fragment.File, strings.Join(left, ", "))
	}
	return p
}
