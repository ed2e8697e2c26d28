// Package builtin has the rules that need no JSON Schemas. They know only the built-in
// GraphQL schema, which is a subset, so a name that is near none of its names passes.
package builtin

import (
	"slices"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/check"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/core/diagnostic"
)

// Rules is a check.Rules.
type Rules struct {
	model *model
	// onlyRefs leaves out all but where the references of the built-in fields lead.
	onlyRefs bool
}

// New returns all the rules. They accept whatever the bundle's own schema, site, has.
func New(site *schema.Schema) *Rules { return &Rules{model: newModel(site)} }

// References returns the rules for where the $refs in the built-in schema's fields lead.
func References(site *schema.Schema) *Rules { return &Rules{model: newModel(site), onlyRefs: true} }

// Datafile implements check.Rules.
func (r *Rules) Datafile(f *bundle.File, others check.Others) check.Report {
	s := r.model.files[f.Schema]
	if r.onlyRefs && (s == nil || !mayRefer(f)) {
		return check.Report{}
	}
	w := &walk{Rules: r, others: others}
	content := w.file(f)
	if s == nil || r.onlyRefs {
		return check.Report{Diagnostics: w.found}
	}
	return check.Report{Diagnostics: w.found, Names: namesOf(content, s)}
}

// Resource implements check.Rules. What a resource must be depends on who uses it.
func (*Rules) Resource(*bundle.File) []diagnostic.Diagnostic { return nil }

// Beside adds to the rules of JSON Schemas the unique names that those cannot state.
func Beside(rules check.Rules, site *schema.Schema) check.Rules {
	return beside{rules, newModel(site)}
}

type beside struct {
	check.Rules
	model *model
}

func (b beside) Datafile(f *bundle.File, others check.Others) check.Report {
	s := b.model.files[f.Schema]
	if s == nil {
		return b.Rules.Datafile(f, others)
	}
	content := f.Value() // Held from here on, so that it is decoded once.
	report := b.Rules.Datafile(f, others)
	theirs := report.Names
	for _, name := range namesOf(content, s) {
		if !slices.ContainsFunc(theirs, func(n check.Name) bool { return slices.Equal(n.At, name.At) }) {
			report.Names = append(report.Names, name)
		}
	}
	return report
}
