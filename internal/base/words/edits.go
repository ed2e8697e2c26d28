package words

// Edits returns how many bytes must be added, dropped, replaced or swapped with their
// neighbour to make b of a, and false if that is more than limit. For a small limit it takes
// no longer than reading the two.
func Edits(a, b string, limit int) (int, bool) {
	if !within(a, b, limit) {
		return 0, false
	}
	for limit > 0 && within(a, b, limit-1) {
		limit--
	}
	return limit, true
}

func within(a, b string, edits int) bool {
	if max(len(a)-len(b), len(b)-len(a)) > edits {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return true
	}
	if edits == 0 {
		return false
	}
	isSwap := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	if isSwap && within(a[2:], b[2:], edits-1) {
		return true
	}
	return within(a[1:], b[1:], edits-1) || within(a[1:], b, edits-1) || within(a, b[1:], edits-1)
}
