package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

func TestBadInputGetsOneLineAndNoWrite(t *testing.T) {
	t.Parallel()
	once := func(w *world, args ...string) []string {
		return append([]string{"up", "--once", "--config", w.Config, "--bundle", w.Checkout}, args...)
	}
	nowhere, err := localcluster.FreeAddress()
	require.NoError(t, err)
	for name, c := range map[string]struct {
		prepare func(*world) []string
		code    int
		want    []string
	}{
		"no such bundle": {func(w *world) []string { return once(w, "--bundle", "nope.json") }, 2, []string{"nope.json"}},
		"no such config": {func(w *world) []string { return once(w, "--config", "nope.toml") }, 2, []string{"nope.toml"}},
		"broken config": {func(w *world) []string {
			w.Configure("token = hunter2secret")
			return once(w)
		}, 2, []string{"config.toml:8:"}},
		"truncated bundle": {func(w *world) []string {
			text := w.CommitAt("abc", time.Now())
			w.Publish(text[:len(text)/2])
			return once(w, "--bundle", w.Bundle)
		}, 2, []string{"bundle.json:1:", "truncated"}},
		"truncated bundle, staying up": {func(w *world) []string {
			w.Publish([]byte(`{"data": {`))
			return append([]string{"up"}, w.serving()...)
		}, 2, []string{"bundle.json:1:"}},
		"broken YAML": {func(w *world) []string {
			w.Write("data"+testsite.NamespaceFile("east", w.ns), "a: 1", "b: [")
			return once(w)
		}, 1, []string{"data/namespaces/east/", ".yml:3:"}},
		"broken settings": {func(w *world) []string {
			w.Write("data/settings.yml", "a: 1", "b: [")
			return once(w)
		}, 2, []string{"no settings file", "data/settings.yml:3:"}},
		"no settings": {func(w *world) []string {
			w.Remove("data/settings.yml")
			return once(w)
		}, 2, []string{"no settings file"}},
		"dangling cluster": {func(w *world) []string {
			w.Edit("data"+testsite.NamespaceFile("east", w.ns), "east.yml", "gone.yml")
			return once(w)
		}, 1, []string{"/namespaces/east/", "cluster", "/clusters/gone.yml"}},
		"dangling shared resources": {func(w *world) []string {
			w.Namespace("east", w.ns, "sharedResources: [{$ref: /gone.yml}]")
			return once(w)
		}, 1, []string{"/namespaces/east/", "sharedResources", "/gone.yml"}},
		"unknown integration":  {func(w *world) []string { return once(w, "--integrations", "openshift-nope") }, 2, []string{`"openshift-nope"`, "openshift-resources"}},
		"unknown option":       {func(w *world) []string { return once(w, "--option", "openshift-resources.nope=1") }, 2, []string{"openshift-resources.nope"}},
		"unknown flag":         {func(w *world) []string { return once(w, "--nope") }, 2, []string{"--nope", "--help"}},
		"bad variable":         {func(w *world) []string { return append([]string{"QFLEET_SLOTS=many"}, once(w)...) }, 2, []string{"QFLEET_SLOTS"}},
		"filter without match": {func(w *world) []string { return once(w, "--cluster", "nope") }, 2, []string{"--cluster"}},
		"open port without token": {func(w *world) []string {
			w.Commit()
			return append([]string{"up"}, w.serving("--listen", "0.0.0.0:0")...)
		}, 2, []string{"--token"}},
		"worker without NATS": {func(*world) []string { return []string{"worker", "--nats", "nats://me:hunter2secret@" + nowhere} }, 2, []string{"nats://" + nowhere}},
		"producer without NATS": {func(w *world) []string {
			return []string{"producer", "--bundle", w.Checkout, "--nats", "nats://" + nowhere}
		}, 2, []string{"nats://" + nowhere}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Resources("east", w.ns, "ConfigMap", configMap("a", 1))
			r := qfleet(t, c.prepare(w)...).exits(t, c.code)
			assert.Equal(t, 1, strings.Count(r.stderr, "\n"), r.stderr)
			for _, want := range c.want {
				assert.Contains(t, r.stderr, want)
			}
			assert.NotContains(t, r.stderr, "hunter")
			assert.Empty(t, w.east.proxy.Writes())
		})
	}
}

