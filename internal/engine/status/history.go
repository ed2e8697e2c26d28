package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// History is a run of bundles, oldest first.
type History []messages.Bundle

// History lists the bundles that are remembered.
func (v View) History() History {
	var history History
	for _, b := range v.Past {
		if b.Number < v.Bundle.Number {
			history = append(history, b)
		}
	}
	slices.SortFunc(history, func(a, b messages.Bundle) int { return cmp.Compare(a.Number, b.Number) })
	return append(history, v.Bundle)
}

// of returns the bundles that last brought a commit: a run of its own, as one can be bundled
// again, or else the one that it came with. dropped says that a rewritten history lacks it.
func (h History) of(commit string) (_ History, dropped bool) {
	first, last := -1, -1
	for i, b := range h {
		switch {
		case b.Commit == commit && commit != "":
			if i == 0 || h[i-1].Commit != commit {
				first = i
			}
			last, dropped = i, false
		case slices.Contains(b.Contains, commit):
			if first < 0 || dropped {
				first, last, dropped = i, i, false
			}
		case b.Rewritten && first >= 0:
			dropped = true
		}
	}
	if first < 0 {
		return nil, false
	}
	return h.untilStored(first, last), dropped
}

// fromFirst returns the run that starts with the first bundle that passes a test.
func (h History) fromFirst(test func(messages.Bundle) bool) History {
	first := slices.IndexFunc(h, test)
	if first < 0 {
		return nil
	}
	return h.untilStored(first, first)
}

// untilStored extends a run of bundles: what a producer did not live to store came with the next.
// And a commit's changes may have come before it, as the uncommitted files of a checkout.
func (h History) untilStored(first, last int) History {
	for !h[last].Uncommitted && first > 0 && h[first-1].Uncommitted {
		first--
	}
	for !h[last].Stored && last < len(h)-1 {
		last++
	}
	return h[first : last+1]
}

// mended gives, for each file that a bundle could not read, the first later bundle
// that could. What the commit changed in the file came with that one.
func (h History) mended(broken messages.Bundle) map[string]uint64 {
	numbers := map[string]uint64{}
	for _, problem := range broken.Problems {
		for _, b := range h {
			if b.Number > broken.Number && !hasProblem(b, problem.File) {
				numbers[problem.File] = b.Number
				break
			}
		}
	}
	return numbers
}

// hasProblem takes any file for one of those that the record had no room for.
func hasProblem(b messages.Bundle, file string) bool {
	return b.MoreProblems > 0 || slices.ContainsFunc(b.Problems, func(p spec.Problem) bool { return p.File == file })
}

// AmbiguousError says that an abbreviation fits more than one commit.
type AmbiguousError struct {
	Given   string
	Commits int
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%s is the start of %d commits; give more of it", e.Given, e.Commits)
}

const shortestAbbreviation = 4

// Resolve returns the known commit that given is, or abbreviates, or "" if there is none.
// The only error is an *AmbiguousError.
func (v View) Resolve(given string) (string, error) {
	if given == "" {
		return "", nil
	}
	known := v.knownCommits()
	if known[given] {
		return given, nil
	}
	if len(given) < shortestAbbreviation {
		return "", nil
	}
	prefix := strings.ToLower(given)
	maps.DeleteFunc(known, func(commit string, _ bool) bool { return !strings.HasPrefix(commit, prefix) })
	if len(known) > 1 {
		return "", &AmbiguousError{Given: given, Commits: len(known)}
	}
	for commit := range known {
		return commit, nil
	}
	return "", nil
}

// knownCommits includes those of holds, which can outlast the memory of their bundle.
func (v View) knownCommits() map[string]bool {
	known := map[string]bool{}
	for _, b := range v.History() {
		known[b.Commit] = true
		for _, commit := range b.Contains {
			known[commit] = true
		}
	}
	for _, refusal := range v.Source.Refused {
		known[refusal.Commit] = true
	}
	for _, state := range v.States {
		for _, step := range state.Steps {
			if step.Hold != nil {
				known[step.Hold.Commit] = true
			}
		}
	}
	return known
}
