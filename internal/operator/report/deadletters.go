package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/operator/fleet"
)

// Letters writes one line for each cause of the dead letters, the largest first.
func Letters(w io.Writer, letters []fleet.Step) {
	if len(letters) == 0 {
		fmt.Fprintln(w, "No dead letters.")
		return
	}
	var groups [][]fleet.Step
	index := map[string]int{}
	for _, letter := range letters {
		if _, known := index[letter.Cause]; !known {
			index[letter.Cause] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[letter.Cause]] = append(groups[index[letter.Cause]], letter)
	}
	slices.SortStableFunc(groups, func(a, b []fleet.Step) int { return cmp.Compare(len(b), len(a)) })
	t := newTable(w)
	t.row("CAUSE", "COUNT", "OLDEST", "INTEGRATION", "TARGETS", "ERROR")
	for _, group := range groups {
		var targets, integrations []string
		oldest, text := group[0].Since, firstLine(group[0].Error)
		for _, letter := range group {
			targets = append(targets, letter.Target)
			integrations = append(integrations, letter.Integration)
			if letter.Since.Before(oldest) {
				oldest = letter.Since
			}
			if letter.Error != group[0].Error {
				text = group[0].CauseText
			}
		}
		slices.Sort(integrations)
		t.row(group[0].Cause, len(group), when(oldest), words.Some(slices.Compact(integrations)), words.Some(slices.Compact(targets)), text)
	}
	t.Flush()
	fmt.Fprintf(w, "\n%s with %s. Next: 'qfleet dlq show TARGET', or 'qfleet dlq replay --cause CAUSE'.\n", words.Count(len(letters), "dead letter"), words.Count(len(groups), "cause"))
}

// Letter writes all that is known of each dead letter.
func Letter(w io.Writer, letters []fleet.Step) {
	t := newTable(w)
	for i, letter := range letters {
		if i > 0 {
			t.row()
		}
		t.row("Target", letter.Target)
		t.row("Integration", letter.Name())
		t.lines("Error", letter.Error)
		t.row("Cause", letter.Cause)
		t.row("Attempts", fmt.Sprintf("%d; dead since %s, last tried %s", letter.Attempts, when(letter.Since), when(letter.Ran)))
		t.row("Commit", letter.Commit)
		t.lines("Look at", strings.Join(letter.Files, "\n"))
		if len(letter.Notes) > 0 {
			t.lines("Notes", strings.Join(letter.Notes, "\n"))
		}
		if letter.Discarded {
			t.row("Discarded", "until its spec changes")
		}
	}
	t.Flush()
}

// Acted says what a replay or a discard did, or would do.
func Acted(w io.Writer, verb string, letters []fleet.Step) {
	if len(letters) == 0 {
		fmt.Fprintln(w, "No dead letters. One that was discarded counts only if you name its target.")
		return
	}
	Remarks(w, verb+" "+words.Count(len(letters), "dead letter"), letters, 20, func(letter fleet.Step) []string {
		return []string{"at commit " + short(letter.Commit)}
	})
}
