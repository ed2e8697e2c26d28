// Package budget says how much one bundle may delete across the whole fleet.
package budget

// Limits has a number for each kind of deletion. A negative one means no limit.
type Limits struct {
	Objects int `json:"objects"`
	// Critical is for what keeps data or provides capacity: namespaces, machine pools and external resources.
	Critical int `json:"critical"`
}

// Default is what a fleet has unless it is told otherwise.
var Default = Limits{Objects: 50, Critical: 3}

// Of returns the limit for one kind.
func (l Limits) Of(critical bool) int {
	if critical {
		return l.Critical
	}
	return l.Objects
}

// Allows reports whether so many deletions of a kind are within the limit.
func (l Limits) Allows(critical bool, n int) bool { return l.Of(critical) < 0 || n <= l.Of(critical) }

// Charge is what one deletion costs.
type Charge struct {
	// ID is unique within the target, and the same at each try: a uid, where there is one.
	ID       string
	Critical bool
}
