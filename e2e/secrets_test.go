package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/testenv"
)

// vault is a real one, behind a proxy that can answer in its place.
type vault struct {
	*testenv.VaultServer
	// fake answers for the secrets below app/, and outage for everything.
	fake, outage atomic.Pointer[http.HandlerFunc]
}

// withVault moves the world's secrets to the KV v2 mount "clusters", and adds
// the mounts "kv1" and "kv2".
func (w *world) withVault() *vault {
	v := &vault{VaultServer: testenv.Vault(w.t)}
	address, err := url.Parse(v.URL)
	require.NoError(w.t, err)
	forward := httputil.NewSingleHostReverseProxy(address)
	proxy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if outage := v.outage.Load(); outage != nil {
			(*outage)(rw, r)
		} else if fake := v.fake.Load(); fake != nil && strings.Contains(r.URL.Path, "/app/") {
			(*fake)(rw, r)
		} else {
			forward.ServeHTTP(rw, r)
		}
	}))
	w.t.Cleanup(proxy.Close)
	for mount, version := range map[string]int{"clusters": 2, "kv1": 1, "kv2": 2} {
		v.Mount(w.t, mount, version)
	}
	v.Put(w.t, "clusters/east/bot", map[string]any{"server": w.east.proxy.URL, "token": testenv.BotToken})
	w.Settings("vault: true")
	w.Configure("%s", v.Config(proxy.URL))
	return v
}

func (c *cluster) secret(namespace, name, key string) string {
	value, err := base64.StdEncoding.DecodeString(c.object(namespace, "secrets", name).String("data", key))
	require.NoError(c.t, err)
	return string(value)
}

func TestVaultSecretsAreEncodedAsUpstreamDoes(t *testing.T) {
	w := newWorld(t)
	v := w.withVault()
	v.Put(t, "kv2/app/db", map[string]any{"port": 5432, "tls": true, "zero": 0, "list": []any{"a"}, "raw_QB64": "aGk=\n"})
	v.Put(t, "kv2/app/bad", map[string]any{"a b": "c"})
	w.Namespace("east", w.ns, "openshiftResources:", "- {provider: vault-secret, path: kv2/app/db, version: 1}")
	assert.Contains(t, w.once(0).Notes[0].Text, "the field zero is not text")
	for key, want := range map[string]string{"port": "5432", "tls": "True", "zero": "", "list": "['a']", "raw": "hi"} {
		assert.Equal(t, want, w.east.secret(w.ns, "db", key), key)
	}
	w.settled()
	w.append(w.ns, "- {provider: vault-secret, path: kv2/app/bad, version: 1}")
	assert.Contains(t, failures(w.once(1)), `secret kv2/app/bad: the field "a b"`)
}

func TestAnObjectMovesBetweenIntegrationsAndIsNeverFoughtOver(t *testing.T) {
	w := newWorld(t)
	w.Configure("[app.db]\nk = 'from-config'")
	w.Write("resources/db.yml", "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {k: inline}}")
	w.Write("resources/other.yml", configMap("other", 1))
	const inline, stored = "- {provider: resource, path: /db.yml}", "- {provider: vault-secret, path: app/db, version: 1}"
	write := func(entries ...string) {
		w.Namespace("east", w.ns, append([]string{"managedResourceTypes: [Secret, ConfigMap]", "openshiftResources:",
			"- {provider: resource, path: /other.yml}", "- {provider: vault-secret, path: app/db, version: 1, name: other}"}, entries...)...)
	}
	write(inline)
	w.once(0)
	uid := w.east.object(w.ns, "secrets", "db").UID()
	for _, entry := range []string{stored, inline} {
		write(entry)
		assert.Equal(t, []string{"update Secret/db"}, actions(w.once(0)))
		assert.Equal(t, uid, w.east.object(w.ns, "secrets", "db").UID())
	}
	write(inline, stored)
	summary := w.once(1)
	assert.Contains(t, failures(summary), "Secret/db is also wanted by openshift-resources")
	assert.Empty(t, summary.Actions)

	t.Log("when the one that has it lets go, the other takes it without a resync")
	up := w.up()
	up.await("dead letter")
	write(stored)
	w.push(up)
	testenv.Eventually(t, "the other's value", func() bool { return w.east.secret(w.ns, "db", "k") == "from-config" })
	assert.Equal(t, uid, w.east.object(w.ns, "secrets", "db").UID())
}

