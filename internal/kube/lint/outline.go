package lint

import (
	"fmt"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
)

// locate finds a path, or else the nearest thing that holds it.
func (r *reading) locate(at diagnostic.Path) (line, column int) {
	steps := make([]any, len(at))
	for i, step := range at {
		steps[i] = step.Key
		if step.InList {
			steps[i] = step.Index
		}
	}
	found := r.outline.Find(steps)
	return found.Line, found.Column
}

// repeated reports the keys that are written twice, of which only the last counts.
func (r *reading) repeated(repeats []py.Repeat) {
	for _, repeat := range repeats {
		at := make(diagnostic.Path, len(repeat.Path))
		for i, step := range repeat.Path {
			at[i].Key, _ = step.(string)
			at[i].Index, at[i].InList = step.(int)
		}
		if isUnknown(at.String()) {
			continue
		}
		r.Faults = append(r.Faults, diagnostic.Diagnostic{
			Line: repeat.Again.Line, Column: repeat.Again.Column, Severity: diagnostic.Error, Code: diagnostic.DuplicateKey, At: at,
			Message: fmt.Sprintf("%s is written twice, and the earlier one is lost", at),
		})
	}
}
