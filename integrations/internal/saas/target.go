package saas

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/render/templates"
)

const (
	providerTemplate  = "openshift-template"
	providerDirectory = "directory"
	providerHelm      = "helm"
)

func (c *catalog) target(e *entry) target {
	own, err := c.renderOwn(e)
	t := target{
		member: member{
			UID: e.uid(), Namespace: e.namespaceTarget(), source: e.source(), Delete: e.deleted(),
			Config: e.config(own), ConfigKey: e.recordKey(),
		},
		Template:   e.template.Name,
		Path:       e.template.Path,
		Provider:   cmp.Or(e.template.Provider, providerTemplate),
		HashLength: min(40, cmp.Or(e.template.HashLength, c.settings.HashLength)),
		Levels:     []queries.SaasParameters{e.namespace.Environment.SaasParameters, e.file.SaasParameters, e.template.SaasParameters, own},
	}
	if name := queries.Value(e.declared.Name); name != "" {
		t.ConfigKey += "/" + name
	}
	switch {
	case err != nil:
	case !slices.Contains([]string{providerTemplate, providerDirectory, providerHelm}, t.Provider):
		err = fmt.Errorf("the provider is %s, %s or %s, and not %q", providerTemplate, providerDirectory, providerHelm, t.Provider)
	case t.Provider != providerDirectory:
		err = checkSecretPaths(t.Levels, e.file.AllowedPaths)
	}
	if t.HashLength < 1 {
		t.HashLength = 40
		err = errors.New("hash_length must be above 0")
	}
	if err != nil {
		t.Invalid = err.Error()
	}
	return t
}

func checkSecretPaths(levels []queries.SaasParameters, allowed []string) error {
	for _, level := range levels {
		for _, p := range level.Secrets {
			within := func(root string) bool { return strings.HasPrefix(path.Clean(p.Secret.Path)+"/", path.Clean(root)+"/") }
			if !slices.ContainsFunc(allowed, within) || slices.Contains(strings.Split(p.Secret.Path, "/"), "..") {
				return fmt.Errorf("the secret parameter %s: %s is not below one of allowedSecretParameterPaths", p.Name, p.Secret.Path)
			}
		}
	}
	return nil
}

// hasTags reports whether a target's own parameters may need their namespace.
func hasTags(p queries.SaasParameters) bool {
	return strings.Contains(p.Parameters, "{{") ||
		slices.ContainsFunc(p.Secrets, func(s queries.SecretParameter) bool { return strings.Contains(s.Secret.Path+s.Secret.Field, "{{") })
}

// renderOwn renders a target's own texts. Even one without tags loses its final newline.
func (c *catalog) renderOwn(e *entry) (own queries.SaasParameters, failure error) {
	variables := py.NewDict()
	if hasTags(e.declared.SaasParameters) {
		variables.Set("resource", py.DictOf("namespace", viewOf(c.byPath[e.namespace.Path], false)))
	}
	render := func(parameter any, text string) string {
		if !strings.ContainsAny(text, "{\r\n") {
			return text
		}
		rendered, err := templates.ExtraCurly(c.Context(), text, variables)
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("the target's parameter %s: %w", parameter, err))
			return text
		}
		return rendered
	}
	for _, p := range e.declared.Secrets {
		p.Secret.Path = render(p.Name, p.Secret.Path)
		p.Secret.Field = render(p.Name, p.Secret.Field)
		own.Secrets = append(own.Secrets, p)
	}
	own.Parameters = e.declared.Parameters
	if fields, ok := parseJSON(own.Parameters).(*py.Dict); ok {
		for key, value := range fields.All() {
			if text, ok := value.(string); ok {
				fields.Set(key, render(key, text))
			}
		}
		own.Parameters = pythonJSON(fields)
	}
	return own, failure
}

// parseJSON is nil for what is not JSON.
func parseJSON(text string) any {
	value, _ := py.ParseJSON([]byte(text))
	return value
}

// pythonJSON is for values that came from JSON, and so can go back.
func pythonJSON(value any) string {
	text, _ := py.MarshalJSON(py.FromPlain(value))
	return string(text)
}
