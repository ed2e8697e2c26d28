package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"qfleet/internal/base/diff"
	"qfleet/internal/base/words"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
	"qfleet/internal/plan"
)

// mostPaths is how many fields a note names.
const mostPaths = 12

// sayf words a note on the object.
func (w *writer) sayf(format string, args ...any) string {
	return fmt.Sprintf("%s: %s/%s: %s", w.want.Source, w.want.Kind(), w.want.Name(), fmt.Sprintf(format, args...))
}

// describeAnswer words what the server has not kept as declared, and its other warnings.
func (w *writer) describeAnswer(ctx context.Context, amiss merge.Differences, warnings []string) (faults, others []string) {
	var unknown []string
	for _, warning := range warnings {
		switch field, isUnknown := strings.CutPrefix(warning, "unknown field "); {
		case isUnknown && w.isSensitive(): // The differences show it, as far as it may be shown.
		case isUnknown:
			unknown = append(unknown, field)
		case w.isSensitive():
			others = append(others, w.sayf("the server warns%s", redactedWarning(warning)))
		default:
			others = append(others, w.sayf("the server warns: %s", warning))
		}
	}
	if len(unknown) > 0 {
		faults = append(faults, w.sayf("the server drops %s: %s", words.Count(len(unknown), "unknown field"), listed(unknown)))
	}
	dropped := amiss.Where(func(d merge.Difference) bool {
		key := d.Path[len(d.Path)-1].Key + `"`
		return d.Op == diff.Add && !slices.ContainsFunc(unknown, func(field string) bool { return strings.HasSuffix(field, key) })
	})
	if len(dropped) > 0 {
		faults = append(faults, w.sayf("the server drops %s, as unknown or at a webhook's wish", w.paths(ctx, dropped)))
	}
	altered := amiss.Where(func(d merge.Difference) bool { return d.Op == diff.Replace || d.Op == diff.Reorder })
	if len(altered) > 0 {
		faults = append(faults, w.sayf("the server does not keep %s as declared", w.paths(ctx, altered)))
	}
	return faults, others
}

// noteEdits says what others have done to the object: in a preview all, and else only what cannot be undone.
func (w *writer) noteEdits(ctx context.Context, c comparison, p *plan.Plan) {
	note := func(format string, differences merge.Differences) {
		byManager := map[string]merge.Differences{}
		for _, d := range differences.Where(merge.Difference.Foreign) {
			byManager[d.Manager()] = append(byManager[d.Manager()], d)
		}
		for _, manager := range slices.Sorted(maps.Keys(byManager)) {
			p.Notef("%s", w.sayf(format, manager, w.paths(ctx, byManager[manager])))
		}
	}
	note("%s has raised %s, which Kubernetes cannot lower again; declare the new value", c.all.Of(merge.Irreversible))
	if w.set.Previewing {
		note("what %s has changed is undone: %s", c.all.Of(merge.Drift))
		note("what %s has added stays: %s", c.all.Of(merge.Addition).Where(isNews))
	}
}

// isNews leaves out the bookkeeping that the platform's controllers add to most objects, and
// the replicas of a manifest that leaves them to others.
func isNews(d merge.Difference) bool {
	return d.Path.String() != "spec.replicas" && !slices.Contains([]string{"kube-controller-manager", "kube-scheduler", "openshift-controller-manager"}, d.Manager())
}

func (w *writer) isSensitive() bool { return w.want.Sensitive || w.redact }

// paths lists where the differences are. A key may have been made from a secret, so of such
// an object it shows only the keys that are known not to be.
func (w *writer) paths(ctx context.Context, differences merge.Differences) string {
	spell := diff.Path.String
	if w.want.Sensitive {
		body, _ := w.want.Stamped(manifest.Stamp{}, time.Time{}) // It has been sent.
		public := w.want.Masked(ctx, body)
		spell = func(path diff.Path) string { return publicPart(path, public, w.want.Decoy != nil).String() }
	}
	paths := make([]string, len(differences))
	for i, d := range differences {
		paths[i] = spell(d.Path)
	}
	return listed(slices.Compact(paths))
}

func publicPart(path diff.Path, public manifest.Live, templated bool) diff.Path {
	var within any = map[string]any(public)
	for i, step := range path {
		within = step.In(within)
		if within == nil && step.Key != "" && (templated || !manifest.IsSecretKey(step.Key)) {
			return append(slices.Clone(path[:i]), diff.Step{Key: manifest.HiddenKey})
		}
	}
	return path
}

func listed(texts []string) string {
	if more := len(texts) - mostPaths; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(texts[:mostPaths], ", "), more)
	}
	return strings.Join(texts, ", ")
}
