// Package merge works out what applying a manifest must make of a live object: what
// creating it afresh would give, plus what others have added beside it. It contacts nothing.
//
// It goes by four accounts: the manifest, the live object, the previous manifest in
// last-applied, and managedFields, which says who set what.
package merge

import (
	"maps"
	"reflect"
	"slices"

	"qfleet/internal/base/diff"
	"qfleet/internal/kube/manifest"
)

// Options steer one merge.
type Options struct {
	// Reset also takes out the defaults and the leftovers of earlier applies, so that
	// the server fills in today's defaults. That may restart pods, so it is not for repairs.
	Reset bool
	// Autoscaler is asked only if the replicas are not as declared. Nil means NoAutoscaler.
	Autoscaler func() Autoscaler
}

// Result is the outcome of a merge.
type Result struct {
	// Object shares what is unchanged with the live object, whose stamps it has.
	Object manifest.Live
	// Differences are between the live object and the manifest.
	Differences Differences
}

type merger struct {
	Options
	history
	differences Differences
}

// Merge merges a manifest into a live object of the same apiVersion.
func Merge(live, body manifest.Live, options Options) Result {
	m := &merger{Options: options, history: historyOf(live, body)}
	root := rootOf(live, m.history)
	want := m.yield(root, live, declared(body))
	root.declared = want
	return Result{Object: m.mapping(root, live, want, m.previous), Differences: m.differences}
}

// Satisfies reports whether a live object has all that a manifest declares, and no drift.
func Satisfies(live, body manifest.Live) bool {
	return len(Merge(live, body, Options{}).Differences.Of(Drift, Removed)) == 0
}

func (m *merger) mapping(p place, live, want, previous map[string]any) map[string]any {
	if p.isPodSpec() && (m.Reset || p.member("serviceAccountName", live).owner().role != earlierApply) {
		want, previous = withAccountName(want), withAccountName(previous)
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(live)), maps.Keys(want))
	slices.Sort(keys)
	merged := make(map[string]any, len(live))
	for _, key := range slices.Compact(keys) {
		old, present := live[key]
		wanted, isDeclared := want[key]
		if present && isScalar(old) && old == wanted {
			merged[key] = old // The usual case needs no place.
			continue
		}
		if value := m.field(p.member(key, live), old, wanted, previous[key], isDeclared); value != nil {
			merged[key] = value
		}
	}
	return merged
}

// field returns the value that a field is to have, or nil for none. So do the functions below it.
func (m *merger) field(p place, live, want, previous any, isDeclared bool) any {
	switch {
	case p.isStatus():
		return m.status(p, live, want, previous)
	case p.isNotApplied():
		return live
	case isDeclared:
		return m.value(p, live, want, previous)
	}
	return m.undeclared(p, live, previous)
}

// status is written with a new manifest, as a custom resource may store it. It is never drift.
func (m *merger) status(p place, live, want, previous any) any {
	if !m.Reset || want == nil && previous == nil {
		return live
	}
	aside := merger{Options: m.Options, history: m.history}
	return aside.value(p, live, want, previous)
}

func (m *merger) value(p place, live, want, previous any) any {
	switch {
	case live == nil && p.omits(want):
		return nil
	case live == nil:
		m.differ(p, Drift, diff.Add)
		return withoutNulls(want)
	case isEmpty(want):
		return m.emptied(p, live, want, previous)
	}
	switch want := want.(type) {
	case map[string]any:
		if live, ok := live.(map[string]any); ok {
			earlier, _ := previous.(map[string]any)
			return m.mapping(p.comparedWith(want, previous), live, want, earlier)
		}
	case []any:
		if live, ok := live.([]any); ok {
			return m.list(p, live, want, previous)
		}
	default:
		if p.sameScalar(live, want) {
			return live
		}
		if p.meansUnset(want) && p.defaulting(live) != notDefault {
			return m.undeclared(p, live, previous)
		}
	}
	m.differ(p, Drift, diff.Replace)
	return withoutNulls(want)
}

// emptied is for a value that is declared as null, "", {} or [].
func (m *merger) emptied(p place, live, want, previous any) any {
	if reflect.DeepEqual(live, want) {
		return live
	}
	if want != nil && reflect.TypeOf(live) != reflect.TypeOf(want) && !p.meansUnset(want) {
		m.differ(p, Drift, diff.Replace)
		return want
	}
	p = p.comparedWith(want, previous).asEmptied()
	p.null = want == nil
	if kept := m.undeclared(p, live, previous); kept != nil {
		return kept
	}
	return want
}

func (m *merger) differ(p place, cause Cause, op diff.Op) {
	difference := Difference{Cause: cause, Op: op, Path: slices.Clone(p.path), block: p.block}
	if op != diff.Add {
		difference.owner = p.owner()
	}
	m.differences = append(m.differences, difference)
}
