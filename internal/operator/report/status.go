package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"qfleet/internal/base/words"
	"qfleet/internal/engine/status"
	"qfleet/internal/operator/fleet"
	"qfleet/messages"
)

// Status writes the fleet at a glance.
func Status(w io.Writer, s fleet.Status) {
	t := newTable(w)
	if s.DryRun {
		t.row("Dry run", "nothing is written; "+words.Count(s.Planned, "write")+" would have been")
	}
	if b := s.Bundle; b == nil {
		t.row("Bundle", "none yet")
	} else {
		t.row("Bundle", fmt.Sprintf("%s, number %d, accepted %s", short(b.Commit), b.Number, when(b.Accepted)))
		if line := byline(b.Subject, b.Author); line != "" {
			t.row("Commit", line)
		}
	}
	if s.SourceError != "" {
		t.row("Refused", s.SourceError)
	}
	for _, problem := range s.Problems {
		t.row("Unreadable", problem.Error)
	}
	if s.MoreProblems > 0 {
		t.row("Unreadable", "and "+words.Count(s.MoreProblems, "more file"))
	}
	for _, warning := range s.FileWarnings {
		t.row("Warning", warning.Error)
	}
	for _, record := range s.Unreadable {
		t.row("Unreadable", record.Error)
	}
	t.row("Leader", cmp.Or(s.Leader, "none"))
	t.row("Steps", phases(s.Tally)+" on "+words.Count(s.Targets, "target"))
	backlog := words.Count(s.Backlog[messages.High], "change") + ", " + words.Count(s.Backlog[messages.Low], "resync")
	if oldest := max(s.OldestItemSeconds[messages.High], s.OldestItemSeconds[messages.Low]); oldest >= 1 {
		backlog += "; the oldest is " + span(time.Duration(oldest)*time.Second) + " old"
	}
	t.row("Backlog", backlog)
	t.pauses(s.Pauses)
	for _, held := range s.Holds {
		t.row("Held", overBudget(held))
	}
	t.row()
	t.row("CLUSTER", "TARGETS", "BACKLOG", "DEAD", "STATE")
	for _, c := range s.Clusters {
		t.row(c.Name, c.Targets, c.Backlog[messages.High]+c.Backlog[messages.Low], c.Steps[messages.Dead], clusterState(c))
	}
	t.row()
	if len(s.Workers) == 0 {
		t.row("No worker is running.")
	} else {
		t.row("WORKER", "VERSION", "BUSY", "STARTED", "SERVES")
	}
	for _, worker := range s.Workers {
		t.row(worker.ID, worker.Version, fmt.Sprintf("%d/%d", worker.Busy, worker.Slots), when(worker.Started), cmp.Or(worker.Scope, "all"))
	}
	t.Flush()
	if s.Steps[messages.Dead] > 0 {
		fmt.Fprintln(w, "\n'qfleet dlq list' shows the dead letters.")
	}
}

func overBudget(h fleet.Held) string {
	what := words.Count(h.Deletions, "deletion")
	if h.Critical > 0 {
		what += fmt.Sprintf(" (%d critical)", h.Critical)
	}
	return fmt.Sprintf("%s, as %s is over the deletion budget; revert it, or run 'qfleet approve --commit %s'", what, short(h.Commit), short(h.Commit))
}

// Hold is a step's deletions that wait for approval.
func Hold(step fleet.Step) []string {
	names := strings.Join(step.Hold.First, ", ")
	if more := step.Hold.Count - len(step.Hold.First); more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return []string{short(step.Hold.Commit) + ": " + names}
}

// Pauses writes a line for each pause.
func Pauses(w io.Writer, pauses messages.Pauses) {
	t := newTable(w)
	t.pauses(pauses)
	t.Flush()
}

func (t table) pauses(pauses messages.Pauses) {
	for _, p := range pauses {
		t.row("Paused", fmt.Sprintf("%s, %s by %s: %s", p.Selector, when(p.Since), p.By, cmp.Or(p.Reason, "no reason was given")))
	}
}

func phases(t fleet.Tally) string {
	var parts []string
	for _, phase := range status.Phases {
		if t.Steps[phase] > 0 {
			parts = append(parts, fmt.Sprint(t.Steps[phase], " ", phase))
		}
	}
	if t.Discarded > 0 {
		parts = append(parts, fmt.Sprint(t.Discarded, " discarded"))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func clusterState(c fleet.Cluster) string {
	if c.Quarantine != "" {
		return "quarantined: " + c.Quarantine
	}
	c.Steps = maps.Clone(c.Steps)
	delete(c.Steps, messages.Done)
	state := strings.Replace(phases(c.Tally), "none", "up to date", 1)
	if c.Noted > 0 {
		state += "; warnings on " + words.Count(c.Noted, "step")
	}
	return state
}

// Remarks writes, under a title, up to most of the lines that say gives for steps.
func Remarks(w io.Writer, title string, steps []fleet.Step, most int, say func(fleet.Step) []string) {
	t, count := newTable(w), 0
	for _, step := range steps {
		for _, line := range say(step) {
			count++
			if count == 1 {
				fmt.Fprintf(w, "%s:\n", title)
			}
			if count <= most {
				t.row("  "+step.Target, step.Name(), line)
			}
		}
	}
	t.Flush()
	if count > most {
		fmt.Fprintln(w, "  and more; 'qfleet status TARGET' shows all of one target")
	}
}

// Planned is what a dry run would have written for a step.
func Planned(step fleet.Step) (lines []string) {
	for _, action := range step.Planned {
		lines = append(lines, action.String())
	}
	return lines
}

// Notes is a step's warnings.
func Notes(step fleet.Step) []string { return step.Notes }

// Reason is why a step is not done.
func Reason(step fleet.Step) []string {
	if step.Error == "" {
		return []string{phaseOf(step)}
	}
	return []string{phaseOf(step) + ": " + firstLine(step.Error)}
}

func phaseOf(step fleet.Step) string {
	switch {
	case step.Discarded:
		return "discarded"
	case step.Running && step.Phase != messages.Dead:
		return "running"
	}
	return string(step.Phase)
}

// Target writes a target's steps and recent actions.
func Target(w io.Writer, target fleet.Target) {
	if target.Worker != "" {
		Line(w, "%s is running on %s.", target.Target, target.Worker)
	}
	if len(target.Steps) == 0 {
		Line(w, "%s has no steps outside its namespaces.", target.Target)
		return
	}
	t := newTable(w)
	t.row("STEP", "PHASE", "COMMIT", "RAN", "NEXT", "ATTEMPTS")
	for _, step := range target.Steps {
		t.row(step.Name(), phaseOf(step), short(step.Commit), when(step.Ran), when(step.Due), step.Attempts)
	}
	t.Flush()
	for _, step := range target.Steps {
		lines := slices.Concat(strings.FieldsFunc(step.Error, func(r rune) bool { return r == '\n' }), step.Notes)
		for _, line := range Planned(step) {
			lines = append(lines, "would "+line)
		}
		if len(lines) > 0 {
			fmt.Fprintln(w)
			Line(w, "%s:", step.Name())
		}
		for _, line := range lines {
			Line(w, "  %s", line)
		}
	}
	if len(target.Recent) > 0 {
		t.row()
		t.row("WHEN", "COMMIT", "STEP", "ACTION")
	}
	for _, action := range slices.Backward(target.Recent) {
		t.row(when(action.At), short(action.Commit), action.Step, action.Summary)
	}
	t.Flush()
}
