package report

import (
	"fmt"
	"io"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/engine/status"
	"qfleet/internal/operator/fleet"
	"qfleet/messages"
)

// Progress is a verdict in one line.
func Progress(v fleet.Verdict) string {
	commit := short(v.Commit)
	if v.Via != "" {
		commit += " (in the bundle of " + short(v.Via) + ")"
	}
	count := fmt.Sprintf("%d of %s done", v.Done, words.Count(v.Targets, "target"))
	switch {
	case v.Outcome == status.Unseen && v.SourceError != "":
		return commit + " has not been seen, and the source has no bundle to accept: " + v.SourceError
	case v.Outcome == status.Unseen:
		return commit + " has not been seen yet"
	case v.SourceError != "":
		return commit + " failed: its bundle was refused: " + v.SourceError
	case v.RolledBackTo != "":
		return commit + " failed: the fleet was rolled back to " + short(v.RolledBackTo)
	case v.Outcome == status.Failed:
		return commit + " failed: " + count
	case v.Outcome == status.Applied && v.DryRun:
		return commit + " would be applied, but this fleet is a dry run: " + count
	case v.Outcome == status.Applied && v.Targets == 0:
		return commit + " is applied: it changes no target"
	}
	return commit + " is " + string(v.Outcome) + ": " + count
}

// byline says what a commit is, and whose; "" if neither is known.
func byline(subject, author string) string {
	if author == "" {
		return subject
	}
	return strings.TrimSpace(subject + " (" + author + ")")
}

// Verdict writes a verdict, and names what is behind and why.
func Verdict(w io.Writer, v fleet.Verdict) {
	Line(w, "%s.", Progress(v))
	if line := byline(v.Subject, v.Author); line != "" {
		Line(w, "  %s", line)
	}
	for _, problem := range v.Problems {
		Line(w, "  unreadable: %s", problem.Error)
	}
	if v.MoreProblems > 0 {
		Line(w, "  and %s", words.Count(v.MoreProblems, "more file"))
	}
	for _, record := range v.Unreadable {
		Line(w, "  unreadable: %s", record.Error)
	}
	for _, held := range v.Holds {
		Line(w, "  held: %s", overBudget(held))
	}
	t := newTable(w)
	for _, step := range v.Behind {
		why := Reason(step)[0]
		if step.Hold != nil && step.Phase == messages.Waiting {
			why = "held for " + Hold(step)[0]
		}
		t.row("  "+step.Target, step.Name(), why)
	}
	t.Flush()
	if more := v.BehindTotal - len(v.Behind); more > 0 {
		fmt.Fprintf(w, "  and %s\n", words.Count(more, "more step"))
	}
	for _, warning := range v.FileWarnings {
		Line(w, "  warning: %s", warning.Error)
	}
	for _, warning := range v.Warnings {
		Line(w, "  warning: %s %s: %s", warning.Target, warning.Integration, warning.Text)
	}
	if more := v.WarningsTotal - len(v.Warnings); more > 0 {
		fmt.Fprintf(w, "  and %s\n", words.Count(more, "more warning"))
	}
}
