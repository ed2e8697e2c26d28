package validate

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/release"
)

func TestEachTypoIsAnErrorInTheFileToMend(t *testing.T) {
	files := map[string]string{
		"disable": "data/clusters/prod.yml", "expiry": "data/teams/pay/dev.yml", "dupns": "data/services/pay/prod2.yml",
		"k8sfield2": deployment, "multidoc": flags, "wrongns": flags,
	}
	for _, name := range strings.Fields(`dupkey dupres enum enum-type kindtypo openshiftResource quotas ref ref-wrongtype
		respath schema sharedResource unmanaged var yaml`) {
		files[name] = prod
	}
	require.Len(t, files, 21)
	for name, file := range files {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			typos(t).Checkout(t, dir, "base", name)
			report := validated(t, dir)
			var blamed []string
			for _, d := range report {
				assert.Positive(t, d.Line, d)
				if d.IsError() {
					blamed = append(blamed, d.File)
				}
			}
			assert.Contains(t, blamed, file)
			// Two entries have the type that is misspelt, and two files the name that is repeated.
			assert.LessOrEqual(t, len(report), max(1, map[string]int{"enum-type": 2, "enum": 2, "dupns": 2}[name]), linesOf(report))
		})
	}
}

func TestValidRepositoriesHaveNoDiagnostics(t *testing.T) {
	assert.Empty(t, validated(t, edited(t)))
	assert.Empty(t, validated(t, filepath.Join(localcluster.Root(), "examples", "app-interface")))
	release.Each(t, func(t *testing.T, r release.Release) {
		dir := t.TempDir()
		r.Estate(t).Checkout(t, dir, "checkout")
		// The estate has one broken resource on purpose, for a dead letter.
		for _, d := range validated(t, dir) {
			assert.Equal(t, "resources/broken.yml", d.File, d)
		}
	})
}

