// Package diagnostic is how any check of a repository's files says what is wrong, and where.
package diagnostic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Severity says whether a diagnostic makes its file invalid.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Limits of what is said about one file.
const (
	// LongestMessage is in bytes.
	LongestMessage = 2000
	MostPerFile    = 100
)

// Diagnostic is one fault in one file.
type Diagnostic struct {
	// File is the one to mend, from the top of the checkout: "data/clusters/a.yml".
	File string `json:"file"`
	// Line and Column count from 1. They are 0 if unknown, as in a bundle.json.
	Line     int      `json:"line"`
	Column   int      `json:"column"`
	Severity Severity `json:"severity"`
	Code     Code     `json:"code"`
	// Message names neither the file nor the line.
	Message string `json:"message"`

	// At leads from the top of the file to the fault. It is empty for the file as a whole.
	At Path `json:"-"`
	// Subject is the key or value at fault, where At does not tell one fault from another.
	Subject string `json:"-"`
	// Meant has what the file may have meant in its place. For an unknown key these are
	// keys beside it, and for an unknown $schema they are schemas.
	Meant []string `json:"-"`
}

// String is "FILE:LINE:COLUMN: MESSAGE", as editors and terminals link it.
func (d Diagnostic) String() string { return d.Place() + ": " + d.Message }

// Place is "FILE:LINE:COLUMN", without what is unknown.
func (d Diagnostic) Place() string {
	switch {
	case d.Line == 0:
		return d.File
	case d.Column == 0:
		return fmt.Sprintf("%s:%d", d.File, d.Line)
	}
	return fmt.Sprintf("%s:%d:%d", d.File, d.Line, d.Column)
}

// Key tells a fault from the others of its file. It stays the same when lines or list
// items move.
func (d Diagnostic) Key() string {
	parts := []string{string(d.Code), d.Subject}
	for _, step := range d.At {
		parts = append(parts, step.Key)
	}
	return strings.Join(parts, "\x00")
}

// IsError reports whether d makes its file invalid.
func (d Diagnostic) IsError() bool { return d.Severity == Error }

// Sort orders diagnostics by file and line.
func Sort(list []Diagnostic) {
	slices.SortStableFunc(list, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
}
