package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/testsite"
)

// stamped is the metadata of an object that an integration has applied.
func stamped(name, integration, version, more string) string {
	return fmt.Sprintf("metadata: {name: %s, annotations: {qontract.integration: %s, qontract.integration_version: %s, qontract.sha256sum: old}, %s}", name, integration, version, more)
}

func deployment(name, selector, pod string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: %s}}}`, name, selector, pod)
}

func (w *world) append(namespace string, lines ...string) {
	file := "data" + testsite.NamespaceFile("east", namespace)
	w.Write(file, append([]string{w.Read(file)}, lines...)...)
}

func TestApplyStampsAndMergesThreeWays(t *testing.T) {
	w := newWorld(t)
	w.east.InstallCRD(t, "merge.example.com", "Widget", "widgets", true)
	widget := "/apis/merge.example.com/v1/namespaces/" + w.ns + "/widgets/w"
	web := "/apis/apps/v1/namespaces/" + w.ns + "/deployments/web"
	write := func(env, spec, texts string) {
		w.Resources("east", w.ns, "ConfigMap, Deployment.apps, Widget, Secret",
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {k: v}}`,
			deployment("web", "web", "{containers: [{name: main, image: web, env: ["+env+"]}]}"),
			"{apiVersion: merge.example.com/v1, kind: Widget, metadata: {name: w}, spec: {"+spec+"}}",
			"{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {"+texts+"}}")
	}
	write("{name: A, value: a}, {name: B, value: b}", "keep: 1, drop: '<&>'", "keep: a, drop: b")
	w.once(0)
	x := w.east.object(w.ns, "configmaps", "x")
	assert.Equal(t, "9eeaa87b6f9dcabf9773aceb5f6c534fa26354b0beefed9fbce25545c69bbaef", x.Annotation(manifest.HashKey))
	assert.Equal(t, `{"apiVersion":"v1","data":{"k":"v"},"kind":"ConfigMap","metadata":{"annotations":{"qontract.integration":"openshift_resources",`+
		`"qontract.integration_version":"1.9.3","qontract.sha256sum":"`+x.Annotation(manifest.HashKey)+`","qontract.update":"`+x.Annotation(manifest.UpdateKey)+
		`"},"name":"x","namespace":"`+w.ns+`"}}`+"\n", x.Annotation(manifest.LastAppliedKey))
	w.settled()

	w.east.Patch(t, widget, `{"spec": {"theirs": true}}`)
	w.east.Patch(t, web, `{"spec": {"replicas": 7}}`)
	write("{name: B, value: c}", "keep: 9007199254740993", "keep: a")
	assert.Len(t, w.once(0).Actions, 3)
	assert.Equal(t, map[string]any{"keep": json.Number("9007199254740993"), "theirs": true}, w.east.get(widget)["spec"])
	assert.NotContains(t, w.east.get(widget).Annotation(manifest.LastAppliedKey), "drop")
	assert.Equal(t, json.Number("7"), w.east.get(web).Get("spec", "replicas"))
	assert.Contains(t, fmt.Sprint(w.east.get(web).Get("spec", "template")), "env:[map[name:B value:c]]")
	assert.Equal(t, map[string]any{"keep": "YQ=="}, w.east.object(w.ns, "secrets", "s")["data"])
	w.settled()
}

