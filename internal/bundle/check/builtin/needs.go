package builtin

import (
	"slices"

	"qfleet/internal/bundle/schema"
	"qfleet/internal/core/diagnostic"
)

// What the built-in schema cannot say of its types.

// undeclaredFiles has the $schemas of files whose types do not name them.
var undeclaredFiles = map[string]string{
	"DisableClusterAutomations_v1":  "/openshift/cluster-integrations-1.yml",
	"ResourceQuota_v1":              "/openshift/quota-1.yml",
	"SaasResourceTemplateTarget_v2": "/app-sre/saas-file-target-1.yml",
}

// neededOfFiles has the required fields of datafiles that qfleet always asks for. Others,
// such as a cluster's consoleUrl, may be left out.
var neededOfFiles = map[string][]string{
	"App_v1":                       {"name"},
	"AppInterfaceSettings_v1":      {"repoUrl", "vault"},
	"Cluster_v1":                   {"name", "serverUrl"},
	"Environment_v1":               {"name"},
	"ExternalResourcesModule_v1":   {"provision_provider", "provider", "module_type", "default_channel", "channels"},
	"ExternalResourcesSettings_v1": {"state_dynamodb_account", "state_dynamodb_region", "state_dynamodb_table", "workers_cluster", "workers_namespace"},
	"LimitRange_v1":                {"name", "limits"},
	"Namespace_v1":                 {"name", "cluster", "environment"},
	"OpenShiftClusterManager_v1":   {"name"},
	"ResourceQuota_v1":             {"quotas"},
	"SaasFile_v2":                  {"name", "app", "managedResourceTypes", "imagePatterns", "resourceTemplates"},
	"SharedResources_v1":           {"openshiftResources"},
	"User_v1":                      {"org_username", "github_username"},
}

// wholeTypes are the parts of datafiles of which qfleet asks for every required field.
var wholeTypes = []string{
	"AppInterfaceStateConfigurationS3_v1", "AutomationTokenEntry_v1", "ClusterAuthGithubOrg_v1", "ClusterAuthGithubOrgTeam_v1",
	"ClusterMachinePool_v1", "ClusterSpecAutoScale_v1", "ExternalResourcesChannel_v1", "JsonPathSelectors_v1",
	"ManagedResourceNames_v1", "MskSecretParameters_v1", "NamespaceManagedResourceTypeOverrides_v1",
	"NamespaceOpenshiftResourcePrometheusRule_v1", "NamespaceOpenshiftResourceResource_v1",
	"NamespaceOpenshiftResourceResourceTemplate_v1", "NamespaceOpenshiftResourceRoute_v1",
	"NamespaceOpenshiftResourceVaultSecret_v1", "NamespaceTerraformProviderResourceAWS_v1",
	"NamespaceTerraformProviderResourceCloudflare_v1", "ResourceQuotaItem_v1", "SaasResourceTemplate_v2",
	"SaasResourceTemplateTarget_v2", "SaasResourceTemplateTargetNamespaceSelector_v1", "SaasSecretParameters_v1",
	"ServiceAccountTokenSpec_v1", "Taint_v1", "VaultSecret_v1",
}

// isNeeded reports whether a mapping of type t is of no use without a required field.
func isNeeded(t *schema.Type, f *schema.Field) bool {
	isExternal := t.Interface == "NamespaceTerraformResourceAWS_v1" || t.Interface == "NamespaceTerraformResourceCloudflare_v1"
	return f.IsRequired && (isExternal || slices.Contains(wholeTypes, t.Name) || slices.Contains(neededOfFiles[t.Name], f.Name))
}

// companion says that a key does nothing without one of some others.
type companion struct {
	key      string
	oneOf    []string
	severity diagnostic.Severity
}

var companions = map[string][]companion{
	"Access_v1": {
		{"namespace", []string{"role", "clusterRole"}, diagnostic.Error},
		{"cluster", []string{"clusterRole", "group"}, diagnostic.Error},
		{"role", []string{"namespace"}, diagnostic.Error},
		{"clusterRole", []string{"cluster", "namespace"}, diagnostic.Error},
		{"group", []string{"cluster"}, diagnostic.Error},
	},
	"Namespace_v1": {
		{"externalResources", []string{"managedExternalResources"}, diagnostic.Warning},
	},
	"NamespaceOpenshiftResourceRoute_v1": {
		{"vault_tls_secret_path", []string{"vault_tls_secret_version"}, diagnostic.Error},
		{"vault_tls_secret_version", []string{"vault_tls_secret_path"}, diagnostic.Error},
	},
}

var (
	// bundlerKeys may be in any mapping.
	bundlerKeys = []string{"$schema", "$file_sha256sum", "__identifier"}
	// everydayKeys are in so many types, and so often added as a note, that they tell nothing of indentation.
	everydayKeys = []string{"description", "labels", "name", "path"}
	// closedFamilies are the interfaces of whose members the built-in schema has every field.
	closedFamilies = []string{"NamespaceOpenshiftResource_v1"}
	// onlyReferred are found by the $refs to them, so that one written in place has no effect.
	onlyReferred = []string{"Role_v1"}
	// oftenInPlace are types of files that qontract-schemas also allows in place of the reference.
	oftenInPlace = []string{"SaasFileAuthentication_v1"}
	// amounts are text fields that people write as numbers, which mean the same however YAML respells them.
	amounts = []string{"cpu", "memory", "storage_throughput", "expr"}
	// textMappings are the free-form fields that go into an object's metadata unchecked.
	textMappings = map[string][]string{"NamespaceOpenshiftResourceVaultSecret_v1": {"labels", "annotations"}}
)
