package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"text/tabwriter"
	"time"
)

const (
	met    = "met"
	missed = "MISSED"
	// noAim is for a figure that is only reported.
	noAim = -1
)

type row struct{ name, figure, baseline, ratio, aim, verdict, note string }

// section is one table of the report.
type section struct {
	title string
	rows  []row
}

func (s *section) add(r row) { s.rows = append(s.rows, r) }

// ratio adds a time that should be at most aim times its baseline.
func (s *section) ratio(name string, figure, baseline time.Duration, aim float64, note string) {
	ratio := float64(figure) / float64(baseline)
	r := row{name: name, figure: duration(figure), baseline: duration(baseline), ratio: fmt.Sprintf("%.2fx", ratio), note: note}
	if aim != noAim {
		r.aim, r.verdict = fmt.Sprintf("<= %gx", aim), verdict(ratio <= aim)
	}
	s.add(r)
}

func (s *section) count(name string, figure, most int, note string) {
	s.add(row{name: name, figure: strconv.Itoa(figure), aim: fmt.Sprint("<= ", most), verdict: verdict(figure <= most), note: note})
}

func (s *section) memory(name string, p *process, aimMiB float64) {
	peak := p.peakMiB()
	if peak == 0 {
		s.add(row{name: name, note: "not measured: it needs Linux"})
		return
	}
	r := row{name: name, figure: fmt.Sprintf("%.0f MiB", peak), note: "peak resident"}
	if aimMiB != noAim {
		r.aim, r.verdict = fmt.Sprintf("< %g MiB", aimMiB), verdict(peak < aimMiB)
	}
	s.add(r)
}

func (s *section) print(out io.Writer) error {
	if len(s.rows) == 0 {
		return nil
	}
	fmt.Fprintf(out, "\n%s\n", s.title)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "ROW\tFIGURE\tBASELINE\tRATIO\tAIM\tRESULT\tNOTES")
	for _, r := range s.rows {
		for _, cell := range []string{r.name, r.figure, r.baseline, r.ratio, r.aim, r.verdict} {
			fmt.Fprint(w, cmp.Or(cell, "-"), "\t")
		}
		fmt.Fprintln(w, r.note)
	}
	return w.Flush()
}

func verdict(good bool) string {
	if good {
		return met
	}
	return missed
}

func duration(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case d.Abs() >= time.Second:
		return fmt.Sprintf("%.2f s", d.Seconds())
	case d.Abs() >= 10*time.Millisecond:
		return fmt.Sprintf("%.0f ms", ms)
	default:
		return fmt.Sprintf("%.2f ms", ms)
	}
}
