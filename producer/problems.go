package producer

import (
	"encoding/json"

	"qfleet/internal/core/spec"
)

// A bundle's record must fit in a message, so each of its lists has a limit.
const (
	mostListed      = 500
	mostListedBytes = 256 << 10
	mostWarnings    = 100
)

// firstOf returns the first of the problems: no more than most, nor than fit.
func firstOf(problems []spec.Problem, most int) []spec.Problem {
	problems = problems[:min(len(problems), most)]
	size := 0
	for i, problem := range problems {
		text, _ := json.Marshal(problem) // It has only strings.
		size += len(text)
		if size > mostListedBytes {
			return problems[:i]
		}
	}
	return problems
}

// logProblems names those that this leader has not logged with the bundle before.
func (l *leader) logProblems() {
	logged := map[spec.Problem]bool{}
	for _, problem := range l.bundle.Problems {
		logged[problem] = true
		if !l.loggedProblems[problem] {
			l.Log.Error("cannot read a file; what it last wanted stands", "file", problem.File, "error", problem.Error)
		}
	}
	for _, warning := range l.bundle.Warnings {
		logged[warning] = true
		if !l.loggedProblems[warning] {
			l.Log.Warn("a file has a fault", "file", warning.File, "error", warning.Error)
		}
	}
	l.loggedProblems = logged
}
