package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/operator/preview"
)

func (w *world) template(namespace, value string) {
	w.Write("resources/"+namespace+".j2", "apiVersion: v1", "kind: ConfigMap", "metadata: {name: t}", "data:", "  value: |-", "    "+value)
	w.Namespace("east", namespace, "managedResourceTypes: [ConfigMap]", "openshiftResources:", "- {provider: resource-template, path: /"+namespace+".j2}")
}

func (w *world) render(code int, args ...string) preview.Rendering {
	w.t.Helper()
	return decoded[preview.Rendering](w.t, qfleet(w.t, append([]string{"render", "-o", "json", "--bundle", w.Checkout, "--config", w.Config}, args...)...).exits(w.t, code))
}

func rendered(t *testing.T, r preview.Rendering, kind string) manifest.Live {
	for _, o := range r.Objects {
		if o.Object.Kind() == kind {
			return o.Object
		}
	}
	require.FailNow(t, "no "+kind, "%v", r)
	return nil
}

func TestATemplateRunsAgainWhenABundleChangesItsAnswer(t *testing.T) {
	w := newWorld(t)
	w.Write("resources/clusters.graphql", "{ clusters_v1 { name description } }")
	w.template(w.ns, "{{ query('/clusters.graphql') | map(attribute='name') | join(',') }}")
	f := w.fleet(1)
	w.east.awaitValue(w.ns, "t", "east")

	w.Namespace("east", w.ns+"other")
	assert.EqualValues(t, 1, w.push(f.producer)["changed"], "the answer is the same")

	// The next producer knows of the question too. Its answer is larger than a message.
	f.producer.stop()
	w.Cluster("west", "https://127.0.0.1:1", "description: "+strings.Repeat("x", 3<<20))
	w.Commit()
	f.producer = f.addProducer()
	w.east.awaitValue(w.ns, "t", "east,west")

	w.Write("resources/clusters.graphql", `{ clusters_v1(name: "west") { name } }`)
	assert.EqualValues(t, 1, w.push(f.producer)["changed"])
	w.east.awaitValue(w.ns, "t", "west")
}

func TestAQueryMayHoldWhatTheBundleSaysToo(t *testing.T) {
	w := newWorld(t)
	namespace := w.ns + "-production"
	w.Configure("[app.db]\nname = %q\npassword = 'correct horse'", namespace)
	w.Write("resources/q.graphql", `{ namespaces_v1(filter: {name: "{{ name }}"}) { name } }`)
	w.template(namespace, "{{ vault('app/db', 'password') | length }} {{ query('/q.graphql', name=resource.namespace.name) | length }}")
	assert.Contains(t, actions(w.once(0)), "create Namespace/"+namespace)
	assert.Equal(t, "13 1", w.east.value(namespace, "t"))
}

