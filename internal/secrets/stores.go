package secrets

import (
	"context"

	"qfleet/internal/base/config"
	"qfleet/internal/clients/vault"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/spec"
)

// Stores holds the places where secrets can be. The bundle's settings pick one.
type Stores struct {
	tables Reader
	vault  *vault.Client
}

// NewStores contacts nothing.
func NewStores(file *config.File) *Stores {
	return &Stores{tables: Tables{Config: file}, vault: vault.New(vault.Config{Vault: file.Vault, File: file.Path})}
}

// For returns the store that the settings name.
func (s *Stores) For(settings spec.Settings) Reader {
	if settings.Vault {
		return s.Vault()
	}
	return s.tables
}

// Pinned reports whether a read names a version that cannot change. Only KV v2
// has those: the other stores ignore the number.
func (s *Stores) Pinned(ctx context.Context, settings spec.Settings, path string, version int) bool {
	return settings.Vault && version > 0 && s.vault.HasVersions(ctx, path)
}

// Vault returns Vault, whatever the settings say.
func (s *Stores) Vault() Reader { return vaultReader{s.vault} }

// Fresh reads the latest version of a secret from Vault itself, not from a cache.
func (s *Stores) Fresh(ctx context.Context, path string) (*py.Dict, error) {
	s.vault.Forget(path)
	return s.Vault().Read(ctx, path, 0)
}

// Holds reports whether a secret in Vault has just these fields.
func (s *Stores) Holds(ctx context.Context, path string, fields map[string]string) (bool, error) {
	stored, err := s.Vault().Read(ctx, path, 0)
	if Absent(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	for name, value := range fields {
		if got, _ := stored.Get(name); got != value {
			return false, nil
		}
	}
	return stored.Len() == len(fields), nil
}

// Delete deletes a secret in Vault. On KV v2 its latest version can be undeleted.
func (s *Stores) Delete(ctx context.Context, path string) error { return s.vault.Delete(ctx, path) }

// Write replaces all fields of a secret in Vault, whatever the settings say. On
// KV v2 that makes a new version even if nothing differs.
func (s *Stores) Write(ctx context.Context, path string, fields map[string]string) error {
	return s.vault.Write(ctx, path, fields)
}
