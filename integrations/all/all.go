// Package all lists the integrations.
package all

import (
	"qfleet/integrations"
	"qfleet/integrations/internal/namespaces"
	"qfleet/integrations/internal/resources"
)

// List returns every integration, in the order in which their steps run.
func List() integrations.List {
	return integrations.List{
		namespaces.Integration,
		resources.Integration,
	}
}
