package external

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"qfleet/integrations/internal/steptest"
	"qfleet/internal/bundle/source"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/operator/preview"
	"qfleet/internal/testing/conformance"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// recording is the file of results, whose common parts also serve other tests as a site.
type recording struct {
	Now       time.Time
	Settings  manifest.Live
	Modules   []manifest.Live
	Resources map[string]string
	Vault     map[string]object
	Cases     []recordedCase
	Passes    []recordedPass
}

// rig is a real API server, Vault and moto. Its tests take turns.
type rig struct {
	recording
	kube  *testenv.Kube
	vault *testenv.VaultServer
	aws   *testenv.S3Server
}

func newRig(t *testing.T) *rig {
	r := &rig{kube: testenv.SharedCluster(t, 0), vault: testenv.Vault(t), aws: testenv.S3(t)}
	conformance.Load(t, "external-resources.json", &r.recording)
	r.aws.Setenv(t)
	r.vault.Mount(t, "site", 1)
	r.vault.Put(t, "site/aws", object{"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"})
	return r
}

// trial is one estate on the rig.
type trial struct {
	*rig
	*steptest.Runner
	t     *testing.T
	site  *testsite.Site
	table *testenv.Table
	proxy *testenv.KubeProxy
	// jobs is the workers namespace.
	jobs string

	mu sync.Mutex
	// operations lists the writes to the cluster and to Vault, and sent has the bodies of the creates.
	operations []string
	sent       []manifest.Live
}

func (r *rig) trial(t *testing.T, namespaces ...manifest.Live) *trial {
	tr := &trial{rig: r, t: t, site: testsite.New(t), proxy: testenv.Proxy(t, r.kube), jobs: r.Settings.String("workers_namespace", "name")}
	tr.table = r.aws.Table(t, r.Settings.String("state_dynamodb_table"), partitionKeyName)
	tr.proxy.Intercept(tr.watchCluster)
	tr.resetVault()
	tr.site.Settings("vault: true")
	tr.emptyNamespace(tr.jobs)

	settings := maps.Clone(r.Settings)
	settings["state_dynamodb_account"] = tr.file("/aws/account-1.yml", object{"name": "state", "automationToken": object{"path": "site/aws", "field": "all"}})
	settings["workers_cluster"] = tr.cluster(object{"name": r.Settings.String("workers_cluster", "name")})
	settings["workers_namespace"] = tr.file("/openshift/namespace-1.yml", object{"name": tr.jobs})
	tr.file("/external-resources/settings-1.yml", settings)
	for _, module := range r.Modules {
		tr.file("/external-resources/module-1.yml", module)
	}
	for path, content := range r.Resources {
		tr.site.Write("resources"+path, strings.TrimSuffix(content, "\n"))
	}
	for i, namespace := range namespaces {
		tr.emptyNamespace(namespace.String("name"))
		tr.declare(i, namespace)
	}
	tr.Runner = steptest.New(t, tr.site, SecretsSync, Resources)
	tr.Now = r.Now
	require.Empty(t, tr.Problems)
	return tr
}

func (tr *trial) resetVault() {
	outputs, _, _ := strings.Cut(tr.Settings.String("vault_secrets_path"), "/")
	mounts := map[string]bool{outputs: true}
	for path := range tr.Vault {
		mount, _, _ := strings.Cut(path, "/")
		mounts[mount] = true
	}
	for mount := range mounts {
		require.NoError(tr.t, tr.vault.Root.Sys().Unmount(mount))
		tr.vault.Mount(tr.t, mount, 1)
	}
	for path, fields := range tr.Vault {
		tr.vault.Put(tr.t, path, fields)
	}
	tr.vault.Put(tr.t, "site/cluster", object{"server": tr.proxy.URL, "token": testenv.BotToken})
	address, err := url.Parse(tr.vault.URL)
	require.NoError(tr.t, err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := strings.TrimPrefix(r.URL.Path, "/v1/"); r.Method != http.MethodGet && !strings.HasPrefix(path, "auth/") {
			tr.note("vault-write "+path, nil)
		}
		httputil.NewSingleHostReverseProxy(address).ServeHTTP(w, r)
	}))
	tr.t.Cleanup(proxy.Close)
	tr.site.Configure("%s", tr.vault.Config(proxy.URL))
}

func secretPath(namespace, name string) string {
	return strings.TrimSuffix("/api/v1/namespaces/"+namespace+"/secrets/"+name, "/")
}

func (tr *trial) emptyNamespace(name string) {
	if tr.kube.Get(tr.t, "/api/v1/namespaces/"+name) == nil {
		tr.kube.Create(tr.t, "/api/v1/namespaces", "metadata: {name: "+name+"}")
	}
	tr.kube.Delete(tr.t, testenv.JobPath(name, "")+"?propagationPolicy=Background")
	tr.kube.Delete(tr.t, secretPath(name, ""))
}

func (tr *trial) note(operation string, body manifest.Live) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.operations = append(tr.operations, operation); body != nil {
		tr.sent = append(tr.sent, body)
	}
}

func (tr *trial) watchCluster(_ http.ResponseWriter, r *http.Request) bool {
	_, path, _ := strings.Cut(r.URL.Path, "/namespaces/")
	parts := append(strings.Split(path, "/"), "", "")
	place := parts[0] + " " + map[string]string{"jobs": "Job", "secrets": "Secret"}[parts[1]] + " "
	switch {
	case r.Method == http.MethodGet || r.URL.Query().Has("dryRun"):
	case r.Method == http.MethodDelete:
		tr.note("delete "+place+parts[2], nil)
	case r.Method != http.MethodPost:
		tr.note("apply "+place+parts[2], nil)
	default:
		text, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(text))
		var body manifest.Live
		assert.NoError(tr.t, json.Unmarshal(text, &body))
		tr.note("apply "+place+body.Name(), body)
		if body.Kind() == "Secret" && strings.HasPrefix(body.Name(), dryRunPrefix) { // A plan waits for it.
			tr.kube.Patch(tr.t, testenv.JobPath(tr.jobs, body.Name())+"/status", testenv.Succeeded)
		}
	}
	return false
}

