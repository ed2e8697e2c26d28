// Package report writes what package fleet knows as text for people.
package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"qfleet/internal/base/words"
)

// table aligns columns. Each cell is made safe for a terminal.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer) table { return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = words.Printable(fmt.Sprint(cell))
	}
	for len(texts) > 0 && texts[len(texts)-1] == "" {
		texts = texts[:len(texts)-1]
	}
	fmt.Fprintln(t, strings.Join(texts, "\t"))
}

// lines gives a label to the first line of a text, and indents the others.
func (t table) lines(label, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		t.row(label, line)
		label = ""
	}
}

// Line writes one line that is safe for a terminal.
func Line(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, words.Printable(fmt.Sprintf(format, args...)))
}

func short(commit string) string { return commit[:min(len(commit), 10)] }

func firstLine(text string) string {
	line, rest, more := strings.Cut(text, "\n")
	if more {
		line += fmt.Sprintf(" (and %d more)", strings.Count(rest, "\n")+1)
	}
	return line
}

func span(d time.Duration) string {
	switch d = d.Abs(); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", int(d.Seconds()))
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	}
	return fmt.Sprintf("%dd", int(d.Hours()/24))
}

// when gives "3m ago" or "in 5s".
func when(t time.Time) string {
	switch d := time.Until(t); {
	case t.IsZero():
		return "-"
	case d >= time.Second:
		return "in " + span(d)
	default:
		return span(d) + " ago"
	}
}