func TestABrokenFileKeepsItsLastGoodSpecAndStopsNoOther(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		w.Resources("east", w.ns+name, "ConfigMap", configMap("x", 1))
	}
	up := w.up()
	testenv.Eventually(t, "three runs", func() bool { return len(up.records("reconciled")) == 3 })

	w.Namespace("east", w.ns+"b", "managedResourceTypes: [ConfigMap]", "openshiftResources: [{provider: resorce}]")
	w.Resources("east", w.ns+"c", "ConfigMap", configMap("x", 2))
	assert.EqualValues(t, 3, w.push(up)["targets"])
	assert.Contains(t, up.await("cannot read a file; what it last wanted stands", "file", testsite.NamespaceFile("east", w.ns+"b"))["error"], "resorce")
	w.east.awaitValue(w.ns+"c", "x", "2")

	w.Publish([]byte(`{"data": {`))
	up.hook()
	up.await("bundle not accepted; the last one stands")
	up.stop()
	assert.Empty(t, up.records("action", "verb", "delete"))
	assert.Len(t, up.records("reconciled", "target", "east/"+w.ns+"b"), 1, "the broken file's target has nothing new to do")
}

func TestABrokenFileHoldsBackTheDeletionThatItLastWanted(t *testing.T) {
	w := newWorld(t)
	w.east.createNamespace(w.ns)
	dir := t.TempDir()
	w.Namespace("east", w.ns, "delete: true")
	w.east.refuse(http.StatusUnauthorized, func(*http.Request) bool { return true })
	w.once(1, "--data-dir", dir)
	w.east.proxy.Intercept(nil)
	w.Namespace("east", w.ns, "environment: {$ref: /typo.yml}")
	assert.Contains(t, w.once(1, "--data-dir", dir).Waiting[0].Text, "nothing is deleted until")
	assert.False(t, w.east.namespace(w.ns).Terminating())
}

func TestTheExampleAppInterfaceGetsItsNamespaces(t *testing.T) {
	example := testenv.Upstream(t, "example-app-interface")
	w := newWorld(t)
	w.Checkout = filepath.Join(t.TempDir(), "copy")
	require.NoError(t, os.CopyFS(w.Checkout, os.DirFS(example)))
	for _, name := range []string{"appint-ex-01", "appint-ex-02"} {
		w.Edit("data/clusters/"+name+"/cluster.yml", "serverUrl: 'https://api.cluster.com'", "serverUrl: "+w.east.proxy.URL)
	}
	w.Configure("[creds.kube-configs.appint-ex-01]\nserver = %q\ntoken = %q", w.east.proxy.URL, testenv.BotToken)

	// The example does not say insecureSkipTLSVerify.
	assert.Contains(t, failures(w.once(1)), "certificate")
	assert.Empty(t, w.east.proxy.Requests())

	trusting := []string{"SSL_CERT_FILE=" + w.east.CAFile, "up", "--once", "--bundle", w.Checkout, "--config", w.Config}
	qfleet(t, trusting...).exits(t, 0)
	for _, name := range []string{"example-rds-01", "example-rds-02", "example-elasticsearch-01", "example-elasticsearch-02"} {
		assert.NotNil(t, w.east.namespace(name), name)
	}
	assert.Contains(t, qfleet(t, append(trusting, "--schema", testenv.Upstream(t, "graphql-schema.json"))...).exits(t, 0).stdout, "Nothing had to be written")

	r := qfleet(t, "query", "--bundle", w.Checkout, "{ clusters_v1 { auth { service } } }").exits(t, 1)
	assert.Contains(t, r.stderr, "/clusters/appint-ex-01/cluster.yml: auth")
}

func TestTheCommandLineExplainsItself(t *testing.T) {
	t.Parallel()
	assert.Contains(t, qfleet(t, "--help").exits(t, 0).stdout, "Examples:")
	assert.Contains(t, qfleet(t, "completion", "bash").exits(t, 0).stdout, "__start_qfleet")
	assert.Contains(t, qfleet(t, "__complete", "up", "--integrations", "").exits(t, 0).stdout, "openshift-resources")
	assert.NotEmpty(t, decoded[map[string]string](t, qfleet(t, "version", "-o", "json").exits(t, 0))["version"])

	example := filepath.Join(localcluster.Root(), "examples", "app-interface")
	answer := qfleet(t, "QFLEET_BUNDLE="+example, "query", "--variables", `{"n": "demo"}`, "query($n: String) { clusters_v1(name: $n) { name } }").exits(t, 0)
	assert.JSONEq(t, `{"data": {"clusters_v1": [{"name": "demo"}]}, "extensions": {"schemas": ["/openshift/cluster-1.yml"]}}`, answer.stdout)
	assert.Contains(t, qfleet(t, "query", "--bundle", example, "{ nope }").exits(t, 2).stderr, "query:1:3")
}