// fullNamespace gives the world's namespace something of each integration that
// prunes, and beside it an object of each that is no longer wanted.
func (w *world) fullNamespace(v *vault) {
	w.east.InstallCRD(w.t, "route.openshift.io", "Route", "routes", true)
	w.east.InstallCRD(w.t, "monitoring.coreos.com", "PrometheusRule", "prometheusrules", true)
	w.east.createNamespace(w.ns)
	w.east.Create(w.t, "/api/v1/namespaces/"+w.ns+"/secrets", "{metadata: {name: sa, annotations: {kubernetes.io/service-account.name: sa}}, type: kubernetes.io/service-account-token, data: {token: dG9rZW4=}}")
	v.Put(w.t, "kv2/app/db", map[string]any{"password": "correct horse"})
	v.Put(w.t, "kv1/app/tls", map[string]any{"termination": "edge"})
	w.Write("resources/c.j2", `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ n }}"}, data: {k: "{{ vault('kv2/app/db', 'password') }}"} }`)
	for _, n := range []string{"old", "new"} {
		w.Write("resources/route-"+n, "{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: "+n+"}, spec: {}}")
		w.Write("resources/rule-"+n, "{apiVersion: monitoring.coreos.com/v1, kind: PrometheusRule, metadata: {name: "+n+"}, spec: {}}")
		w.Write("data/limits.yml", "$schema: /openshift/limitrange-1.yml", "name: "+n, "limits: [{type: Pod, max: {cpu: '1'}}]")
		w.Write("data/quota.yml", "$schema: /openshift/quota-1.yml", "quotas: [{name: "+n+", resources: {pods: 1}}]")
		w.Namespace("east", w.ns+n, "managedByExternal: true")
		w.role("dev", []string{n}, "access: [{role: view, namespace: "+w.ref(w.ns)+"}]")
		w.Namespace("east", w.ns, "managedRoles: true", "managedResourceTypes: [ConfigMap]", "limitRanges: {$ref: /limits.yml}", "quota: {$ref: /quota.yml}",
			"networkPoliciesAllow: ["+w.ref(w.ns+n)+"]",
			"openshiftServiceAccountTokens: [{name: token-"+n+", serviceAccountName: sa, namespace: "+w.ref(w.ns)+"}]",
			"openshiftResources:",
			"- {provider: resource-template, path: /c.j2, variables: {n: "+n+"}}",
			"- {provider: vault-secret, path: kv2/app/db, version: 1, name: "+n+"}",
			"- {provider: route, path: /route-"+n+", vault_tls_secret_path: kv1/app/tls, vault_tls_secret_version: 1}",
			"- {provider: prometheus-rule, type: resource, path: /rule-"+n+"}")
		if n == "old" {
			w.once(0)
		}
	}
	w.Remove("data/users/old.yml")
}

func (c *cluster) deletions() (paths []string) {
	for _, write := range c.proxy.Writes() {
		if write.Method == http.MethodDelete {
			paths = append(paths, write.Path)
		}
	}
	return paths
}

func TestNothingIsDeletedWhileVaultFails(t *testing.T) {
	w := newWorld(t)
	v := w.withVault()
	w.fullNamespace(v)
	readers := []string{"--integrations", "openshift-resources,openshift-vault-secrets,openshift-routes"}
	for _, c := range []struct {
		code      int
		body, why string
	}{
		{403, `{"errors": ["permission denied"]}`, "403"}, {404, `{"errors": []}`, "/app/"}, {500, "", "500"},
		{200, "<html>", "/app/"}, {200, "{}", "/app/"}, {200, `{"data": null}`, "/app/"},
	} {
		v.fake.Store(new(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(c.code); fmt.Fprint(rw, c.body) })))
		summary := w.once(1, readers...)
		require.Len(t, summary.Failed, 3, "%v", c)
		for _, failure := range summary.Failed {
			assert.Contains(t, failure.Text, c.why)
		}
		require.Empty(t, w.east.deletions(), "%v", c)
	}
	v.fake.Store(nil)
	w.once(0, readers...)
	assert.Len(t, w.east.deletions(), 3)
}

func TestNothingIsDeletedWhileAnyClusterReadFails(t *testing.T) {
	w := newWorld(t)
	w.fullNamespace(w.withVault())
	for _, integration := range strings.Fields("resources vault-secrets routes prometheus-rules limitranges resourcequotas network-policies rolebindings serviceaccount-tokens") {
		only := []string{"--integrations", "openshift-" + integration}
		before, deleted := len(w.east.proxy.Requests()), len(w.east.deletions())
		w.once(0, append(only, "--dry-run")...)
		reads := map[string]bool{}
		for _, r := range w.east.proxy.Requests()[before:] {
			reads[r.Path] = true
		}
		delete(reads, "/apis/rbac.authorization.k8s.io/v1/clusterroles/view") // Only a preview asks whether a bound role exists.
		require.GreaterOrEqual(t, len(reads), 3, "discovery and a list")
		for path := range reads {
			for _, code := range []int{http.StatusForbidden, http.StatusOK} {
				w.east.refuse(code, func(r *http.Request) bool { return r.Method == http.MethodGet && r.URL.Path == path })
				assert.NotEmpty(t, w.once(1, only...).Failed, "%s, %d for %s", integration, code, path)
				require.Len(t, w.east.deletions(), deleted, "%s, %d for %s", integration, code, path)
			}
		}
		w.east.proxy.Intercept(nil)
		w.once(0, only...)
		assert.Len(t, w.east.deletions(), deleted+1, integration)
	}
}

