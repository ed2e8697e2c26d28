package preview

import (
	"fmt"
	"html"
	"math"
	"strings"

	"qfleet/internal/base/markdown"
	"qfleet/internal/base/words"
	"qfleet/internal/plan"
)

// Markdown returns the report as a comment for a merge request. To fit, it
// shortens the diffs first, and then the lists.
func (r *Report) Markdown() string {
	limits := []limit{{math.MaxInt, math.MaxInt, math.MaxInt}}
	for _, lines := range []int{math.MaxInt, 500, 100, 20, 5} {
		limits = append(limits, limit{width: 1000, lines: lines, items: math.MaxInt})
	}
	for items := 2000; items > 0; items = items * 3 / 4 {
		limits = append(limits, limit{width: 1000, items: items})
	}
	var text string
	for _, l := range limits {
		text = (&comment{limit: l}).write(r)
		if len(text) <= markdown.CommentLimit {
			break
		}
	}
	return text
}

// limit bounds the bytes of a line, the lines of a diff, and the items of a list.
type limit struct{ width, lines, items int }

type comment struct {
	limit
	strings.Builder
	// What was left out.
	cutLines, cutEnds, cutChanges, cutProblems, cutNotes int
}

func (c *comment) write(r *Report) string {
	fmt.Fprintf(c, "### qfleet plan: %s\n", r.Totals)

	var problems, risks []string
	for _, warning := range r.Warnings {
		risks = append(risks, "warning: "+warning)
	}
	for _, remark := range r.Errors {
		problems = append(problems, "error: "+remark.String())
	}
	for _, change := range r.Changes {
		object := change.Kind + "/" + change.Name
		for _, warning := range change.Warnings {
			risks = append(risks, "warning: "+change.Target+" "+warning)
		}
		switch {
		case change.Refusal != "":
			problems = append(problems, "refused: "+change.Target+" "+change.Verb+" "+object+": "+markedOld(change.Refusal, change.Before))
		case change.Recreates:
			risks = append(risks, "recreates: "+change.Target+" "+object)
		case change.Verb == plan.Delete:
			risks = append(risks, "deletes: "+change.Target+" "+object)
		}
	}
	c.fence("text", first(append(problems, risks...), c.items, &c.cutProblems))

	shown := len(first(r.Changes, c.items, &c.cutChanges))
	for _, changes := range byTarget(r.Changes) {
		if shown <= 0 {
			break
		}
		c.fold(c.code(changes[0].Target)+": "+tally(changes).writes(), "diff", c.diffs(changes[:min(shown, len(changes))]))
		shown -= len(changes)
	}
	if notes := r.allNotes(); len(notes) > 0 {
		c.fold(words.Count(len(notes), "note"), "text", first(notes, c.items, &c.cutNotes))
	}
	c.confess()
	return c.String()
}

func (c *comment) diffs(changes []Change) (lines []string) {
	for _, change := range changes {
		body, before := change.body(), c.cutLines
		for _, line := range append(change.heading(), first(body, c.lines, &c.cutLines)...) {
			lines = append(lines, spell(line))
		}
		if cut := c.cutLines - before; cut > 0 && c.lines > 0 {
			lines = append(lines, "#     … "+words.Count(cut, "more line"))
		}
	}
	return lines
}

// first returns up to n items, and adds the number of the others to cut.
func first[T any](items []T, n int, cut *int) []T {
	n = min(n, len(items))
	*cut += len(items) - n
	return items[:n]
}

func (c *comment) fold(summary, language string, lines []string) {
	fmt.Fprintf(c, "\n<details><summary>%s</summary>\n", summary)
	c.fence(language, lines)
	c.WriteString("\n</details>\n")
}

func (c *comment) fence(language string, lines []string) {
	clipped := make([]string, len(lines))
	for i, line := range lines {
		clipped[i] = c.clip(line)
	}
	c.WriteString(markdown.Fence(language, clipped))
}

var markup = strings.NewReplacer("`", "&#96;", "@", "&#64;")

// code writes users' text inside an HTML block, where a code span means nothing.
func (c *comment) code(text string) string {
	return "<code>" + markup.Replace(html.EscapeString(c.clip(text))) + "</code>"
}

func (c *comment) clip(line string) string {
	line = words.Printable(line)
	if len(line) <= c.width {
		return line
	}
	c.cutEnds++
	return strings.ToValidUTF8(line[:c.width], "") + "…"
}

// confess says what was left out.
func (c *comment) confess() {
	var parts []string
	for i, n := range []int{c.cutChanges, c.cutLines, c.cutProblems, c.cutNotes} {
		if n > 0 {
			parts = append(parts, words.Count(n, [...]string{"change", "diff line", "summary line", "note"}[i]))
		}
	}
	if c.cutEnds > 0 {
		parts = append(parts, "the end of "+words.Count(c.cutEnds, "long line"))
	}
	if len(parts) > 0 {
		fmt.Fprintf(c, "\nLeft out to fit a comment: %s. `qfleet plan -o text` prints everything.\n", strings.Join(parts, ", "))
	}
}
