package resources

import (
	"context"
	"fmt"

	"qfleet/integrations"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/secrets"
)

// maker makes the objects of one namespace file.
type maker struct {
	step     *integrations.Step
	file     string
	declared *declared
	set      *apply.Set
	secret   func(ctx context.Context, path string, version int) (*py.Dict, error)
	// placeholder is set if secret makes its values up. Nothing is validated then.
	placeholder bool

	// variables holds each entry's "resource" variable, once a template needs one.
	variables []*py.Dict
}

// make makes the object of the entry at an index.
func (m *maker) make(ctx context.Context, index int) (*manifest.Object, error) {
	e := m.declared.Entries[index]
	switch {
	case e.Missing != "":
		return nil, fault.Permanentf("%s", e.Missing)
	case e.Provider == providerSecret:
		return m.vaultSecret(ctx, e)
	}
	source, readSecret := "resources"+e.Resource.Path, false
	text, err := m.step.Text(ctx, e.Content)
	if err == nil && e.isTemplate() {
		text, readSecret, err = m.renderTemplate(ctx, index, source, text)
	}
	if err != nil {
		return nil, err
	}
	body, err := manifest.ParseBody([]byte(text))
	if err != nil && e.isTemplate() {
		return nil, fault.Permanentf("%s, once rendered: %w", source, err)
	}
	if err != nil {
		return nil, fault.Permanentf("%s: %w", source, err)
	}
	if e.TLSSecretPath != nil && e.TLSSecretVersion != nil {
		if err := m.addTLS(ctx, e, body); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		readSecret = true
	}
	manifest.LinkRules(body, m.declared.RepoURL+"/blob/master/"+source)
	object, err := m.finish(e, body, source, readSecret)
	if err != nil {
		return nil, err
	}
	if readSecret {
		object.Decoy = func(ctx context.Context) *manifest.Object { return m.makePlaceholder(ctx, index) }
	}
	return object, nil
}

// finish makes an object of a body, and validates it.
func (m *maker) finish(e entry, body *py.Dict, source string, readSecret bool) (*manifest.Object, error) {
	object, err := manifest.New(body, source)
	if err != nil {
		return nil, fault.Permanentf("%s: %w", source, err)
	}
	if readSecret || py.At(body, "spec", "tls", "key") != nil {
		object.Sensitive = true
	}
	if err := m.validate(e, object, body); err != nil {
		return nil, fault.Permanentf("%s: %w", source, err)
	}
	return object, nil
}

func (m *maker) validate(e entry, object *manifest.Object, body *py.Dict) error {
	if err := object.Check(); err != nil {
		if object.Sensitive {
			return py.Shallow(err)
		}
		return err
	}
	if m.placeholder {
		return nil
	}
	return e.checkContent(body)
}

// makePlaceholder is nil if the entry cannot be made from made-up secrets.
func (m *maker) makePlaceholder(ctx context.Context, index int) *manifest.Object {
	twin := *m
	twin.placeholder = true
	twin.set = &apply.Set{}
	twin.secret = func(ctx context.Context, path string, version int) (*py.Dict, error) {
		fields, err := m.step.Secret(ctx, path, version)
		return secrets.Placeholder(fields), err
	}
	object, _ := twin.make(ctx, index)
	return object
}