func (tr *trial) json(value any) string {
	text, err := json.Marshal(value)
	require.NoError(tr.t, err)
	return string(text)
}

// file writes a datafile, and returns a reference to it. Later fields override earlier ones.
func (tr *trial) file(schema string, layers ...object) object {
	fields := object{"$schema": schema}
	for _, layer := range layers {
		maps.Copy(fields, layer)
	}
	path := "/" + spec.Sum([]byte(tr.json(fields)))[:12] + ".json"
	tr.site.Write("data"+path, tr.json(fields))
	return object{"$ref": path}
}

func (tr *trial) cluster(fields object) object {
	fields, token := maps.Clone(fields), object{"path": "site/cluster", "field": "token"}
	if account, ok := manifest.Live(fields).Get("spec", "account").(object); ok {
		fields["spec"] = object{"product": "rosa", "account": tr.file("/aws/account-1.yml", account)}
	}
	return tr.file("/openshift/cluster-1.yml", fields, object{"serverUrl": tr.proxy.URL, "insecureSkipTLSVerify": true, "automationToken": token, "clusterAdminAutomationToken": token})
}

// declare writes the i-th namespace, with files of their own for what the recording has inline.
func (tr *trial) declare(i int, recorded manifest.Live) {
	var namespace object
	decoder := json.NewDecoder(strings.NewReader(tr.json(recorded)))
	decoder.UseNumber()
	require.NoError(tr.t, decoder.Decode(&namespace))
	namespace["$schema"] = "/openshift/namespace-1.yml"
	namespace["cluster"] = tr.cluster(namespace["cluster"].(object))
	namespace["app"] = tr.file("/app-sre/app-1.yml", object{"appCode": ""}, namespace["app"].(object))
	namespace["environment"] = tr.file("/app-sre/environment-1.yml", object{"servicePhase": "", "labels": object{}}, namespace["environment"].(object))
	for _, item := range py.ListAt(namespace["externalResources"]) {
		group := item.(object)
		group["provisioner"] = tr.file("/"+group["provider"].(string)+"/account-1.yml", group["provisioner"].(object))
		for _, item := range py.ListAt(group["resources"]) {
			entry := item.(object)
			if vpc, ok := entry["vpc"].(object); ok {
				entry["vpc"] = tr.file("/aws/vpc-1.yml", vpc)
			}
			consumers := py.ListAt(entry["allowed_consumer_clusters"])
			for i := range consumers {
				consumers[i] = tr.cluster(consumers[i].(object))
			}
		}
	}
	tr.site.Write(fmt.Sprintf("data/namespace-%d.json", i), tr.json(namespace))
}

// pass runs every resource, and then every namespace.
func (tr *trial) pass() (all steptest.Outcome) {
	for _, target := range slices.SortedFunc(maps.Keys(tr.Specs), spec.Target.Compare) {
		o := tr.Run(target)
		all.Did, all.Notes, all.Wakes = append(all.Did, o.Did...), append(all.Notes, o.Notes...), append(all.Wakes, o.Wakes...)
		if !fault.Is(o.Err, fault.Waiting) {
			all.Err = errors.Join(all.Err, o.Err)
		}
	}
	return all
}

// dryRun is qfleet plan with dry-run Jobs.
func (tr *trial) dryRun(suffix string) *preview.Report {
	selected, err := tr.Env.Integrations.Select(nil, []string{name + "." + optionDryRun + "=" + suffix})
	require.NoError(tr.t, err)
	tr.site.Commit()
	src, err := source.Open(tr.site.Bundle, source.Options{})
	require.NoError(tr.t, err)
	bundle, err := preview.Load(tr.t.Context(), src, selected, nil)
	require.NoError(tr.t, err)
	report, err := bundle.Plan(tr.t.Context(), tr.Env, preview.Base{}, spec.Filter{})
	require.NoError(tr.t, err)
	return report
}

func (tr *trial) item(k string) (i item) {
	stored := tr.table.Items(tr.t)[k]
	if stored == nil {
		return item{Status: notExists}
	}
	attributes, err := attributevalue.UnmarshalMapJSON([]byte(tr.json(stored)))
	require.NoError(tr.t, err)
	i, err = decodeItem(attributes)
	require.NoError(tr.t, err)
	return i
}

func (tr *trial) put(i item) {
	attributes, err := i.encode()
	require.NoError(tr.t, err)
	text, err := attributevalue.MarshalMapJSON(attributes)
	require.NoError(tr.t, err)
	var stored testenv.Item
	require.NoError(tr.t, json.Unmarshal(text, &stored))
	tr.table.Put(tr.t, stored)
}

// lastSent is the last object of a kind that was created in the workers namespace.
func (tr *trial) lastSent(kind string) manifest.Live {
	for _, body := range slices.Backward(tr.sent) {
		if body.Kind() == kind && body.Annotation("provisioner") != "" {
			return body
		}
	}
	return nil
}

// secret returns the data of a Secret in the namespace shop.
func (tr *trial) secret(name string) map[string]string {
	var s corev1.Secret
	require.True(tr.t, manifest.Convert(tr.kube.Get(tr.t, secretPath("shop", name)), &s))
	data := map[string]string{}
	for field, value := range s.Data {
		data[field] = string(value)
	}
	return data
}
