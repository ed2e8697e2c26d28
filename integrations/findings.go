package integrations

import (
	"qfleet/internal/core/finding"
	"qfleet/internal/core/spec"
)

// Findings has what API servers have said of a step's objects, in this run and before.
// Its texts are not masked.
func (r *Run) Findings(part *spec.Part) *finding.Book {
	if r.books[part.Step()] == nil {
		last := r.memos[part.Step()]
		r.books[part.Step()] = finding.Open(last.Findings, last.Forced)
	}
	return r.books[part.Step()]
}

// Rewriting reports whether an operator has asked to write what is otherwise only reported.
func (s *Step) Rewriting() bool { return s.run.env.Rewrite || s.run.memos[s.part.Step()].Rewrite }

// Compared reports whether a preview has found the step to differ from that of a base.
func (s *Step) Compared() bool { return s.run.env.Compared }
