package secrets

import (
	"context"
	"fmt"

	"qfleet/internal/config"
	"qfleet/internal/fault"
	"qfleet/internal/py"
	"qfleet/internal/spec"
)

// Stores holds the places where secrets can be. The bundle's settings pick one.
type Stores struct {
	tables Reader
	vault  Reader
}

// NewStores contacts nothing.
func NewStores(file *config.File) *Stores {
	return &Stores{tables: Tables{Config: file}, vault: noVault{}}
}

// For returns the store that the settings name.
func (s *Stores) For(settings spec.Settings) Reader {
	if settings.Vault {
		return s.vault
	}
	return s.tables
}

type noVault struct{}

func (noVault) Read(_ context.Context, path string, _ int) (*py.Dict, error) {
	return nil, fault.Mark(fault.Hopeless, fmt.Errorf("secret %s: the settings say vault: true, and Vault is not supported", path))
}
