package resources

import (
	"context"
	"fmt"

	"qfleet/integrations"
	"qfleet/internal/fault"
	"qfleet/internal/lookup"
	"qfleet/internal/py"
	"qfleet/internal/queries"
	"qfleet/internal/spec"
	"qfleet/internal/templates"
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
		return "", false, fault.Permanent("%s: the entry for %s: %q is not a type of %s", m.file, e.Resource.Path, queries.Value(e.Type), e.Provider)
	}
	if m.variables == nil {
		if m.variables, err = m.resourceVariables(ctx); err != nil {
			return "", false, err
		}
	}
	result, err := templates.Render(ctx, templates.Template{
		Path: source, Text: text, ExtraCurly: curly, Variables: queries.Value(e.Variables), Resource: m.variables[index], Now: m.step.Now(),
	}, lookups{m})
	if !result.Until.IsZero() {
		m.set.Again = result.Until
	}
	return result.Text, result.Secret, err
}

// lookups is a template's way out.
type lookups struct{ *maker }

// outside is fetched only on use, as it makes every resync run the step.
func (l lookups) outside() *lookup.Lookups { return integrations.Shared(l.step, lookup.New) }

func (l lookups) Secret(ctx context.Context, path string, version int) (*py.Dict, error) {
	return l.secret(ctx, path, version)
}

func (l lookups) GitHub(ctx context.Context, repo, path, ref string) (string, error) {
	return l.outside().GitHub(ctx, l.step, repo, path, ref)
}

func (l lookups) S3(ctx context.Context, account, bucket, key, region string) (string, error) {
	return l.outside().S3(ctx, l.step, account, bucket, key, region)
}

func (l lookups) S3List(ctx context.Context, account, bucket, prefix, region string) ([]string, error) {
	return l.outside().S3List(ctx, l.step, account, bucket, prefix, region)
}

func (l lookups) Reachable(ctx context.Context, url string) (bool, error) {
	return l.outside().Reachable(ctx, url)
}

func (l lookups) ResourceFile(ctx context.Context, path string) (string, error) {
	if path == "" { // The server would answer with every file.
		return "", fault.Permanent("the path of the query's file is empty")
	}
	reply, err := queries.ResourceContent(ctx, l.step.GraphQL(), path)
	if fault.Is(err, fault.Hopeless) || err == nil && len(reply.Items) != 1 {
		return "", fault.Permanent("%s does not exist below resources/", path)
	} else if err != nil {
		return "", fmt.Errorf("reading %s: %w", path, err)
	}
	return reply.Items[0].Content, nil
}

func (l lookups) Query(ctx context.Context, query string) ([]byte, error) {
	return l.step.Ask(ctx, spec.Query{Text: query})
}
