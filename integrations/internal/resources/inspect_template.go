package resources

import (
	"context"
	"slices"
	"strings"

	"qfleet/internal/compat/jinja"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/core/inspection"
	"qfleet/internal/kube/lint"
	"qfleet/internal/render/templates"
)

// template tries an entry's template, and adds its failures to the object. It returns
// what is found in the rendered text, with the template's lines; nil if there is no text.
func (in inspector) template(ctx context.Context, index int, text string, object *inspection.Object) (*lint.Manifest, error) {
	e := in.declared.Entries[index]
	if _, err := e.isExtraCurly(); err != nil {
		d := faultf(diagnostic.Template, 0, "%v", err)
		object.Faults = append(object.Faults, inspection.Fault{Diagnostic: d, InDatafile: inspection.InEntry("type")})
		return nil, nil
	}
	template, err := in.templateOf(ctx, index, object.Resource, text)
	if err != nil {
		return nil, err
	}
	trial := templates.Try(ctx, template, in.step.Lookups())
	for _, failure := range trial.Failures {
		object.Faults = append(object.Faults, faultOf(failure, object.Resource))
	}
	if !trial.Finished {
		return nil, ctx.Err()
	}
	found := *in.texts.lint(trial.Text, e, trial.Guessed)
	starts := lineStarts(trial.Text)
	lineOf := func(line int) int { return trial.LineOf(starts[min(max(line, 1), len(starts))-1]) }
	found.KindLine, found.NameLine, found.NamespaceLine = lineOf(found.KindLine), lineOf(found.NameLine), lineOf(found.NamespaceLine)
	found.Faults = slices.Clone(found.Faults)
	for i := range found.Faults {
		d := &found.Faults[i]
		d.Line, d.Column = lineOf(d.Line), 0
	}
	return &found, nil
}

// lineStarts has the offset of each line's first character after its indentation, which
// the line before may have written.
func lineStarts(text string) []int {
	starts, offset := make([]int, 0, strings.Count(text, "\n")+1), 0
	for line := range strings.SplitSeq(text, "\n") {
		starts = append(starts, offset+len(line)-len(strings.TrimLeft(line, " ")))
		offset += len(line) + 1
	}
	return starts
}

func faultOf(failure jinja.Failure, resource string) inspection.Fault {
	message := strings.ReplaceAll(failure.Message, jinja.Placeholder, "…")
	fault := inspection.Fault{Diagnostic: faultf(diagnostic.Template, failure.Line, "%s", message)}
	fault.File = resource
	if failure.Undefined != "" {
		fault.Code, fault.Subject = diagnostic.Undefined, failure.Undefined
	}
	if isVariable := failure.Undefined != "" && failure.Keys == nil; isVariable {
		fault.InDatafile = inspection.InEntry("variables")
	}
	if failure.Doubtful {
		fault.Diagnostic = lint.Doubt(fault.Diagnostic)
	}
	return fault
}