func TestNoSecretValueLeavesTheWorker(t *testing.T) {
	const marker = "M4RKER-s3cr3t-v4lue"
	w := newWorld(t)
	v := w.withVault()
	v.Put(t, "kv2/app/s", map[string]any{"k": marker, "alertmanager.yaml": "route: " + marker})
	v.Put(t, "kv2/app/raw", map[string]any{"k_qb64": marker + "!"})
	v.Put(t, "kv2/app/tls", map[string]any{"certificate": marker, "key": marker})
	const read = "vault('kv2/app/s', 'k')"
	templates := []string{
		"{apiVersion: v1, kind: Secret, metadata: {name: x}, data: {k: '{{ " + read + " }}!'} }",
		"{apiVersion: v1, kind: Secret, metadata: {name: x}, stringData: {k: ['{{ " + read + " }}']} }",
		"{apiVersion: v1, kind: Secret, metadata: {name: x, labels: {k: '{{ " + read + " }} !'} } }",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: x, labels: {k: '{{ " + read + " | reverse }} !'} } }",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ " + read + " }}'} }",
		"kind: Secret\ndata: *{{ " + read + " }}",
		"{{ {}[" + read + "] }}",
		"{{ " + read + " | json_to_dict }}",
		"{% raise_error " + read + " %}",
		"{{ vault('kv2/app/' ~ " + read + ", 'k') }}",
		"{{ query('/q.graphql', name=" + read + ") }}",
	}
	w.Write("resources/q.graphql", `{ clusters_v1(name: "{{ name }}") { name } }`)
	w.Write("resources/route.yml", "{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: x}, spec: {host: example.com}}")
	entries := []string{
		"{provider: vault-secret, path: kv2/app/raw, version: 1}",
		"{provider: vault-secret, path: kv2/app/s, version: 1, validate_alertmanager_config: true}",
		"{provider: vault-secret, path: kv2/app/s, version: 1, type: kubernetes.io/dockerconfigjson}",
		"{provider: route, path: /route.yml, vault_tls_secret_path: kv2/app/tls, vault_tls_secret_version: 1}",
	}
	for i, text := range templates {
		w.Write(fmt.Sprint("resources/", i), text)
		entries = append(entries, fmt.Sprintf("{provider: resource-template, path: /%d}", i))
	}
	for i, entry := range entries {
		w.Namespace("east", fmt.Sprint(w.ns, i), "managedResourceTypes: [Secret, ConfigMap]", "openshiftResources: ["+entry+"]")
	}
	dir := t.TempDir()
	up := w.up("--data-dir", dir, "--max-attempts", "1")
	testenv.Eventually(t, "a dead letter for each", func() bool { return len(up.records("dead letter")) == len(entries) })
	up.stop()

	said := up.output() + qfleet(t, "render", "--bundle", w.Checkout, "--config", w.Config).exits(t, 1).String()
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		stored, _ := os.ReadFile(path)
		said += string(stored)
		return err
	}))
	require.Contains(t, said, `"phase":"dead"`, "the store must be readable for this test to mean anything")
	assertHidden(t, said, marker)
	assertHidden(t, said, "eul4v-t3rc3s-REKR4M")

	// One that is written in the bundle is in the spec, and nowhere else.
	w.Resources("east", w.ns, "Secret",
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {k: '"+marker+"!'}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: b}, stringData: {k: ["+marker+"]}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: d}, stringData: {'password:"+marker+"': x}, stringdata: {k: "+marker+"}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: e, annotations: {"+manifest.LastAppliedKey+": "+marker+"}}, password: "+marker+"}",
		"{apiVersion: v1, kind: Secret, metadata: {name: f}, data: {k: {"+marker+": 2031-01-31}}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: c}, stringData: {k: !"+marker+" x}}")
	for _, command := range [][]string{{"up", "--once"}, {"render"}} {
		r := qfleet(t, append(command, "--bundle", w.Checkout, "--config", w.Config, "--namespace", w.ns, "--log-level", "debug")...).exits(t, 1)
		assertHidden(t, r.String(), marker)
	}
}

func assertHidden(t *testing.T, text, secret string) {
	t.Helper()
	forms := []string{secret}
	for skip := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret[skip:skip+12])))
	}
	for _, form := range forms {
		if at := strings.Index(text, form); at >= 0 {
			t.Errorf("a secret shows: %s", text[max(0, at-300):min(len(text), at+50)])
		}
	}
}

func TestAlertmanagerConfigsAreValidated(t *testing.T) {
	w := newWorld(t)
	write := func(receiver string) {
		w.Write("resources/am.yml", "{apiVersion: v1, kind: Secret, metadata: {name: am}, stringData: {alertmanager.yaml: '{route: {receiver: "+receiver+"}, receivers: [{name: team}]}'}}")
	}
	w.Namespace("east", w.ns, "managedResourceTypes: [Secret]", "openshiftResources: [{provider: resource, path: /am.yml, validate_alertmanager_config: true}]")
	write("nobody")
	assert.Contains(t, failures(w.once(1)), "resources/am.yml: validate_alertmanager_config: alertmanager.yaml")
	assert.Nil(t, w.east.object(w.ns, "secrets", "am"))
	write("team")
	w.once(0)
	assert.NotEmpty(t, w.east.object(w.ns, "secrets", "am").Annotation(manifest.HashKey))
}
