// Package all lists the integrations.
package all

import (
	"qfleet/integrations"
	"qfleet/integrations/internal/access"
	"qfleet/integrations/internal/clusterbots"
	"qfleet/integrations/internal/external"
	"qfleet/integrations/internal/labels"
	"qfleet/integrations/internal/limitranges"
	"qfleet/integrations/internal/machinepools"
	"qfleet/integrations/internal/namespaces"
	"qfleet/integrations/internal/networkpolicies"
	"qfleet/integrations/internal/quotas"
	"qfleet/integrations/internal/resources"
	"qfleet/integrations/internal/saas"
	"qfleet/integrations/internal/tokens"
)

// List returns every integration, in the order in which their steps run.
func List() integrations.List {
	return integrations.List{
		namespaces.Integration,
		labels.Integration,
		// What limits pods comes before what makes them, and Secrets before their users.
		limitranges.Integration,
		quotas.Integration,
		networkpolicies.Integration,
		resources.VaultSecrets,
		external.SecretsSync,
		resources.Resources,
		resources.Routes,
		resources.PrometheusRules,
		access.RoleBindings,
		tokens.Integration,
		saas.Integration,
		// A cluster's other steps need the tokens that the first of these makes.
		clusterbots.Integration,
		machinepools.Integration,
		access.ClusterRoleBindings,
		access.Groups,
		external.Resources,
	}
}
