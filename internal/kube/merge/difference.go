package merge

import (
	"reflect"
	"slices"

	"qfleet/internal/base/diff"
	"qfleet/internal/kube/manifest"
)

// Cause is why a live object differs from its manifest.
type Cause int

// The causes.
const (
	// Drift is a declared value that is missing or different, or an addition to what is exact.
	Drift Cause = iota + 1
	// Removed is what the previous manifest declared, and this one does not.
	Removed
	// Leftover is what an earlier apply may have left wrong. Only Options.Reset puts it right.
	Leftover
	// Addition is what others have put beside the declared fields. It stays.
	Addition
	// Irreversible is an edit that Kubernetes does not let anyone undo. It stays.
	Irreversible
)

// Difference is one place in which a live object differs from its manifest.
type Difference struct {
	Cause Cause
	// Op is what would make the place as declared.
	Op   diff.Op
	Path diff.Path

	owner owner
	block int
}

// Manager is the field manager that has set the live value, if one is recorded.
func (d Difference) Manager() string { return d.owner.manager }

// Foreign reports whether someone other than an apply has set the live value.
func (d Difference) Foreign() bool { return d.owner.isForeign() }

// ChangedIn reports whether two versions of the object differ at the place. Where an
// item has no name of its own, its whole list is compared.
func (d Difference) ChangedIn(a, b manifest.Live) bool {
	var x, y any = map[string]any(a), map[string]any(b)
	for _, step := range d.Path {
		if step.Item && (step.Key == "" || isRepeated(step.Key, x) || isRepeated(step.Key, y)) {
			break
		}
		x, y = step.In(x), step.In(y)
	}
	return !reflect.DeepEqual(x, y)
}

func isRepeated(name string, list any) bool {
	items, _ := list.([]any)
	named := func(item any) bool { return nameOf(item) == name }
	first := slices.IndexFunc(items, named)
	return first >= 0 && slices.ContainsFunc(items[first+1:], named)
}

// Differences is a list of them, in order of key.
type Differences []Difference

// Of returns those with one of the causes.
func (all Differences) Of(causes ...Cause) Differences {
	return all.Where(func(d Difference) bool { return slices.Contains(causes, d.Cause) })
}

// Where returns those that match.
func (all Differences) Where(match func(Difference) bool) (some Differences) {
	for _, d := range all {
		if match(d) {
			some = append(some, d)
		}
	}
	return some
}
