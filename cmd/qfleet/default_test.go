package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations"
	"qfleet/integrations/all"
)

func TestALaterIntegrationRunsOnlyWhenItIsNamed(t *testing.T) {
	list := append(all.List(), &integrations.Integration{Name: "later"})
	selected := func(names ...string) (found []string) {
		chosen, err := (&integrationFlags{names: names}).selectFrom(list)
		require.NoError(t, err)
		for _, integration := range chosen {
			found = append(found, integration.Name)
		}
		return found
	}

	assert.Equal(t, []string{
		"openshift-namespaces", "openshift-namespace-labels", "openshift-limitranges", "openshift-resourcequotas",
		"openshift-network-policies", "openshift-vault-secrets", "external-resources-secrets-sync", "openshift-resources",
		"openshift-routes", "openshift-prometheus-rules", "openshift-rolebindings", "openshift-serviceaccount-tokens",
		"openshift-saas-deploy", "openshift-cluster-bots", "ocm-machine-pools", "openshift-clusterrolebindings",
		"openshift-groups", "external-resources",
	}, selected())
	assert.Equal(t, []string{"openshift-namespaces", "later"}, selected("later", "openshift-namespaces"))
}
