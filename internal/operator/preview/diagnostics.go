package preview

import (
	"context"
	"slices"
	"strings"

	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/core/spec"
	"qfleet/internal/operator/validate"
)

// faults tells the diagnostics of one bundle from those of another.
type faults map[[2]string]int

func faultsOf(list []diagnostic.Diagnostic) faults {
	known := faults{}
	for _, d := range list {
		known[[2]string{d.File, d.Key()}]++
	}
	return known
}

// take reports whether d is among them. A fault that was there once accounts for only one.
func (f faults) take(d diagnostic.Diagnostic) bool {
	key := [2]string{d.File, d.Key()}
	f[key]--
	return f[key] >= 0
}

// reportFiles adds what is wrong with the files themselves. An invalid file is among the
// Problems too, where only its first error is named.
func (p *planner) reportFiles(r *Report) {
	old, oldProblems := faults{}, map[spec.Problem]bool{}
	if p.base != nil {
		old = faultsOf(p.base.Diagnostics)
		for _, problem := range p.base.Problems {
			oldProblems[problem] = true
		}
	}
	invalid := map[string]bool{}
	for _, d := range p.bundle.Diagnostics {
		invalid[d.File] = invalid[d.File] || d.IsError()
		if before := old.take(d); before && d.IsError() {
			r.Notes = append(r.Notes, Remark{Text: unreadableBefore + strings.TrimPrefix(d.String(), bundle.DataDir), Before: true})
		} else {
			r.addDiagnostic(d, before)
		}
	}
	for _, problem := range p.bundle.Problems {
		switch {
		case invalid[bundle.DataDir+problem.File]:
		case oldProblems[problem]:
			r.Notes = append(r.Notes, Remark{Text: unreadableBefore + problem.Error, Before: true})
		default:
			r.Errors = append(r.Errors, Remark{Text: problem.Error})
		}
	}
}

const unreadableBefore = "unreadable in the base too: "

func (r *Report) addDiagnostic(d diagnostic.Diagnostic, before bool) {
	switch {
	case before:
		r.Notes = append(r.Notes, Remark{Text: d.String() + wasThereBefore, Before: true})
	case d.IsError():
		r.Errors = append(r.Errors, Remark{Text: d.String()})
	default:
		r.Warnings = append(r.Warnings, d.String())
	}
}

// reportManifests adds what validate finds in the manifests of the visited steps, and no server has said.
func (p *planner) reportManifests(ctx context.Context, r *Report, visits []*visit) error {
	found, err := p.inspect(ctx, p.bundle, visits)
	said := r.saidByFile(found)
	found = slices.DeleteFunc(found, func(d diagnostic.Diagnostic) bool { return !said.lacks(d) })
	if err != nil || len(found) == 0 {
		return err
	}
	var old []diagnostic.Diagnostic
	if p.base != nil {
		if old, err = p.inspect(ctx, p.base, visits); err != nil {
			return err
		}
	}
	before := faultsOf(old)
	for _, d := range found {
		if d.Code == diagnostic.ManifestField && !p.env.Strict {
			d.Severity = diagnostic.Warning // The server drops the field, and takes the rest.
		}
		r.addDiagnostic(d, before.take(d))
	}
	return nil
}

// inspect takes the bundle's version of the visited steps.
func (p *planner) inspect(ctx context.Context, b *Bundle, visits []*visit) ([]diagnostic.Diagnostic, error) {
	var specs []*spec.Spec
	for _, v := range visits {
		if s := b.Specs[v.target]; s != nil {
			s = s.Clone()
			s.Parts = slices.DeleteFunc(s.Parts, func(part spec.Part) bool { return !v.steps[part.Step()] })
			specs = append(specs, s)
		}
	}
	return validate.Steps{Snapshot: b.snapshot, Result: b.Result, Integrations: p.env.Integrations}.Inspect(ctx, specs)
}

// sayings is what a report has on one file.
type sayings struct {
	// passed says that a server has taken its object in a dry run.
	passed bool
	// failures are errors and refusals. Others are warnings and notes.
	failures, others []string
}

type sayingsByFile map[string]*sayings

// saidByFile collects them for the files that the diagnostics are in.
func (r *Report) saidByFile(found []diagnostic.Diagnostic) sayingsByFile {
	said := sayingsByFile{}
	for _, d := range found {
		if said[d.File] == nil {
			said[d.File] = r.saidOf(strings.TrimPrefix(d.File, bundle.DataDir))
		}
	}
	return said
}

func (r *Report) saidOf(source string) *sayings {
	s := &sayings{}
	for _, c := range r.Changes {
		if c.Source != source {
			continue
		}
		s.passed = s.passed || c.Refusal == "" && c.Unchecked == "" && !c.Recreates
		s.others = append(s.others, c.Warnings...)
		if c.Refusal != "" {
			s.failures = append(s.failures, c.Refusal)
		}
	}
	mentions := func(remarks []Remark) (texts []string) {
		for _, remark := range remarks {
			if strings.Contains(remark.Text, source) {
				texts = append(texts, remark.Text)
			}
		}
		return texts
	}
	s.failures = append(s.failures, mentions(r.Errors)...)
	s.others = append(s.others, mentions(r.Notes)...)
	return s
}

// lacks reports whether a diagnostic is news.
func (said sayingsByFile) lacks(d diagnostic.Diagnostic) bool {
	s := said[d.File]
	switch d.Code {
	case diagnostic.DuplicateKey:
		return true
	case diagnostic.ManifestField:
		namesField := func(text string) bool { return strings.Contains(text, d.At[len(d.At)-1].Key) }
		return !s.passed && !slices.ContainsFunc(slices.Concat(s.failures, s.others), namesField)
	case diagnostic.Manifest:
		return d.IsError() && !s.passed && len(s.failures) == 0
	}
	return false // Rendering with the real secrets has said it.
}

// Cautions has the faults that keep no file from being read.
func (b *Bundle) Cautions() (warnings []string) {
	failed := map[string]bool{}
	for _, problem := range b.Problems {
		failed[bundle.DataDir+problem.File] = true
	}
	for _, d := range b.Diagnostics {
		if !failed[d.File] {
			warnings = append(warnings, d.String())
		}
	}
	return warnings
}
