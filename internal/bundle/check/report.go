package check

import (
	"maps"
	"slices"

	"qfleet/internal/core/diagnostic"
)

// report finishes the diagnostics of the unreported files.
func (p *pass) report() {
	p.markRenamed()
	files := slices.Collect(maps.Keys(p.unreported))
	rivals := p.rivalsOf(files)
	reports := make([][]diagnostic.Diagnostic, len(files))
	inParallel(len(files), func(i int) { reports[i] = p.reportOf(files[i], rivals) })
	for i, f := range files {
		if len(reports[i]) == 0 {
			delete(p.reports, f.name())
		} else {
			p.reports[f.name()] = reports[i]
		}
	}
}

func (p *pass) reportOf(f *examined, rivals rivals) []diagnostic.Diagnostic {
	f.locate(p.bundle)
	report := rivals.faultsOf(f)
	for _, d := range f.faults {
		if id, isReference := targetOf(d); isReference {
			t := p.targets[id]
			if t.excuses {
				continue
			}
			d = t.explain(d)
		}
		report = append(report, d)
	}
	name := f.name()
	for i := range report {
		report[i].File = name
	}
	diagnostic.Sort(report)
	return firstOf(slices.CompactFunc(report, isSame))
}

func isSame(a, b diagnostic.Diagnostic) bool {
	return a.Code == b.Code && a.Message == b.Message && slices.Equal(a.At, b.At)
}

// firstOf cuts a file's sorted diagnostics to the limit. No warning takes an error's place.
func firstOf(report []diagnostic.Diagnostic) []diagnostic.Diagnostic {
	if len(report) <= diagnostic.MostPerFile {
		return report
	}
	kept := make([]diagnostic.Diagnostic, 0, diagnostic.MostPerFile)
	for _, severity := range []diagnostic.Severity{diagnostic.Error, diagnostic.Warning} {
		for _, d := range report {
			if d.Severity == severity && len(kept) < diagnostic.MostPerFile {
				kept = append(kept, d)
			}
		}
	}
	diagnostic.Sort(kept)
	kept[len(kept)-1].Message += " (the file has more faults than are shown)"
	return kept
}
