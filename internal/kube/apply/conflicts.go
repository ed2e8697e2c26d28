package apply

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"qfleet/internal/kube/merge"
)

// findConflicts returns the fewest additions that must go for the server to accept an object.
// try makes a dry run without some. If it fails without all of them, the manifest is at fault.
func findConflicts(additions merge.Differences, try func(without merge.Differences) error) (merge.Differences, error) {
	if err := try(additions); err != nil {
		return nil, err
	}
	kept := make([]bool, len(additions))
	gone := func() (list merge.Differences) {
		for i, d := range additions {
			if !kept[i] {
				list = append(list, d)
			}
		}
		return list
	}
	// keep tries to bring back a run of them, and halves it if that is refused.
	var keep func(from, to int) error
	keep = func(from, to int) error {
		before := slices.Clone(kept[from:to])
		if !slices.Contains(before, false) {
			return nil
		}
		copy(kept[from:to], slices.Repeat([]bool{true}, to-from))
		err := try(gone())
		if err == nil {
			return nil
		}
		copy(kept[from:to], before)
		switch middle := (from + to) / 2; {
		case !apierrors.IsInvalid(err):
			return err
		case middle == from:
			return nil
		default:
			if err := keep(from, middle); err != nil {
				return err
			}
			return keep(middle, to)
		}
	}
	// The second round is for what rests on something later in the list, as a mount does on its volume.
	for range min(2, len(additions)-1) {
		if err := keep(0, len(additions)); err != nil {
			return nil, err
		}
	}
	return gone(), nil
}
