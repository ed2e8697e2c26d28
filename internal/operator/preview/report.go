package preview

import (
	"fmt"
	"strings"

	"qfleet/internal/base/diff"
	"qfleet/internal/base/words"
	"qfleet/internal/core/budget"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// Report is what a bundle would change. It holds no secret.
type Report struct {
	Totals  Totals   `json:"totals"`
	Changes []Change `json:"changes"`
	// Left lists the targets that leave the bundle. Their objects stay.
	Left   []string `json:"left"`
	Notes  []Remark `json:"notes"`
	Errors []Remark `json:"errors"`
	// Warnings are of files, of bindings to missing roles, of the base and of the deletion budget.
	Warnings []string `json:"warnings"`
}

func newReport() *Report {
	return &Report{Changes: []Change{}, Left: []string{}, Notes: []Remark{}, Errors: []Remark{}, Warnings: []string{}}
}

// Stopped is the report of a plan that an error has ended before it visited anything.
func Stopped(reason string) *Report {
	r := newReport()
	r.Errors, r.Totals.Errors = []Remark{{Text: reason}}, 1
	return r
}

// CheckBudget warns of deletions that a fleet with these limits would hold.
func (r *Report) CheckBudget(limits budget.Limits) {
	charged := map[bool]int{}
	for _, c := range r.Changes {
		if c.charge != nil {
			charged[c.charge.Critical]++
		}
	}
	const remedy = "until 'qfleet approve --commit' releases them"
	if !limits.Allows(true, charged[true]) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("over the deletion budget: %d of namespaces, machine pools and external resources, where %d may go; they would be held %s",
			charged[true], limits.Critical, remedy))
	}
	if !limits.Allows(false, charged[false]) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("over the deletion budget: %s, where %d may go; the rest would be held %s", words.Count(charged[false], "object"), limits.Objects, remedy))
	}
}

// Totals sums up a report.
type Totals struct {
	// Targets counts those that were visited, with or without a change.
	Targets   int `json:"targets"`
	Create    int `json:"create"`
	Update    int `json:"update"`
	Delete    int `json:"delete"`
	Unchecked int `json:"unchecked"`
	Refused   int `json:"refused"`
	Errors    int `json:"errors"`
}

// Change is one write.
type Change struct {
	Target      string `json:"target"`
	Integration string `json:"integration"`
	plan.Summary
	Source string `json:"source,omitempty"`
	// Recreates says that an update deletes the object and creates it anew.
	Recreates bool `json:"recreates,omitempty"`
	// Restamps says that an update changes nothing but qontract's annotations.
	Restamps bool `json:"restamps,omitempty"`
	// Unchecked says why the server has not passed the write.
	Unchecked string `json:"unchecked,omitempty"`
	// Refusal is the error that the write would end in.
	Refusal string `json:"refusal,omitempty"`
	// Before says that the base's version would be refused in the same way.
	Before bool `json:"before,omitempty"`
	// Warnings are the server's, and name the fields that it would drop.
	Warnings []string `json:"warnings,omitempty"`
	// Object is what a create makes.
	Object manifest.Live `json:"object,omitempty"`
	Fields []Field       `json:"fields"`
	// Log is the output of a dry-run Job.
	Log string `json:"log,omitempty"`

	charge *budget.Charge
}

// Field is one field that changes.
type Field struct {
	Op   diff.Op `json:"op"`
	Path string  `json:"path"`
	Old  any     `json:"old,omitempty"`
	New  any     `json:"new,omitempty"`
}

// Failed reports whether the bundle would fail somewhere, or could not be checked.
func (r *Report) Failed() bool { return r.Totals.Refused+r.Totals.Errors > 0 }

func tally(changes []Change) (t Totals) {
	for _, c := range changes {
		switch c.Verb {
		case plan.Create:
			t.Create++
		case plan.Delete:
			t.Delete++
		default:
			t.Update++
		}
		if c.Refusal != "" {
			t.Refused++
		} else if c.Unchecked != "" {
			t.Unchecked++
		}
	}
	return t
}

// writes gives "1 to create, 2 to update", or "".
func (t Totals) writes() string {
	var parts []string
	for i, n := range []int{t.Create, t.Update, t.Delete, t.Unchecked, t.Refused} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", [...]string{"to create", "to update", "to delete", "unchecked", "refused"}[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// String gives one sentence.
func (t Totals) String() string {
	text := t.writes()
	switch {
	case t.Errors > 0:
		text = strings.TrimPrefix(text+", "+words.Count(t.Errors, "error"), ", ")
	case text == "":
		text = "no changes"
	}
	return text + " (" + words.Count(t.Targets, "target") + " visited)"
}