func TestPruningTakesOnlyWhatIsOurs(t *testing.T) {
	w := newWorld(t)
	w.east.createNamespace(w.ns)
	create := func(plural, text string) { w.east.Create(t, "/api/v1/namespaces/"+w.ns+"/"+plural, text) }
	create("configmaps", "{metadata: {name: adopted}, data: {value: theirs, extra: kept}}")
	create("configmaps", "metadata: {name: by-hand}")
	create("configmaps", stamped("ours", "openshift_resources", "1.0.0", ""))
	create("configmaps", stamped("other-major", "openshift_resources", "2.0.0", ""))
	create("configmaps", stamped("foreign", "terraform_resources", "1.9.3", ""))
	create("configmaps", stamped("argo", "openshift_resources", "1.9.3", "labels: {app.kubernetes.io/part-of: argocd}"))
	create("secrets", stamped("unmanaged-type", "openshift_resources", "1.9.3", ""))
	create("serviceaccounts", stamped("listed", "openshift_resources", "1.9.3", ""))
	create("serviceaccounts", stamped("unlisted", "openshift_resources", "1.9.3", ""))
	w.Write("resources/shared.yml", configMap("shared", 1))
	w.Write("data/shared.yml", "$schema: /openshift/shared-resources-1.yml", "openshiftResources: [{provider: resource, path: /shared.yml}]")
	w.Resources("east", w.ns, "ConfigMap, ServiceAccount", configMap("adopted", 1))
	w.append(w.ns, "- {provider: rhcs-cert}", "sharedResources: [{$ref: /shared.yml}]", "managedResourceNames: [{resource: ServiceAccount, resourceNames: [listed]}]")

	summary := w.once(0)
	assert.Equal(t, []string{"update ConfigMap/adopted", "create ConfigMap/shared", "delete ConfigMap/ours", "delete ServiceAccount/listed"}, actions(summary))
	assert.Equal(t, map[string]any{"value": "1", "extra": "kept"}, w.east.object(w.ns, "configmaps", "adopted")["data"])
	assert.Contains(t, summary.Notes[0].Text, "ServiceAccount")
	w.settled()
}

func TestAStepWithAnErrorDeletesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ types, manifest, lines, want string }{
		"missing file":       {lines: "- {provider: resource, path: /gone.yml}", want: "openshiftResources[2]: /gone.yml does not exist"},
		"broken YAML":        {manifest: "kind: ConfigMap\nmetadata: [", want: "/1.yml: "},
		"unmanaged kind":     {manifest: "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {}}", want: "missing from managedResourceTypes"},
		"wanted twice":       {manifest: configMap("good", 2), want: "wanted twice"},
		"unlisted name":      {lines: "managedResourceNames: [{resource: ConfigMap, resourceNames: [good, stale]}]", want: "not in managedResourceNames"},
		"other namespace":    {manifest: "{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: default}}", want: "names the namespace default"},
		"refused by server":  {manifest: "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {'a b': c}}", want: "a valid config key"},
		"cluster-scoped":     {types: ", ClusterRole", want: "ClusterRole is cluster-scoped"},
		"kind is not served": {types: ", Nope", manifest: "{apiVersion: nope.example.com/v1, kind: Nope, metadata: {name: x}}", want: "does not serve Nope.nope.example.com"},
		"not JSON":           {lines: "- {provider: resource, path: /json.yml, validate_json: true}", want: "data.value is not JSON"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.east.createNamespace(w.ns)
			w.east.Create(t, "/api/v1/namespaces/"+w.ns+"/configmaps", stamped("stale", "openshift_resources", "1.9.3", ""))
			if c.manifest == "" {
				c.manifest = configMap("second", 1)
			}
			w.Write("resources/json.yml", configMap("json", "{"))
			w.Resources("east", w.ns, "ConfigMap"+c.types, configMap("good", 1), c.manifest)
			w.append(w.ns, c.lines)
			assert.Contains(t, failures(w.once(1)), c.want)
			assert.Equal(t, "1", w.east.value(w.ns, "good"), "the sound objects go ahead")
			assert.NotNil(t, w.east.object(w.ns, "configmaps", "stale"))
		})
	}
}

