// Package check finds the faults in a bundle's files.
package check

import (
	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
)

// Rules examine one file at a time, and are safe for concurrent use. Their diagnostics
// need no File, Line or Column: those come from At.
type Rules interface {
	Datafile(f *bundle.File, others Others) Report
	Resource(f *bundle.File) []diagnostic.Diagnostic
}

// Others is the rest of the bundle. A file is examined again when one of the answers
// that it got would differ.
type Others interface {
	// SchemaOf returns the $schema of the datafile at path, and whether there is one.
	SchemaOf(path string) (schema string, found bool)
	// Datafile returns nil if there is none at path.
	Datafile(path string) *bundle.File
	HasResource(path string) bool
}

// Report is what rules have found in one datafile.
type Report struct {
	// Diagnostics with the code DanglingRef, WrongRef or MissingResource have the path
	// that is referred to as their Subject.
	Diagnostics []diagnostic.Diagnostic
	Names       []Name
}

// Name is a value that no other file may have in the same Group.
type Name struct {
	At diagnostic.Path
	// Group is what is unique, as a message says it: "name of a cluster".
	Group string
	Value string
}
