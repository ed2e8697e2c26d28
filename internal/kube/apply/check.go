package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"qfleet/internal/base/diff"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/finding"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
	"qfleet/internal/plan"
)

// comparison is how a live object differs from its manifest.
type comparison struct {
	live, body manifest.Live
	// amiss is what a repair would change, and leftovers what only a write that resets would.
	amiss, leftovers merge.Differences
	all              merge.Differences
}

func (w *writer) compare(ctx context.Context, live, body manifest.Live) (comparison, error) {
	merged, err := w.merge(ctx, live, body, false)
	all := merged.Differences
	return comparison{live: live, body: body, all: all, amiss: all.Of(merge.Drift, merge.Removed), leftovers: all.Of(merge.Leftover)}, err
}

// missing has the declared fields that the object lacks.
func (c comparison) missing() merge.Differences {
	return c.amiss.Where(func(d merge.Difference) bool { return d.Op == diff.Add })
}

// digest is empty if nothing differs. It holds nothing of the object's content.
func (c comparison) digest() string {
	differences := slices.Concat(c.amiss, c.leftovers)
	if len(differences) == 0 {
		return ""
	}
	version := c.live.Get("metadata", "generation") // A status write leaves it as it is.
	if version == nil {
		version = c.live.ResourceVersion()
	}
	facts := fmt.Append(nil, c.live.UID(), version, c.live.Annotation(manifest.UpdateKey))
	for _, d := range differences {
		facts = fmt.Appendln(facts, d.Cause, d.Op, d.Path, d.Manager())
	}
	return spec.Sum(facts)[:12]
}

func findingID(ref kube.Ref) string {
	return spec.Sum([]byte(ref.Group + "/" + ref.Kind + "/" + ref.Name))[:12]
}

// needsWrite reports whether applying would change anything, and notes what it would leave.
func (w *writer) needsWrite(ctx context.Context, live manifest.Live, p *plan.Plan) (bool, error) {
	stamped, err := w.set.Stamp.Bears(live, w.want)
	if err != nil {
		return false, fault.Mark(fault.Permanent, err)
	}
	if !stamped && !w.set.Previewing {
		return true, nil
	}
	body, err := w.body(live)
	if err != nil {
		return false, err
	}
	c, err := w.compare(ctx, live, body)
	if err != nil {
		return false, err
	}
	w.noteEdits(ctx, c, p)
	if !stamped {
		return true, nil
	}

	record := w.findings.Get(findingID(w.ref))
	// A CRD may gain a field at any time, and strictness may be new.
	volatile := len(c.missing()) > 0 && (w.isCustom() || w.set.Strict)
	if seen := c.digest(); seen != "" && seen == record.Seen && !volatile && !w.set.Rewrite {
		return false, nil
	}
	var warnings []string
	if len(c.amiss) > 0 {
		// Either someone has edited it, or the server makes that of the manifest (an admission
		// webhook, a schema that drops fields). Only the server can tell which.
		tried, err := w.send(ctx, request{live: live, body: body, mode: kube.DryRun})
		switch {
		case w.needsRecreating(live, err) && !merge.Verified(live) && len(c.amiss.Of(merge.Drift)) == 0:
			c.amiss, c.leftovers = nil, append(c.leftovers, c.amiss...) // The removal may be years old.
		case err != nil:
			return true, nil //nolint:nilerr // The real write reports it.
		case len(changed(c.amiss, live, tried.object)) > 0, w.schemaLags(ctx, c.missing(), w.redefining[w.groupKind()]):
			return true, nil
		}
		warnings = tried.warnings
	}
	stale, err := w.record(ctx, c, warnings, record.Warnings)
	return stale && w.set.Rewrite, err
}

// checkAnswer compares what the server has stored with what was sent.
func (w *writer) checkAnswer(ctx context.Context, r request, a answer) error {
	c, err := w.compare(ctx, a.object, r.body)
	if err != nil {
		return err
	}
	var standing []string
	if r.reset {
		c.leftovers = nil // They were taken out, so what is back is the server's.
	} else {
		standing = w.findings.Get(findingID(w.ref)).Warnings
	}
	_, err = w.record(ctx, c, a.warnings, standing)
	return err
}

// record keeps what is wrong with an object that a repair would not change. It reports
// whether an earlier apply has left it wrong.
func (w *writer) record(ctx context.Context, c comparison, warnings, standing []string) (stale bool, _ error) {
	leftovers, err := w.confirm(ctx, c)
	if err != nil {
		return false, err
	}
	faults, others := w.describeAnswer(ctx, c.amiss, warnings)
	if len(leftovers) > 0 {
		faults = append(faults, w.sayf("an earlier apply has left it wrong at %s; its manifest's next change, or 'qfleet resync --rewrite', puts it right", w.paths(ctx, leftovers)))
	}
	others = slices.Compact(slices.Sorted(slices.Values(append(others, standing...))))
	w.findings.Put(findingID(w.ref), finding.Record{Seen: c.digest(), Faults: faults, Warnings: others})
	if w.isCustom() && len(c.missing()) > 0 {
		applied, _ := time.Parse(time.RFC3339, c.live.Annotation(manifest.UpdateKey))
		if until := applied.Add(definitionGrace); until.After(w.findings.Provisional) {
			w.findings.Provisional = until
		}
	}
	return len(leftovers) > 0, nil
}

// confirm returns the leftovers that a write that resets would change. The others are defaults.
func (w *writer) confirm(ctx context.Context, c comparison) (merge.Differences, error) {
	if len(c.leftovers) == 0 {
		return nil, nil
	}
	tried, err := w.send(ctx, request{live: c.live, body: c.body, reset: true, mode: kube.DryRun})
	switch {
	case err == nil:
		return changed(c.leftovers, c.live, tried.object), nil
	case w.needsRecreating(c.live, err), apierrors.IsInvalid(err):
		return c.leftovers, nil
	case fault.Is(err, fault.Unreachable):
		return nil, err
	}
	return nil, nil
}

func changed(differences merge.Differences, before, after manifest.Live) merge.Differences {
	return differences.Where(func(d merge.Difference) bool { return d.ChangedIn(before, after) })
}