func TestKindStrings(t *testing.T) {
	w := newWorld(t)
	for _, group := range []string{"one.example.com", "two.example.com"} {
		w.east.InstallCRD(t, group, "Gadget", "gadgets", true)
	}
	w.east.InstallCRD(t, "one.example.com", "ConfigMap", "configmaps", true)
	role := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " + w.ns + "}, rules: []}"
	w.Resources("east", w.ns, "Gadget, ConfigMap, ClusterRole, NotYet", "{apiVersion: two.example.com/v1, kind: Gadget, metadata: {name: g}}", configMap("core", 1), role)
	w.append(w.ns, "managedResourceNames: [{resource: ClusterRole, resourceNames: ["+w.ns+"]}]")
	summary := w.once(1)
	assert.Contains(t, failures(summary), "ambiguous on cluster east: write Gadget.one.example.com or Gadget.two.example.com")
	assert.Contains(t, fmt.Sprint(summary.Notes), "does not serve NotYet")
	assert.Equal(t, "1", w.east.value(w.ns, "core"), "the core group wins")
	assert.NotContains(t, w.east.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/"+w.ns).Annotation(manifest.LastAppliedKey), "namespace")

	w.append(w.ns, "managedResourceTypeOverrides: [{resource: Gadget, override: Gadget.two.example.com}]")
	assert.Equal(t, []string{"create Gadget/g"}, actions(w.once(0)))
	w.settled()

	w.Edit("data"+testsite.NamespaceFile("east", w.ns), "{resource: Gadget, override: Gadget.two.example.com}", "{resource: Secret, override: Secret}")
	assert.Contains(t, failures(w.once(1)), "managedResourceTypeOverrides: Secret is not in managedResourceTypes")
}

func TestAConflictIsRetriedWithinTheStep(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1))
	w.once(0)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 2))
	meddle := sync.OnceFunc(func() { w.east.Patch(t, "/api/v1/namespaces/"+w.ns+"/configmaps/a", `{"data": {"theirs": "x"}}`) })
	w.east.proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPatch {
			meddle()
		}
		return false
	})
	before := len(w.east.proxy.Writes())
	w.once(0)
	assert.Len(t, w.east.proxy.Writes()[before:], 2, "the first patch must fail its precondition")
	assert.Equal(t, map[string]any{"value": "2", "theirs": "x"}, w.east.object(w.ns, "configmaps", "a")["data"])
}

func TestANamespaceLargerThanANATSMessage(t *testing.T) {
	w := newWorld(t)
	var manifests []string
	for i := range 8 {
		manifests = append(manifests, configMap(fmt.Sprint("dashboard-", i), strings.Repeat(fmt.Sprint(i), 200_000)))
	}
	w.Resources("east", w.ns, "ConfigMap", manifests...)
	w.once(0)
	require.Equal(t, strings.Repeat("7", 200_000), w.east.value(w.ns, "dashboard-7"))
}

func TestOnceNarrowsAndRunsWhateverTheDataDirHolds(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns+"a", "ConfigMap", configMap("x", 1))
	w.Resources("east", w.ns+"b", "ConfigMap", configMap("x", 1))
	w.Resources("east", w.ns+"c", "ConfigMap", configMap("x", 1))
	w.append(w.ns+"c", "managedByExternal: true")
	dir := t.TempDir()
	assert.Len(t, w.once(0, "--data-dir", dir, "--dry-run").Actions, 4)
	assert.Empty(t, w.east.proxy.Writes())

	assert.Equal(t, 1, w.once(0, "--data-dir", dir, "--namespace", w.ns+"a").Targets)
	assert.Nil(t, w.east.namespace(w.ns+"b"))
	w.east.Delete(t, "/api/v1/namespaces/"+w.ns+"a/configmaps/x")
	summary := w.once(0, "--data-dir", dir)
	assert.Len(t, summary.Actions, 3)
	require.Len(t, summary.Waiting, 1)
	assert.Contains(t, summary.Waiting[0].Text, "does not exist yet")

	w.east.refuse(http.StatusUnauthorized, func(*http.Request) bool { return true })
	assert.Contains(t, failures(w.once(1)), "cluster east is unreachable: it rejects our token")
}
