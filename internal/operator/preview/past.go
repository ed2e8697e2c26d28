package preview

import (
	"context"
	"slices"
	"strings"

	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
)

// past is what the base wanted of an object. Nothing on a live object says
// which of its values came from secrets.
type past struct {
	versions []*manifest.Object
	// uncertain says that the object may be one that the base fails to render.
	uncertain bool
}

func (p past) sensitive() bool {
	return p.uncertain || slices.ContainsFunc(p.versions, func(o *manifest.Object) bool { return o.Sensitive })
}

// recall looks in every step of the target, as objects move between them, and in
// other targets that list the object, as it may be cluster-scoped.
func (v *visit) recall(ctx context.Context, kind, name string) (found past) {
	if v.base == nil {
		found.uncertain = v.baseFailure != nil
		return found
	}
	search := func(old *spec.Spec, part *spec.Part) {
		if v.baseRuns[old.Target] == nil {
			v.baseRuns[old.Target] = v.baseEnv.NewRun(old)
		}
		set, err := v.baseRuns[old.Target].Render(ctx, part)
		if set == nil {
			found.uncertain = found.uncertain || err != nil
			return
		}
		found.uncertain = found.uncertain || set.MayLack(kind)
		for _, object := range set.Objects {
			if object.Kind() == kind && object.Name() == name {
				found.versions = append(found.versions, object)
			}
		}
	}
	for _, old := range v.baseClusters[v.target.Cluster] {
		for i := range old.Parts {
			if part := &old.Parts[i]; old.Target == v.target || lists(part, kind+"/"+name, strings.EqualFold) {
				search(old, part)
			}
		}
	}
	found.uncertain = len(found.versions) == 0 && (found.uncertain || slices.ContainsFunc(v.base.Problems, v.comesFrom))
	return found
}

// comesFrom reports whether a broken file has a share in the target.
func (v *visit) comesFrom(problem spec.Problem) bool {
	return v.spec.Cluster != nil && v.spec.Cluster.File == problem.File ||
		slices.ContainsFunc(v.spec.Parts, func(part spec.Part) bool { return slices.Contains(part.Files(), problem.File) })
}
