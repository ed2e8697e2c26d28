package builtin

// Names that are valid in qontract-schemas, and would be taken for slips. A test goes through
// all of its names to keep these lists whole.

// realFields is by type. Those of an interface hold for its members.
var realFields = map[string][]string{
	"AppInterfaceSettings_v1":          {"credentials"},
	"Cluster_v1":                       {"prometheus"},
	"ExternalResourcesSettings_v1":     {"tf_state_dynamodb_table"},
	"NamespaceTerraformResourceAWS_v1": {"es_identifier", "sqs_identifier"},
	"SlackWorkspace_v1":                {"token"},
}

var realSchemas = []string{"/openshift/lean-namespace-1.yml"}

// Integrations has the names of qfleet's. A test of the package that lists them holds it to that.
var Integrations = []string{
	"external-resources", "external-resources-secrets-sync", "ocm-machine-pools", "openshift-cluster-bots",
	"openshift-clusterrolebindings", "openshift-groups", "openshift-limitranges", "openshift-namespace-labels",
	"openshift-namespaces", "openshift-network-policies", "openshift-prometheus-rules", "openshift-resourcequotas",
	"openshift-resources", "openshift-rolebindings", "openshift-routes", "openshift-saas-deploy",
	"openshift-serviceaccount-tokens", "openshift-vault-secrets",
}

// otherIntegrations are the rest of those that a cluster, an OCM organisation or an AWS account may disable.
var otherIntegrations = []string{
	"advanced-upgrade-scheduler", "automated-actions", "aws-account-manager", "aws-ami-cleanup", "aws-cloudwatch-log-retention",
	"aws-saml-idp", "aws-saml-roles", "cluster-auth-rhidp", "endpoints-discovery", "gabi-authorized-users", "glitchtip-project-dsn",
	"ocm-additional-routers", "ocm-addons", "ocm-addons-upgrade-scheduler-org", "ocm-addons-upgrade-tests-trigger",
	"ocm-aws-infrastructure-access", "ocm-clusters", "ocm-external-configuration-labels", "ocm-github-idp", "ocm-groups",
	"ocm-labels", "ocm-oidc-idp", "ocm-standalone-user-management", "ocm-update-recommended-version", "ocm-upgrade-scheduler",
	"ocm-upgrade-scheduler-org", "ocm-upgrade-scheduler-org-updater", "openshift-users", "skupper-network", "slack-usergroups",
	"terraform-aws-route53", "terraform-init", "terraform-resources", "terraform-tgw-attachments", "terraform-users",
	"terraform-vpc-peerings", "terraform-vpc-resources",
}