func TestSlipsInResourcesAndTemplates(t *testing.T) {
	const container = "spec.template.spec.containers[0]"
	for _, c := range []struct {
		name string
		edit edit
		want string
	}{
		{"a number for text", edit{flags, `"1"`, "1"}, flags + ":4: error: data.a is a number, but must be text; put it in quotes"},
		{"yes for text", edit{deployment, "value: live", "value: yes"}, deployment + ":16: error: " + container + ".env[0].value is true, but must be text; put it in quotes"},
		{"a date for text", edit{flags, `"1"`, "2030-01-02"}, flags + ":4: error: data.a is a date, but must be text; put it in quotes"},
		{"text for a number", edit{deployment, "replicas: 2", `replicas: "2"`}, deployment + ":5: error: spec.replicas is text, but must be a whole number, without quotes"},
		{"a variable without quotes", edit{config, `"{{ workers }}"`, "{{ workers }}"}, config + ":9: error: data.WORKERS is a number, but must be text; put it in quotes"},
		{"a mapping for a list", edit{deployment, "- {name: MODE", "  {name: MODE"}, deployment + ":15: error: " + container + ".env is a mapping, but must be a list"},
		{"a field too deep", edit{deployment, "        args:", "        volumes: []\n        args:"}, deployment + ":14: error: unknown field " + container + ".volumes; it belongs one level up"},
		{"labels beside metadata", edit{flags, "\ndata:", "\nlabels: {a: b}\ndata:"}, flags + `:4: error: unknown field labels; does it belong under "metadata"?`},
		{"a field's case", edit{service, "targetPort", "targetport"}, service + `:6: error: unknown field spec.ports[0].targetport; did you mean "targetPort"?`},
		{"a key twice", edit{deployment, "        envFrom:", "        env: []\n        envFrom:"}, deployment + ":17: error: " + container + ".env is written twice, and the earlier one is lost"},
		{"a kind", edit{service, "kind: Service", "kind: Servcie"}, service + `:2: error: "v1" has no kind "Servcie"; did you mean "Service"?`},
		{"a group", edit{deployment, "apps/v1", "app/v1"}, deployment + `:1: error: Deployment is not in "app/v1"; did you mean "apps/v1"?`},
		{"no group", edit{deployment, "apps/v1", "v1"}, deployment + `:1: error: Deployment is not in "v1"; did you mean "apps/v1"?`},
		{"a version", edit{flags, "v1", "V1"}, flags + `:1: error: ConfigMap is not in "V1"; did you mean "v1"?`},
		{"apiVersion's case", edit{flags, "apiVersion", "apiversion"}, flags + `:1: error: apiVersion is missing; is "apiversion" meant to be it?`},
		{"metadata misspelt", edit{flags, "metadata", "metdata"}, flags + `:3: error: unknown field metdata; did you mean "metadata"?`},
		{"no name", edit{flags, "{name: flags}", "{}"}, flags + ":3: error: ConfigMap: metadata.name must be a non-empty string"},
		{"a name", edit{flags, "name: flags", "name: my_flags"}, flags + `:3: error: ConfigMap "my_flags": metadata.name must be a DNS-1123 subdomain`},
		{"a container's name", edit{deployment, "- name: pay", "- name: Pay"}, deployment + `:12: error: the container name "Pay" must be a DNS-1123 label`},
		{"a label", edit{flags, "name: flags", "name: flags, labels: {team: pay team}"}, flags + `:3: error: metadata.labels.team: "pay team" is no value for a label`},
		{"a key of data", edit{flags, "{a:", "{a/b:"}, flags + ":4: error: data.a/b: this cannot be a key"},
		{"a choice", edit{"resources/pay/pvc.yml", "ReadWriteOnce", "ReadWriteOne"}, `resources/pay/pvc.yml:5: error: spec.accessModes[0]: "ReadWriteOne" is not one of`},
		{"a quantity", edit{"resources/pay/pvc.yml", "1Gi", "1GB"}, `resources/pay/pvc.yml:6: error: spec.resources.requests.storage: "1GB" is not a quantity`},
		{"a port", edit{service, "port: 80", "port: 80800"}, service + ":6: error: spec.ports[0].port: 80800 is not between 1 and 65535"},
		{"a selector", edit{deployment, "matchLabels: {app: pay}", "matchLabels: {app: pya}"}, deployment + ":7: error: spec.selector.matchLabels.app: the pod template has no label app: pya"},
		{"an empty resource", edit{flags, "", "# later\n"}, flags + ":1: error: the document is empty"},
		{"indentation", edit{deployment, "        image:", "       image:"}, deployment + ":13: error: "},
		{"an open tag", edit{config, "{{ workers }}", "{{ workers }"}, config + ":9: error: "},
		{"a filter", edit{config, "{{ workers }}", "{{ workers | strng }}"}, config + ":9: error: there is no filter named 'strng'"},
		{"a function", edit{config, "{{ workers }}", "{{ valut('a', 'b') }}"}, config + `:9: error: 'valut' is undefined; did you mean "vault"? (for ` + prod + ", " + stage + ")"},
		{"a variable", edit{config, "{{ workers }}", "{{ wokers }}"}, config + `:9: error: 'wokers' is undefined, but the variables have "workers" (for ` + prod + ", " + stage + ")"},
		{"a key of resource", edit{config, "namespace.cluster", "namespace.clustre"}, config + `:8: error: the dict has no attribute or item 'clustre'; did you mean "cluster"?`},
		{"vault's arguments", edit{config, "{{ workers }}", "{{ vault('a') }}"}, config + ":9: error: vault needs the argument 'k'"},
		{"a query's file", edit{config, "{{ workers }}", "{{ query('/none.graphql') }}"}, config + `:9: error: query("/none.graphql"): /none.graphql does not exist`},
		{"a line after a loop", edit{config, "data:\n  ENV", "{% for i in range(5) %}\n# {{ i }}\n{% endfor -%}\ndta:\n  ENV"}, config + `:9: error: unknown field dta; did you mean "data"?`},
		{"a shared resource", edit{"resources/shared/netpol.yml", "policyTypes", "policyType"}, `resources/shared/netpol.yml:6: error: unknown field spec.policyType; did you mean "policyTypes"?`},
		{"a shared resource's kind", edit{"resources/shared/logging.yml", "", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}"}, "resources/shared/logging.yml:1: error: ServiceAccount is not in managedResourceTypes (for "},
		{"a shared entry twice", edit{shared, "netpol.yml}", "netpol.yml}\n- {provider: resource, path: /shared/logging.yml}"}, shared + ":8: error: resources/shared/logging.yml:4: ConfigMap/logging is wanted twice"},
		{"a managed type", edit{prod, "Service,", "Servce,"}, prod + ":13: error: " + service + `:2: Service is not in managedResourceTypes, which has "Servce"; did you mean "Service"?`},
		{"a variable's name", edit{prod, "{workers:", "{worker:"}, prod + ":24: error: " + config + `:9: 'workers' is undefined, but the variables have "worker"`},
		{"a route that is none", edit{prod, "resource, path: /pay/flags", "route, path: /pay/flags"}, prod + ":30: error: " + flags + ":2: the provider route is only for Route, not for a ConfigMap"},
		{"a Secret's name", edit{prod, "app/pay/prod/db", "app/pay/prod/my_db"}, prod + `:17: error: secret app/pay/prod/my_db: Secret "my_db": metadata.name must be`},
		{"a Secret's annotation", edit{prod, "qontract.recycle:", "qontract recycle:"}, prod + ":20: error: annotations.qontract recycle: this is no key"},
		{"a quota", edit{"data/quota/small.yml", "4Gi", "4GB"}, "data/quota/small.yml:"},
		{"a source on another cluster", edit{prod, "/services/web/prod.yml", "/services/web/stage.yml"}, prod + ":11: error: networkPoliciesAllow: web is on another cluster"},
		{"no managed types", edit{prod, "managedResourceTypes:", "#"}, prod + ":16: warning: no resource or template is applied"},
		{"a template as a resource", edit{prod, "resource-template\n  type: jinja2\n  path: /pay/deploy.yml.j2\n  variables: {tag: v1}", "resource\n  path: /pay/deploy.yml.j2"}, prod + ":25: warning: " + deployment + ":13: this looks like a template"},
		{"a retired field", edit{service, "  selector:", "  topologyKeys: []\n  selector:"}, service + ":5: warning: spec.topologyKeys is not a field in today's Kubernetes"},
	} {
		t.Run(c.name, func(t *testing.T) {
			lines := linesOf(validated(t, edited(t, c.edit)))
			require.Len(t, lines, 1)
			assert.True(t, strings.HasPrefix(lines[0], c.want), "got  %s\nwant %s", lines[0], c.want)
		})
	}
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	lines := linesOf(validated(t, edited(t,
		edit{deployment, "replicas: 2", "replicas: {{ count }}"}, edit{deployment, "{{ tag }}", "{{ tg }}"}, edit{deployment, "args:", "arg:"},
		edit{flags, `"1"`, "1"}, edit{"data/teams/pay/dev.yml", "access:", "acces:"},
	)))
	var places []string
	for _, line := range lines {
		place, _, _ := strings.Cut(line, ": ")
		places = append(places, place)
	}
	assert.Equal(t, []string{"data/teams/pay/dev.yml:4", deployment + ":5", deployment + ":13", deployment + ":14", flags + ":4"}, places, lines)
}

func TestAnObjectThatTwoIntegrationsWant(t *testing.T) {
	lines := linesOf(validated(t, edited(t,
		edit{prod, "[ConfigMap,", "[Secret, ConfigMap,"}, edit{prod, "/pay/flags.yml", "/db.yml"},
		edit{"resources/db.yml", "", "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"},
	)))
	assert.Equal(t, []string{prod + ":30: error: resources/db.yml:3: Secret/db is wanted twice, also by the vault-secret app/pay/prod/db"}, lines)
}

func TestOtherKindsPass(t *testing.T) {
	for _, manifest := range []string{
		"{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: a}, spec: {template: {anything: 1}}}",
		"{apiVersion: v1, kind: Route, metadata: {name: a}, spec: {to: {name: a}}}",
		"{apiVersion: authorization.openshift.io/v1, kind: RoleBinding, metadata: {name: a}, userNames: [a]}",
		"{apiVersion: config.example.com/v1, kind: Global, metadata: {name: a, namespace: other}}",
		"---\n$schema: /openshift/any-1.yml\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, creationTimestamp: null}\n---\n",
	} {
		dir := edited(t, edit{prod, "[ConfigMap,", "[Route, RoleBinding, Global, ConfigMap,"}, edit{prod, "/pay/flags.yml", "/a.yml"}, edit{"resources/a.yml", "", manifest})
		assert.Empty(t, validated(t, dir), manifest)
	}
}

func TestOnlyTheFaultyFileIsBlamed(t *testing.T) {
	for file, e := range map[string]edit{
		"data/clusters/prod.yml": {old: "name: prod", new: "name: [prod"},
		"data/products/prod.yml": {old: "name:", new: "nme:"},
		"data/settings.yml":      {old: "name: settings", new: "name: [settings"},
		shared:                   {old: "provider: resource", new: "provider: resorce"},
	} {
		e.file = file
		report := validated(t, edited(t, e))
		require.Len(t, report, 1)
		assert.Equal(t, file, report[0].File)
	}
}

func TestAMissingSettingsFileIsADiagnostic(t *testing.T) {
	dir := edited(t)
	remove(t, dir, "data/settings.yml")
	assert.Equal(t, []string{"data:1: error: there is no settings file ($schema: " + settingsSchema + ")"}, linesOf(validated(t, dir)))
}
