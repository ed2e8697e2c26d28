package builtin

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/diagnostic"
)

// slip is one edit of the valid estate, and the one error that it must give.
type slip struct {
	file, old, replacement string
	line                   int
	says                   string
}

const web, db = "shop/web.yml", "shop/db.yml"

var slips = map[diagnostic.Code][]slip{
	diagnostic.UnknownField: {
		{web, "openshiftResources:", "openshiftResource:", 16, `did you mean "openshiftResources"? qfleet reads these here: app, cluster,`},
		{web, "openshiftResources:", "openshift_resources:", 16, `"openshiftResources"?`},
		{web, "openshiftResources:", "OpenShiftResources:", 16, `"openshiftResources"?`},
		{web, "openshiftResources:", "resources:", 16, `"openshiftResources"?`},
		{web, "openshiftResources:", "kubernetesObjects:", 16, `its items are those of "openshiftResources"`},
		{web, "sharedResources:", "shared-resources:", 14, `"sharedResources"?`},
		{web, "sharedResources:", "sharedResoruces:", 14, `"sharedResources"?`},
		{web, "sharedResources:", "sharedRes\u043eurces:", 14, `"sharedResources"?`},
		{web, "networkPoliciesAllow:", "networkPolicyAllow:", 12, `"networkPoliciesAllow"?`},
		{web, "networkPoliciesAllow:", "allowNetworkPolicies:", 12, `"networkPoliciesAllow"?`},
		{web, "networkPoliciesAllow:", "networkPolicies:", 12, `"networkPoliciesAllow"?`},
		{web, "quota:", "quotas:", 8, `"quota"?`},
		{web, "quota:", "resourceQuota:", 8, `"quota"?`},
		{web, "limitRanges:", "limitRange:", 9, `"limitRanges"?`},
		{web, "managedRoles:", "manageRoles:", 10, `"managedRoles"?`},
		{web, "name: web", "naem: web", 2, `"name"?`},
		{web, "environment:", "env:", 7, `"environment"?`},
		{web, "variables:", "vars:", 22, `openshiftResources[1]: unknown field "vars"; did you mean "variables"?`},
		{web, "- provider: route", "- provder: route", 28, `"provider"?`},
		{web, "vault_tls_secret_version", "vaultTlsSecretVersion", 31, `"vault_tls_secret_version"?`},
		{web, "serviceAccountName", "serviceAccount", 34, `"serviceAccountName"?`},
		{web, "  $ref: /cluster.yml", "  ref: /cluster.yml", 5, `did you mean "$ref"?`},
		{web, "{$ref: /quota.yml}", "{$Ref: /quota.yml}", 8, `did you mean "$ref"?`},
		{web, "{$ref: /quota.yml}", "{$ref:/quota.yml}", 8, `did you mean "$ref", followed by a colon and a space?`},
		{web, "version: 1\n", "version: 1\n- provider: resource-template\n  path: /map.yml.j2\nvariables: {}\n", 34, `it belongs inside "openshiftResources"`},
		{web, "  path: /map.yml\n", "  path: /map.yml\n  variables: {}\n", 19, `it is for the provider "prometheus-rule" or "resource-template", not "resource"`},
		{web, "openshiftServiceAccountTokens:\n- namespace: {$ref: /shop/db.yml}\n  service", "  openshiftServiceAccountTokens:\n  - namespace: {$ref: /shop/db.yml}\n    service", 32, "indented too far"},
		{"cluster.yml", "  format: plain", "\u00a0\u00a0format: plain", 10, "no-break space"},
		{db, "delete: false", "deleted: true", 5, `"delete"?`},
		{db, "managed_by_erv2", "managed_by_ervv2", 14, `"managed_by_erv2"?`},
		{db, "output_resource_name", "outputResourceName", 15, `"output_resource_name"?`},
		{db, "    defaults:", "    default:", 13, `"defaults"?`},
		{"cluster.yml", "serverUrl", "serverURL", 3, `"serverUrl"?`},
		{"cluster.yml", "insecureSkipTLSVerify", "insecure-skip-tls-verify", 5, `"insecureSkipTLSVerify"?`},
		{"cluster.yml", "managedGroups", "managedGroup", 6, `"managedGroups"?`},
		{"cluster.yml", "  format: plain", "format: plain", 10, `it belongs inside "automationToken"`},
		{"cluster.yml", "  field: token", "  key: token", 9, `"field"?`},
		{"cluster.yml", "disable:", "disabled:", 14, `"disable"?`},
		{"cluster.yml", "  integrations:", "  integration:", 15, `"integrations"?`},
		{"cluster.yml", "machinePools", "machinepool", 16, `"machinePools"?`},
		{"cluster.yml", "min_replicas", "minReplicas", 19, `"min_replicas"?`},
		{"role.yml", "expirationDate", "expirationdate", 3, `"expirationDate"?`},
		{"role.yml", "expirationDate", "expires", 3, `"expirationDate"?`},
		{"role.yml", "access:", "acess:", 5, `"access"?`},
		{"role.yml", "  role: edit", "  roles: [edit]", 7, `"role"?`},
		{"role.yml", "clusterRole", "cluster_role", 9, `"clusterRole"?`},
		{"user.yml", "roles:", "role:", 4, `"roles"?`},
		{"user.yml", "github_username", "github-username", 3, `"github_username"?`},
		{"user2.json", `"roles"`, `"Roles"`, 5, `"roles"?`},
		{"bot.yml", "openshift_serviceaccount", "openshift_service_account", 3, `"openshift_serviceaccount"?`},
		{"quota.yml", "requests", "request", 8, `"requests"?`},
		{"quota.yml", "memory: 4Gi", "mem: 4Gi", 8, `"memory"?`},
		{"quota.yml", `requests: {cpu: "4", memory: 4Gi}`, "requests.cpu: 4", 8, `"requests", followed by`},
		{"quota.yml", "    pods:", "  pods:", 9, `it belongs inside "resources"`},
		{"limits.yml", "defaultRequest", "defaultRequests", 5, `"defaultRequest"?`},
		{"shared.yml", "openshiftResources", "openshiftResouces", 3, `"openshiftResources"?`},
		{"shared.yml", "path: /map.yml", "path:/map.yml", 4, `"path", followed by`},
		{"env.yml", "parameters", "params", 4, `"parameters"?`},
		{"saas.yml", "imagePatterns", "imagePattern", 5, `"imagePatterns"?`},
		{"saas.yml", "    disable:", "    disabled:", 16, `"disable"?`},
		{"saas.yml", "      subscribe:", "    subscribe:", 19, `it belongs inside "promotion"`},
		{"target.yml", "namespace:", "namespaces:", 2, `"namespace"?`},
		{"module.yml", "reconcile_timeout_minutes", "reconcile_timeout", 6, `"reconcile_timeout_minutes"?`},
		{"settings.yml", "vault:", "valut:", 3, `"vault"?`},
	},
	diagnostic.UnknownSchema: {
		{web, "namespace-1.yml", "namespace-2.yml", 1, `did you mean "/openshift/namespace-1.yml"? qfleet reads: /access/bot-1.yml,`},
		{web, "namespace-1.yml", "namespace-1.yaml", 1, `"/openshift/namespace-1.yml"?`},
		{web, "namespace-1.yml", "namespace.yml", 1, `"/openshift/namespace-1.yml"?`},
		{web, "namespace-1.yml", "namespace-v1", 1, `"/openshift/namespace-1.yml"?`},
		{web, "/openshift/", "openshift/", 1, `"/openshift/namespace-1.yml"?`},
		{web, "/openshift/", "/schemas/openshift/", 1, `"/openshift/namespace-1.yml"?`},
		{web, "/openshift/", "/opneshift/", 1, `"/openshift/namespace-1.yml"?`},
		{web, "/openshift/", "/app-sre/", 1, `"/openshift/namespace-1.yml"?`},
		{web, "namespace-1.yml", "project-1.yml", 1, `"/openshift/namespace-1.yml"?`},
		{web, "namespace-1.yml", "ns-1.yml", 1, `does not go with cluster and environment; did you mean "/openshift/namespace-1.yml"?`},
		{web, "namespace-1.yml", "shared-resources-1.yml", 1, `"/openshift/namespace-1.yml"?`},
		{"cluster.yml", "cluster-1", "clusters-1", 1, `"/openshift/cluster-1.yml"?`},
		{"role.yml", "role-1", "Role-1", 1, `"/access/role-1.yml"?`},
		{"user.yml", "user-1", "users-1", 1, `"/access/user-1.yml"?`},
		{"quota.yml", "quota-1", "resourcequota-1", 1, `"/openshift/quota-1.yml"?`},
		{"limits.yml", "limitrange-1", "limit-ranges-1", 1, `"/openshift/limitrange-1.yml"?`},
		{"saas.yml", "saas-file-2", "saas-file-1", 1, `"/app-sre/saas-file-2.yml"?`},
		{"settings.yml", "app-interface-settings", "app-interface-setting", 1, `"/app-interface/app-interface-settings-1.yml"?`},
	},
	diagnostic.UnknownValue: {
		{web, "provider: vault-secret", "provider: vault-secrets", 23, `did you mean "vault-secret"? The valid ones are: prometheus-rule, resource,`},
		{web, "provider: resource-template", "provider: template", 19, `"resource-template"?`},
		{web, "provider: route", "provider: ingress", 28, "the valid ones are: prometheus-rule,"},
		{web, "jinja2", "jinja", 20, `"jinja2"?`},
		{web, "Opaque", "opaque", 26, `"Opaque"?`},
		{db, "provider: aws", "provider: AWS", 8, `"aws"?`},
		{db, "provider: rds", "provider: rsd", 11, `"rds"?`},
		{"cluster.yml", "openshift-routes", "openshift-route", 15, `did you mean "openshift-routes"? The valid ones are: external-resources,`},
		{"cluster.yml", "openshift-routes", "openshift_resources", 15, `"openshift-resources"?`},
		{"cluster.yml", "openshift-routes", "rolebindings", 15, `"openshift-rolebindings"?`},
		{"cluster.yml", "github-org", "github_org", 12, `"github-org"?`},
		{"cluster.yml", "plain", "b64", 10, "plain, base64"},
		{"cluster.yml", "NoSchedule", "noschedule", 21, `"NoSchedule"?`},
		{"quota.yml", "NotTerminating", "NonTerminating", 5, `"NotTerminating"?`},
		{"limits.yml", "Container", "container", 4, `"Container"?`},
		{"saas.yml", "helm", "Helm", 12, `"helm"?`},
		{"settings.yml", "provider: s3", "provider: S3", 7, `"s3"?`},
	},
	diagnostic.WrongType: {
		{web, "managedRoles: true", `managedRoles: "true"`, 10, "managedRoles: must be true or false, without quotes, but is text"},
		{web, "managedRoles: true", "managedRoles:", 10, "has no value"},
		{web, "[ConfigMap]", "ConfigMap", 11, "must be a list, but is text"},
		{web, "[ConfigMap]", "[[ConfigMap]]", 11, "must be text, but is a list"},
		{web, "- $ref: /shared.yml\n", "", 14, "has no value; give it a list"},
		{web, "- $ref: /shared.yml\n", "- $ref: /shared.yml\n-\n", 16, "sharedResources[1]: has no value"},
		{web, "- $ref: /shared.yml", "- /shared.yml", 15, "write {$ref: /shared.yml}"},
		{web, "- $ref: /shared.yml", "- $ref:/shared.yml", 15, "must be a reference"},
		{web, "- $ref: /shared.yml", "  $ref: /shared.yml", 14, "must be a list; start each item"},
		{web, "- $ref: /shared.yml", "- path: /shared.yml", 15, "a mapping without $ref"},
		{web, "{$ref: /quota.yml}", "[{$ref: /quota.yml}]", 8, "but is a list"},
		{web, "{$ref: /quota.yml}", "{$ref: }", 8, "has no value"},
		{web, "{$ref: /app.yml}", "shop", 6, "must be a reference, {$ref: PATH}, but is text"},
		{web, "/cluster.yml\n", "/cluster.yml\n  clusterAdmin: true\n", 6, `"clusterAdmin" stands beside $ref`},
		{web, "version: 2", "version: latest", 25, "a whole number"},
		{web, "version: 2", "version: 2.5", 25, "a whole number"},
		{web, "{size: 1}", "[size]", 22, "must be a mapping"},
		{web, `"true"`, "true", 27, "put it in quotes"},
		{web, "name: web", "name: no", 2, "is read as a boolean"},
		{"cluster.yml", "- service: github-org\n", "  service: github-org\n", 11, "must be a list, but is a mapping"},
		{"cluster.yml", "  integrations: [openshift-routes, terraform-resources]", "- openshift-routes", 14, "but is a list"},
		{"account.yml", `"012345678901"`, "012345670123", 3, "put it in quotes"},
		{"target.yml", `"1.10"`, "1.10", 3, "put it in quotes"},
		{"role.yml", "2030-01-31", "31.01.2030", 3, "YYYY-MM-DD"},
		{"role.yml", "role: edit", "role: [edit, view]", 7, "must be text"},
		{"user.yml", "- $ref: /role.yml", "- developer", 5, "must be a reference"},
		{"user.yml", "- $ref: /role.yml", "- name: developer", 5, "must be a reference"},
		{"bot.yml", "web/deployer", "deployer", 3, "NAMESPACE/NAME"},
		{"saas.yml", "  - $ref: /target.yml", "  - $ref: /target.yml\n  - {ref: main}", 23, "either all items must be a $ref, or none"},
		{"settings.yml", "vault: true", "vault: enabled", 3, "true or false"},
	},
	diagnostic.MissingField: {
		{web, "name: web\n", "", 1, `the field "name" is missing`},
		{web, "  version: 2\n", "", 23, `openshiftResources[2]: the field "version" is missing`},
		{web, "- provider: resource\n  path", "- path", 17, `"provider" is missing; it is one of: prometheus-rule,`},
		{web, "  vault_tls_secret_version: 1\n", "", 28, `without the field "vault_tls_secret_version"`},
		{db, "    identifier: orders\n", "", 11, `"identifier" is missing`},
		{"cluster.yml", "  field: token\n", "", 7, `"field" is missing`},
		{"role.yml", "  role: edit\n", "", 6, `"namespace" does nothing without the field "role" or "clusterRole"`},
		{"user.yml", "org_username: dev1\n", "", 1, `"org_username" is missing`},
		{"saas.yml", "    ref: main\n", "", 14, `"ref" is missing`},
	},
	diagnostic.DanglingRef: {
		{web, "/cluster.yml", "/clutser.yml", 5, `cluster: $ref "/clutser.yml" does not exist below data/; did you mean "/cluster.yml"?`},
		{web, "/cluster.yml", "cluster.yml", 5, `"/cluster.yml"?`},
		{web, "/cluster.yml", "../cluster.yml", 5, `"/cluster.yml"?`},
		{web, "/cluster.yml", "data/cluster.yml", 5, `"/cluster.yml"?`},
		{web, "/cluster.yml", "/cluster.yaml", 5, `"/cluster.yml"?`},
		{web, "/cluster.yml", "/cluster", 5, `"/cluster.yml"?`},
		{web, "/cluster.yml", "/CLUSTER.yml", 5, `"/cluster.yml"?`},
		{web, "/cluster.yml", "/clusters/east/cluster.yml", 5, `"/cluster.yml"?`},
		{web, "/cluster.yml", "/cluster.yml#/spec", 5, `"/cluster.yml"?`},
		{"user2.json", "/role.yml", "/roles.yml", 5, `"/role.yml"?`},
		{"app.yml", "/policy.yml", "/gone.yml", 3, "escalationPolicy: $ref"},
		{"policy.yml", "[shop@example.com]", "[{$ref: /gone.yml}]", 3, "channels.email[0]: $ref"},
	},
	diagnostic.WrongRef: {
		{web, "/quota.yml", "/limits.yml", 8, `has the $schema "/openshift/limitrange-1.yml", but must have /openshift/quota-1.yml`},
		{web, "/shared.yml", "/shop/db.yml", 15, "must have /openshift/shared-resources-1.yml"},
		{db, "/account.yml", "/cluster.yml", 9, "must have /aws/account-1.yml"},
		{"role.yml", "/shop/web.yml", "/app.yml", 6, "must have /openshift/namespace-1.yml"},
		{"user.yml", "/role.yml", "/policy.yml", 5, "must have /access/role-1.yml"},
		{"saas.yml", "/target.yml", "/shop/db.yml", 24, "must have /app-sre/saas-file-target-1.yml"},
		{"settings.yml", "{path: aws/state, field: all}", "{$ref: /account.yml}", 10, "does not fit here"},
	},
	diagnostic.MissingResource: {
		{web, "/map.yml.j2", "/map.j2", 21, `did you mean "/map.yml"?`},
		{web, "/route.yml", "resources/route.yml", 29, `"/route.yml"?`},
		{db, "/rds.yml", "/rds.yaml", 13, `"/rds.yml"?`},
		{"shared.yml", "/map.yml", "map.yml", 4, `"/map.yml"?`},
	},
	diagnostic.DuplicateKey: {
		{web, "managedRoles: true\n", "managedRoles: true\nquota: {$ref: /quota.yml}\n", 11, `"quota" is written twice, on lines 8 and 11`},
		{"user.yml", "- $ref: /role.yml", "- $ref: /role.yml\n  $ref: /role.yml", 6, "on lines 5 and 6"},
		{"user2.json", `"roles"`, `"roles": [], "roles"`, 5, "on line 5"},
	},
	diagnostic.Unreadable: {
		{web, "managedRoles: true\n", "<<<<<<< HEAD\nmanagedRoles: true\n=======\nmanagedRoles: false\n>>>>>>> theirs\n", 10, "a Git conflict marker"},
		{web, "managedRoles: true\n", "managedRoles: true\n>>>>>>> theirs\n", 11, "a Git conflict marker"},
		{"user2.json", `  "roles"`, "=======\n  \"roles\"", 5, "a Git conflict marker"},
		{web, "  $ref: /cluster.yml", "\t$ref: /cluster.yml", 5, "a tab cannot indent"},
		{web, "  version: 2", "\tversion: 2", 25, "a tab cannot indent"},
		{web, "  version: 2", " version: 2", 25, "indented like its neighbours"},
		{web, "  version: 2", "   version: 2", 25, "indented too far"},
		{web, "name: web", "name:\u00a0web", 2, "a no-break space"},
		{web, "$schema:", "```yaml\n$schema:", 1, "a Markdown fence"},
		{"role.yml", "$schema:", "schema:", 1, `has no $schema; is "schema" meant to be it?`},
		{"role.yml", `"2030-01-31"`, "2030-01-31", 3, "expirationDate"},
	},
}

