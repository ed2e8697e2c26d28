package preview

import (
	"fmt"
	"io"
	"strings"

	"qfleet/internal/base/diff"
	"qfleet/internal/base/words"
	"qfleet/internal/plan"
)

// Print writes the report for a terminal or a log.
func (r *Report) Print(w io.Writer, colour bool) {
	paint := func(code, text string) {
		text = words.Printable(text)
		if colour && code != "" {
			text = "\x1b[" + code + "m" + text + "\x1b[0m"
		}
		fmt.Fprintln(w, text)
	}
	colours := map[byte]string{'+': "32", '-': "31", '~': "33", '!': "1;31"}
	for _, changes := range byTarget(r.Changes) {
		paint("1", changes[0].Target)
		for _, c := range changes {
			for _, line := range append(c.heading(), c.body()...) {
				paint(colours[line.Sign], spell(line))
			}
		}
		fmt.Fprintln(w)
	}
	for _, note := range r.allNotes() {
		paint("", "note: "+note)
	}
	for _, warning := range r.Warnings {
		paint(colours['!'], "warning: "+warning)
	}
	for _, remark := range r.Errors {
		paint(colours['!'], "error: "+remark.String())
	}
	paint("1", "Plan: "+r.Totals.String())
}

func (r *Report) allNotes() (notes []string) {
	for _, target := range r.Left {
		notes = append(notes, target+" leaves the bundle; its objects stay")
	}
	for _, note := range r.Notes {
		notes = append(notes, note.String())
	}
	return notes
}

// byTarget splits changes that are in order of target.
func byTarget(changes []Change) (groups [][]Change) {
	for i, c := range changes {
		if i == 0 || c.Target != changes[i-1].Target {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], c)
	}
	return groups
}

// heading says what happens to the object.
func (c Change) heading() []diff.Line {
	sign := map[string]byte{plan.Create: '+', plan.Delete: '-'}[c.Verb]
	if sign == 0 {
		sign = '~'
	}
	lines := []diff.Line{{Sign: sign, Text: c.String() + "  [" + strings.TrimSuffix(c.Integration+": "+c.Source, ": ") + "]"}}
	say := func(when bool, sign byte, text string) {
		if when {
			lines = append(lines, diff.Line{Sign: sign, Text: "  " + text})
		}
	}
	say(c.Recreates, '!', "recreates the object: an immutable field changes")
	say(c.Refusal != "", '!', "refused: "+markedOld(c.Refusal, c.Before))
	for _, warning := range c.Warnings {
		say(true, '!', "warning: "+warning)
	}
	say(c.Unchecked != "", '#', "unchecked: "+c.Unchecked)
	say(c.Restamps, '#', "only restamps: no field changes")
	return lines
}

// body is the diff.
func (c Change) body() (lines []diff.Line) {
	if c.Object != nil {
		lines = diff.Whole('+', c.Object)
	}
	for _, f := range c.Fields {
		lines = append(lines, diff.Lines(f.Op, f.Path, f.Old, f.New)...)
	}
	for line := range strings.Lines(c.Log) {
		lines = append(lines, diff.Line{Sign: '#', Text: strings.TrimRight(line, "\r\n")})
	}
	for i := range lines {
		lines[i].Text = "    " + lines[i].Text
	}
	return lines
}

func spell(line diff.Line) string { return string(line.Sign) + " " + line.Text }