func TestTheResourceVariableIsWhatUpstreamSelects(t *testing.T) {
	w := newWorld(t)
	w.Cluster("east", "https://127.0.0.1:1", "auth: [{service: github-org-team, org: o, team: t}, {service: oidc, name: n}]",
		"spec: {product: rosa, version: '4.16', region: r, account: {$ref: /account.yml}}", "clusterAdminAutomationToken: {path: p, field: f, version: 2}")
	w.Write("data/account.yml", "$schema: /aws/account-1.yml", "uid: '01'")
	w.Write("data/shared.yml", "$schema: /openshift/shared-resources-1.yml", "openshiftResources: [{provider: route, path: /route.yml}, {provider: resource, path: /plain.yml}]")
	w.Write("resources/route.yml", "route")
	w.Write("resources/plain.yml", configMap("plain", 1))
	w.template(w.ns, "{% set ns = resource.namespace %}{{ resource | list }} {{ ns | list }} {{ ns.cluster }} {{ ns.environment }} "+
		"{{ ns.sharedResources[0].openshiftResources[0] }} {{ ns.openshiftResources | map(attribute='resource.path') | list }} {{ ns.labels }} {{ ns.managedResourceNames }}")
	w.append(w.ns, "labels: {b: 1.0, a: x}", "sharedResources: [{$ref: /shared.yml}]")
	assert.Equal(t, strings.Join([]string{
		"['provider', 'resource', 'type', 'variables', 'validate_alertmanager_config', 'alertmanager_config_key', 'enable_query_support', 'namespace']",
		"['name', 'path', 'labels', 'delete', 'clusterAdmin', 'managedResourceTypes', 'managedResourceTypeOverrides', 'managedResourceNames', 'sharedResources', 'openshiftResources', 'environment', 'cluster']",
		"{'name': 'east', 'labels': None, 'serverUrl': 'https://127.0.0.1:1', 'auth': [{'service': 'github-org-team', 'org': 'o', 'team': 't'}, {'service': 'oidc'}], 'insecureSkipTLSVerify': True,",
		"'spec': {'account': {'uid': '01'}, 'version': '4.16', 'region': 'r', 'hypershift': None}, 'network': None, 'automationToken': {'path': 'clusters/east/bot', 'field': 'token', 'version': None, 'format': None},",
		"'clusterAdminAutomationToken': {'path': 'p', 'field': 'f', 'version': 2, 'format': None}, 'internal': None, 'disable': None}",
		"{'name': 'production', 'parameters': None}",
		`{'provider': 'route', 'resource': {'content': 'route\n', 'path': '/route.yml', 'schema': None}, 'vault_tls_secret_path': None, 'vault_tls_secret_version': None}`,
		"['/" + w.ns + ".j2', '/plain.yml']", `{"a":"x","b":1}`, "None",
	}, " "), rendered(t, w.render(0, "--integrations", "openshift-resources"), "ConfigMap").String("data", "value"))

	w.Edit("data/clusters/east.yml", "auth:", "unused:")
	assert.Contains(t, fmt.Sprint(w.render(1, "--integrations", "openshift-resources").Errors), "/clusters/east.yml: auth")
}

func TestRenderNeedsNoClusterAndHidesSecrets(t *testing.T) {
	w := newWorld(t)
	w.Configure("[app.db]\npassword = 'correct horse'\npin = '12'")
	w.Write("resources/t.j2", "apiVersion: v1", "kind: ConfigMap", "metadata: {name: t}", "data:", "  public: '{{ resource.namespace.name }}'",
		"  derived: '{{ vault('app/db', 'password') | reverse }}'", "  short: '{{ vault('app/db', 'pin') }}'", "  key-{{ vault('app/db', 'pin') }}: x")
	w.Namespace("east", w.ns, "managedResourceTypes: [ConfigMap]", "openshiftResources:", "- {provider: resource-template, path: /t.j2}", "- {provider: vault-secret, path: app/db, version: 1}")
	w.template(w.ns+"broken", "{{ missing }}")

	masked := w.render(0, "east/"+w.ns)
	assert.Equal(t, map[string]any{"public": w.ns, "derived": "(hidden)", "short": "(hidden)", "(hidden key 2)": "(hidden)"}, rendered(t, masked, "ConfigMap")["data"])
	assert.Equal(t, map[string]any{"password": "(hidden)", "pin": "(hidden)"}, rendered(t, masked, "Secret")["data"])
	assert.Equal(t, w.ns, rendered(t, masked, "Namespace").Name())
	assert.Equal(t, "esroh tcerroc", rendered(t, w.render(0, "east/"+w.ns, "--show-secrets"), "ConfigMap").String("data", "derived"))

	r := qfleet(t, "render", "--bundle", w.Checkout, "--config", w.Config).exits(t, 1)
	assert.Contains(t, r.stderr, "resources/"+w.ns+"broken.j2:6: ")
	assert.Contains(t, r.stdout, "kind: Secret\n")
	qfleet(t, "render", "--bundle", w.Checkout, "east/nope").exits(t, 2)
	assert.Empty(t, w.east.proxy.Requests())

	w.once(0, "--namespace", w.ns)
	assert.Equal(t, w.east.object(w.ns, "configmaps", "t").Annotation(manifest.HashKey), rendered(t, masked, "ConfigMap").Annotation(manifest.HashKey))
}
