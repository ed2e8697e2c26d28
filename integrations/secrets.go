package integrations

import (
	"context"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/spec"
	"qfleet/internal/secrets"
)

// Secret reads all fields of a secret, which the caller must not change.
// Version 0 means the latest.
func (s *Step) Secret(ctx context.Context, path string, version int) (*py.Dict, error) {
	fields, err := s.run.env.Secrets.For(s.run.spec.Settings).Read(ctx, path, version)
	if err != nil || !s.run.env.Secrets.Pinned(ctx, s.run.spec.Settings, path, version) {
		s.readsOutside()
	}
	s.run.mask.Add(fields)
	s.read.Add(fields)
	return fields, err
}

// SecretField reads the one field that ref names.
func (s *Step) SecretField(ctx context.Context, ref spec.SecretRef) (string, error) {
	fields, err := s.Secret(ctx, ref.Path, ref.Version)
	if err != nil {
		return "", err
	}
	if !s.run.spec.Settings.Vault {
		ref.Format = "" // The tables of config.toml know no format.
	}
	value, err := secrets.Field(fields, ref)
	s.run.mask.Add(value)
	s.read.Add(value)
	return value, err
}

// Conceal adds a secret that came from elsewhere to those that Run.Hide takes out.
func (s *Step) Conceal(value string) { s.run.mask.Add(value) }

// Hide takes out of text the secrets that the run has read. The worker does so for errors,
// notes and actions. A step calls it only for what it sends elsewhere, or puts in its checkpoint.
func (s *Step) Hide(text string) string { return s.run.Hide(text) }

// ConcealOutputs is Conceal for a mix of secrets and plain facts, such as a
// database's name. It passes over the values that the bundle has too.
func (s *Step) ConcealOutputs(fields map[string]string) {
	for _, value := range fields {
		if s.isSecret(value) {
			s.run.mask.Add(value)
			s.read.Add(value)
		}
	}
}

// Stores gives access to Vault, for writing.
func (s *Step) Stores() *secrets.Stores {
	s.readsOutside()
	return s.run.env.Secrets
}
