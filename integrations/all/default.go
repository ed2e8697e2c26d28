package all

// Default names the integrations that run when none are named. The list is closed:
// a later integration is opt-in, so that an upgrade never starts to write somewhere new.
func Default() []string {
	return []string{
		"openshift-namespaces",
		"openshift-namespace-labels",
		"openshift-limitranges",
		"openshift-resourcequotas",
		"openshift-network-policies",
		"openshift-vault-secrets",
		"openshift-resources",
		"openshift-routes",
		"openshift-prometheus-rules",
		"openshift-rolebindings",
		"openshift-serviceaccount-tokens",
		"openshift-saas-deploy",
		"openshift-cluster-bots",
		"ocm-machine-pools",
		"openshift-clusterrolebindings",
		"openshift-groups",
		"external-resources", // It brings its secrets sync along.
	}
}
