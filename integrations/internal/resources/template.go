package resources

import (
	"context"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/render/templates"
)

// extraCurly has the template types of each provider.
var extraCurly = map[string]map[string]bool{
	providerTemplate: {"": false, "jinja2": false, "extracurlyjinja2": true},
	providerRule:     {"resource-template-jinja2": false, "resource-template-extracurlyjinja2": true},
}

func (m *maker) renderTemplate(ctx context.Context, index int, source, text string) (_ string, readSecret bool, err error) {
	e := m.declared.Entries[index]
	curly, known := extraCurly[e.Provider][queries.Value(e.Type)]
	if !known {
		return "", false, fault.Permanentf("%s: the entry for %s: %q is not a type of %s", m.file, e.Resource.Path, queries.Value(e.Type), e.Provider)
	}
	if m.variables == nil {
		if m.variables, err = m.resourceVariables(ctx); err != nil {
			return "", false, err
		}
	}
	result, err := templates.Render(ctx, templates.Template{
		Path: source, Text: text, ExtraCurly: curly, Variables: queries.Value(e.Variables), Resource: m.variables[index], Now: m.step.Now(),
	}, lookups{m.step.Lookups(), m})
	if !result.Until.IsZero() {
		m.set.Again = result.Until
	}
	return result.Text, result.Secret, err
}

// lookups has a template's secrets read by the maker, which can make them up.
type lookups struct {
	templates.Lookups
	maker *maker
}

func (l lookups) Secret(ctx context.Context, path string, version int) (*py.Dict, error) {
	return l.maker.secret(ctx, path, version)
}
