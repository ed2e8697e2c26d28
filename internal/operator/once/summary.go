package once

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"qfleet/internal/base/words"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
	"qfleet/messages"
)

// Summary is the result of a run.
type Summary struct {
	Commit  string  `json:"commit"`
	DryRun  bool    `json:"dryRun"`
	Seconds float64 `json:"seconds"`
	Targets int     `json:"targets"`
	Steps   int     `json:"steps"`
	Done    int     `json:"done"`

	Actions []Action `json:"actions"`
	// Failed includes the steps whose cluster was unreachable.
	Failed   []Remark       `json:"failed"`
	Waiting  []Remark       `json:"waiting"`
	Notes    []Remark       `json:"notes"`
	Problems []spec.Problem `json:"problems"`
	// MoreProblems counts those that are not listed.
	MoreProblems int `json:"moreProblems,omitempty"`
	// FileWarnings has the first faults of files that fail nothing.
	FileWarnings []spec.Problem `json:"fileWarnings,omitempty"`
}

// Action is a write that was made, or in a dry run would have been.
type Action struct {
	Target      string `json:"target"`
	Integration string `json:"integration"`
	plan.Summary
}

// Remark is something that a step said.
type Remark struct {
	Target      string `json:"target"`
	Integration string `json:"integration"`
	Text        string `json:"text"`
}

func (t *tally) summary(bundle messages.Bundle, took time.Duration) *Summary {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &Summary{
		Commit: bundle.Commit, DryRun: t.dryRun, Seconds: took.Round(time.Millisecond).Seconds(), Targets: len(t.seen), Steps: len(t.steps),
		Actions: []Action{}, Failed: []Remark{}, Waiting: []Remark{}, Notes: []Remark{}, Problems: append([]spec.Problem{}, bundle.Problems...),
		MoreProblems: bundle.MoreProblems, FileWarnings: bundle.Warnings,
	}
	inOrder := func(a, b stepKey) int {
		return cmp.Or(a.target.Compare(b.target), t.steps[a].Started.Compare(t.steps[b].Started))
	}
	for _, key := range slices.SortedFunc(maps.Keys(t.steps), inOrder) {
		step, target := t.steps[key], key.target.String()
		for _, action := range step.Actions {
			s.Actions = append(s.Actions, Action{target, key.step, action})
		}
		for _, note := range step.Notes {
			s.Notes = append(s.Notes, Remark{target, key.step, note})
		}
		switch step.Class {
		case fault.None:
			s.Done++
		case fault.Waiting:
			s.Waiting = append(s.Waiting, Remark{target, key.step, step.Reason})
		default:
			s.Failed = append(s.Failed, Remark{target, key.step, step.Reason})
		}
	}
	return s
}

// Print writes all but the failures.
func (s *Summary) Print(w io.Writer) {
	for _, warning := range s.FileWarnings {
		fmt.Fprintln(w, "warning:", words.Printable(warning.Error))
	}
	for _, line := range grouped(s.Notes) {
		fmt.Fprintln(w, "note:", line)
	}
	for _, line := range grouped(s.Waiting) {
		fmt.Fprintln(w, "waiting:", line)
	}
	verbs := map[string]int{}
	for _, action := range s.Actions {
		verbs[action.Verb]++
	}
	var counts []string
	for _, verb := range slices.Sorted(maps.Keys(verbs)) {
		counts = append(counts, fmt.Sprint(verbs[verb], " ", verb))
	}
	writes := "Nothing had to be written"
	if len(counts) > 0 {
		writes = words.Count(len(s.Actions), "write") + " (" + strings.Join(counts, ", ") + ")"
	}
	if s.DryRun {
		writes += "; this was a dry run"
	}
	fmt.Fprintf(w, "%s, %s in %.1fs: %d done, %d waiting, %d failed", words.Count(s.Targets, "target"), words.Count(s.Steps, "step"), s.Seconds, s.Done, len(s.Waiting), len(s.Failed))
	if len(s.Problems) > 0 {
		fmt.Fprintf(w, ", %s", words.Count(len(s.Problems)+s.MoreProblems, "unreadable file"))
	}
	fmt.Fprintf(w, ". %s.\n", writes)
}

// Failures returns a line for each cause of failure.
func (s *Summary) Failures() []string {
	var lines []string
	for _, problem := range s.Problems {
		lines = append(lines, words.Printable(problem.Error))
	}
	return append(lines, grouped(s.Failed)...)
}

// grouped gives one line to each distinct thing that was said.
func grouped(remarks []Remark) []string {
	var texts []string
	by := map[string][]Remark{}
	for _, remark := range remarks {
		for text := range strings.SplitSeq(remark.Text, "\n") {
			if by[text] == nil {
				texts = append(texts, text)
			}
			by[text] = append(by[text], remark)
		}
	}
	for i, text := range texts {
		who := by[text][0].Target + " " + by[text][0].Integration
		if more := len(by[text]) - 1; more > 0 {
			who += " and " + words.Count(more, "more step")
		}
		texts[i] = words.Printable(who + ": " + text)
	}
	return texts
}
