// Package builtin has the rules that need no JSON Schemas. They know only the built-in
// GraphQL schema, which is a subset, so a name that is near none of its names passes.
package builtin

import (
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
