package resources

import (
	"context"
	"fmt"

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

func (e entry) isExtraCurly() (bool, error) {
	curly, known := extraCurly[e.Provider][queries.Value(e.Type)]
	if !known {
		return false, fmt.Errorf("%q is not a type of %s", queries.Value(e.Type), e.Provider)
	}
	return curly, nil
}

// templateOf prepares the template of the entry at an index.
func (m *maker) templateOf(ctx context.Context, index int, source, text string) (t templates.Template, _ error) {
	e := m.declared.Entries[index]
	curly, err := e.isExtraCurly()
	if err != nil {
		return t, fault.Permanentf("%s: the entry for %s: %w", m.file, e.Resource.Path, err)
	}
	if problem := m.declared.Context.ClusterError; problem != "" {
		return t, fault.Permanentf("%s, and templates need it", problem)
	}
	return templates.Template{
		Path: source, Text: text, ExtraCurly: curly, Variables: queries.Value(e.Variables), Now: m.step.Now(),
		Resource: func() (*py.Dict, error) { return m.resourceVariable(ctx, index) },
	}, nil
}

func (m *maker) renderTemplate(ctx context.Context, index int, source, text string) (_ string, readSecret bool, _ error) {
	template, err := m.templateOf(ctx, index, source, text)
	if err != nil {
		return "", false, err
	}
	result, err := templates.Render(ctx, template, lookups{m.step.Lookups(), m})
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