func TestEachSlipIsOneErrorInItsFile(t *testing.T) {
	valid := validEstate(t)
	require.Empty(t, valid.check(t))
	for code, list := range slips {
		for _, s := range list {
			found := valid.edited(t, s.file, s.old, s.replacement).check(t)
			if assert.Equal(t, []string{fmt.Sprintf("%s data/%s:%d", code, s.file, s.line)}, summary(found), "%q: %v", s.replacement, found) {
				assert.Contains(t, found[0].Message, s.says)
				assert.True(t, found[0].IsError(), s.replacement)
			}
		}
	}
}

func TestWhatMayBeMeantIsOnlyAWarning(t *testing.T) {
	valid := validEstate(t)
	for _, s := range []slip{
		{"cluster.yml", "openshift-routes", "our-own-operator", 15, "disables nothing in qfleet"},
		{db, "managedExternalResources: true\n", "", 1, `without the field "managedExternalResources"`},
	} {
		found := valid.edited(t, s.file, s.old, s.replacement).check(t)
		require.Len(t, found, 1, s.says)
		assert.Equal(t, diagnostic.Warning, found[0].Severity)
		assert.Equal(t, s.line, found[0].Line)
		assert.Contains(t, found[0].Message, s.says)
	}
}

func TestWhatIsNoSlipPasses(t *testing.T) {
	valid := validEstate(t)
	for _, edit := range [][3]string{
		{web, "name: web", "name: web\nowner: shop\ncostCenter: 7\nurl: x\nnotes: [a]\nx-defaults: {quotas: 1}"},
		{web, "managedRoles: true", "managedRoles: yes"},
		{web, "version: 2", `version: "2"`},
		{web, "Opaque", "example.com/own-type"},
		{web, "{size: 1}", "{size: null, variable: [1], provider: x}"},
		{web, "{size: 1}", "{$ref: /env.yml}"},
		{web, "{$ref: /quota.yml}", "{quotas: []}"},
		{web, "- provider: resource\n  path: /map.yml\n", "- &map {provider: resource, path: /map.yml}\n- <<: *map\n  path: /route.yml\n"},
		{web, "[ConfigMap]", "[]"},
		{"app.yml", "name: shop", "name: shop\nlabels: {tier: 1}"},
		{"role.yml", "  role: edit", "  role: edit\n  description: for the night shift"},
		{"user.yml", "roles:", "gitlab_username: dev1\nroles:"},
		{"role.yml", "permissions: []", "users: []"},
		{"limits.yml", "Container", "PersistentVolumeClaim"},
		{"policy.yml", "/app-sre/escalation-policy-1.yml", "/vault-config/role-1.yml"},
		{"policy.yml", "/app-sre/escalation-policy-1.yml", "/our-site/cluster-1.yml"},
		{"policy.yml", "/app-sre/escalation-policy-1.yml", "/openshift/our-own-1.yml"},
	} {
		assert.Empty(t, valid.edited(t, edit[0], edit[1], edit[2]).check(t), edit[2])
	}
}
