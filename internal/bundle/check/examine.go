package check

import (
	"context"
	"slices"
	"strings"

	"qfleet/internal/base/panics"
	"qfleet/internal/base/parallel"
	"qfleet/internal/base/words"
	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
)

// examined is what the rules have found in one file. It keeps no bundle alive.
type examined struct {
	fileID
	faults    []diagnostic.Diagnostic
	names     []heldName
	questions []question
	// located is set once faults and names have their lines.
	located bool
}

// examineAll returns nil in the place of a file that is gone, or of which nothing need be kept.
func (p *pass) examineAll(ids []fileID) []*examined {
	files := make([]*examined, len(ids))
	inParallel(len(ids), func(i int) { files[i] = p.examine(ids[i]) })
	return files
}

func (p *pass) examine(id fileID) *examined {
	file := id.siblings(p.bundle).Get(id.path)
	if file == nil {
		return nil
	}
	var report Report
	others := &recorder{bundle: p.bundle}
	err := panics.Catch(func() error {
		if id.dir == bundle.ResourcesDir {
			report.Diagnostics = p.rules.Resource(file)
		} else {
			report = p.rules.Datafile(file, others)
		}
		return nil
	})
	if err != nil {
		report.Diagnostics = []diagnostic.Diagnostic{{Severity: diagnostic.Error, Code: diagnostic.Unchecked, Message: "the file cannot be checked: " + err.Error()}}
	}
	if len(report.Diagnostics)+len(report.Names)+len(others.asked) == 0 {
		return nil
	}
	f := &examined{fileID: id, faults: bounded(report.Diagnostics), questions: others.asked}
	for _, n := range report.Names {
		f.names = append(f.names, hold(n))
	}
	return f
}

// MostKept is how many faults of one code are kept of a file. That is more than are shown,
// as those of references may yet be excused.
const MostKept = 10 * diagnostic.MostPerFile

func bounded(faults []diagnostic.Diagnostic) (kept []diagnostic.Diagnostic) {
	type class struct {
		diagnostic.Code
		diagnostic.Severity
	}
	counts := map[class]int{}
	for _, d := range faults {
		c := class{d.Code, d.Severity}
		counts[c]++
		if counts[c] > MostKept {
			continue
		}
		d.Message = words.Printable(words.Shorten(d.Message, diagnostic.LongestMessage))
		kept = append(kept, d)
	}
	return kept
}

// locate parses the file's text, which only a file with a fault is worth.
func (f *examined) locate(b *bundle.Bundle) {
	if f.located {
		return
	}
	f.located = true
	text := b.Text(f.path)
	if f.dir == bundle.ResourcesDir {
		text = []byte(b.Resources.Get(f.path).Value().Get("content").Text)
	}
	locator := bundle.NewLocator(f.path, text)
	for i := range f.faults {
		if d := &f.faults[i]; d.Line == 0 {
			d.Line, d.Column = locator.Locate(d.At)
		}
	}
	for i := range f.names {
		n := &f.names[i]
		n.line, n.column = locator.Locate(n.at)
	}
}

func (f *examined) hasUnknownSchema() bool {
	return f != nil && slices.ContainsFunc(f.faults, func(d diagnostic.Diagnostic) bool {
		return d.Code == diagnostic.UnknownSchema && d.IsError()
	})
}

// clonePath frees a path from the decoded file whose text its keys are pieces of.
func clonePath(at diagnostic.Path) diagnostic.Path {
	at = slices.Clone(at)
	for i := range at {
		at[i].Key = strings.Clone(at[i].Key)
	}
	return at
}

func inParallel(count int, do func(i int)) {
	err := parallel.Compute(context.Background(), count, func(i int) error {
		do(i)
		return nil
	})
	if err != nil {
		panic(err) // It is one, from another goroutine. No file may pass unexamined.
	}
}
