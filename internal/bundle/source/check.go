package source

import (
	"slices"

	"qfleet/internal/core/diagnostic"
)

// Scope says how much of a bundle is checked.
type Scope int

// The scopes.
const (
	// Everything is all that can be checked in the files themselves.
	Everything Scope = iota
	// References is where each $ref leads. It is for a bundle that a validator has seen.
	References
)

// Checker checks one source's bundles in turn, and of each only what may have changed.
// It is not safe for concurrent use.
type Checker struct{ scope Scope }

// NewChecker returns a checker that has seen no bundle.
func NewChecker(scope Scope) *Checker { return &Checker{scope: scope} }

// Check returns each fault of the snapshot's files once, in order of file and line. It finds
// none on a qontract-server. The error is for JSON Schemas that cannot be used at all.
func (c *Checker) Check(s *Snapshot) ([]diagnostic.Diagnostic, error) {
	if s.bundle == nil {
		return nil, nil
	}
	return slices.Clone(s.bundle.Diagnostics), nil
}
