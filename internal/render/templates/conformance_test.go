package templates

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/conformance"
)

func TestConformanceTemplates(t *testing.T) {
	var file struct {
		world
		Now       time.Time
		RepoURL   string `json:"repo_url"`
		Namespace json.RawMessage
		Cases     []struct {
			Name, Template                 string
			Type, Variables, Output, Error *string
			SHA256Sum                      string
			GraphQL                        []exchange
		}
	}
	conformance.Load(t, "templates.json", &file)
	require.NotEmpty(t, file.Cases)
	namespace, err := py.ParseJSON(file.Namespace)
	require.NoError(t, err)
	orNone := func(s *string) any {
		if s == nil {
			return nil
		}
		return *s
	}

	const path = "/demo/template.yml"
	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			kind, _ := orNone(c.Type).(string)
			variables, _ := orNone(c.Variables).(string)
			outside := file.world
			outside.exchanges = c.GraphQL
			template := Template{
				Path: path, Text: c.Template, ExtraCurly: strings.HasSuffix(kind, "extracurlyjinja2"), Variables: variables, Now: file.Now,
				Resource: given(py.DictOf(
					"provider", "resource-template", "resource", py.DictOf("content", c.Template, "path", path, "schema", nil),
					"type", orNone(c.Type), "variables", orNone(c.Variables), "validate_alertmanager_config", nil,
					"alertmanager_config_key", nil, "enable_query_support", nil, "namespace", namespace)),
			}
			result, err := Render(t.Context(), template, &outside)
			if c.Error != nil {
				require.Error(t, err)
				assert.Regexp(t, `^`+path+`:[1-9]\d*: .+$`, err.Error())
				assert.NotContains(t, err.Error(), "internal error")
				assert.True(t, fault.Is(err, fault.Permanent), err)
				return
			}
			require.NoError(t, err)
			require.NotNil(t, c.Output)
			require.Equal(t, *c.Output, result.Text)
			outside.exchanges = c.GraphQL
			for _, failure := range Try(t.Context(), template, &outside).Failures {
				assert.True(t, failure.Doubtful, "with placeholders: %v", failure)
			}
			if c.SHA256Sum == "" {
				return
			}
			body, err := manifest.ParseBody([]byte(result.Text))
			require.NoError(t, err)
			manifest.LinkRules(body, file.RepoURL+"/blob/master/resources"+path)
			object, err := manifest.New(body, path)
			require.NoError(t, err)
			hash, err := object.Hash()
			require.NoError(t, err)
			assert.Equal(t, c.SHA256Sum, hash)
		})
	}
}
