package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/release"
	"qfleet/internal/testing/standin"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

// What a release's estate.txtar counts on.
const (
	clusterPort = 21080 + iota
	gitLabPort
	registryPort
	ocmPort
	slackPort

	shopCommit = "c0ffeec0ffeec0ffeec0ffeec0ffeec0ffeec0ff"
)

// The files of a release that come from a running binary.
const (
	storeFile    = "store.zip"
	outsideFile  = "outside.json"
	commandsFile = "commands.txt"
	metricsFile  = "metrics.txt"
)

// afterRecording is later than the commits in any release's store.
var afterRecording = time.Unix(1_800_000_000, 0)

// outside is all that a fleet has written, apart from its store.
type outside struct {
	Objects []manifest.Live           `json:"objects"`
	Vault   map[string]map[string]any `json:"vault"`
	S3      map[string]string         `json:"s3"`
	Items   map[string]testenv.Item   `json:"dynamodb"`
	Pools   []standin.Object          `json:"pools"`
}

// releaseSite is a release's estate, with servers of its own for every service that it uses.
type releaseSite struct {
	*world
	estate release.Estate
	vault  *testenv.VaultServer
	aws    *testenv.S3Server
	table  *testenv.Table
	git    *standin.GitLab
	ocm    *standin.OCM
	slack  *standin.Slack

	mu sync.Mutex
	// awsWrites has the requests to S3, DynamoDB and SQS that are not reads.
	awsWrites []string
}

func newReleaseSite(t *testing.T, r release.Release, state outside) *releaseSite {
	kube := testenv.Cluster(t)
	w := &world{Site: testsite.New(t), t: t, east: &cluster{Kube: kube, proxy: testenv.Proxy(t, kube), t: t}}
	s := &releaseSite{world: w, estate: r.Estate(t), vault: testenv.Vault(t), aws: testenv.S3(t, "state")}
	s.fix(clusterPort, s.east.proxy.URL)
	s.startCluster(state.Objects)
	s.startVault(state.Vault)
	s.startAWS(state.S3, state.Items)
	s.startPipeline()
	s.startOCM(state.Pools)
	s.slack = standin.NewSlack(t, slackToken, "deploys")
	s.fix(slackPort, s.slack.URL)
	return s
}

func (s *releaseSite) fix(port int, serverURL string) {
	server, err := url.Parse(serverURL)
	require.NoError(s.t, err)
	testenv.FixedWire(s.t, port, server.Host)
}

func (s *releaseSite) startCluster(objects []manifest.Live) {
	s.east.InstallCRD(s.t, "route.openshift.io", "Route", "routes", true)
	s.east.InstallCRD(s.t, "monitoring.coreos.com", "PrometheusRule", "prometheusrules", true)
	s.east.InstallCRD(s.t, "user.openshift.io", "Group", "groups", false)
	for _, o := range objects {
		s.restore(o)
	}
}

// restore creates an object, and gives it back the status and the managers that creating it replaces.
func (s *releaseSite) restore(o manifest.Live) {
	s.east.Create(s.t, testenv.CollectionOf(o.APIVersion(), o.Kind(), o.Namespace()), asJSON(s.t, o))
	if status := o["status"]; status != nil {
		s.east.Patch(s.t, pathOf(o)+"/status", asJSON(s.t, map[string]any{"status": status}))
	}
	if managers := o.Get("metadata", "managedFields"); managers != nil {
		s.east.Patch(s.t, pathOf(o), `{"metadata": {"managedFields": `+asJSON(s.t, managers)+`}}`)
	}
}

func (s *releaseSite) startVault(secrets map[string]map[string]any) {
	s.vault.Mount(s.t, "kv1", 1)
	s.vault.Mount(s.t, "kv2", 2)
	for path, fields := range secrets {
		s.vault.Put(s.t, path, fields)
	}
	s.Configure("%s", s.vault.Config(s.vault.URL))
}

// startAWS answers for SQS itself, since the queue is only written to.
func (s *releaseSite) startAWS(objects map[string]string, items map[string]testenv.Item) {
	for key, body := range objects {
		s.aws.Put(s.t, "state/"+key, body)
	}
	s.table = s.aws.Table(s.t, "state", "external_resource_key_hash")
	for _, item := range items {
		s.table.Put(s.t, item)
	}
	endpoint := strings.TrimPrefix(s.aws.Env[0], "AWS_ENDPOINT_URL=")
	s.env = append(slices.Clone(s.aws.Env), "gitlab_pr_submitter_queue_url="+endpoint+"/123456789012/requests")
	s.aws.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		if slices.Contains([]string{http.MethodGet, http.MethodHead}, r.Method) || slices.Contains([]string{"GetItem", "Scan"}, operation) {
			return false
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.awsWrites = append(s.awsWrites, r.Method+" "+r.URL.Path+operation)
		if operation == "SendMessage" {
			standin.Reply(w, http.StatusOK, standin.Object{"MessageId": "1"})
		}
		return operation == "SendMessage"
	})
}

func (s *releaseSite) startPipeline() {
	s.git = standin.NewGitLab(s.t, "the-token-of-gitlab")
	s.git.Push("acme/shop", "main", s.estate.Folder("git"))
	s.git.Alias("acme/shop", "main", shopCommit)
	s.fix(gitLabPort, s.git.URL)

	registry := testenv.Registry(s.t, "")
	registry.Push(s.t, "acme/shop:"+shopCommit[:7], nil)
	s.fix(registryPort, "http://"+registry.Host)

	ci := standin.NewJenkins(s.t, "the-password-of-jenkins")
	ci.Build("build", "SUCCESS", shopCommit)
	s.vault.Put(s.t, "kv1/ci", map[string]any{"token": ci.Token})
}

func (s *releaseSite) startOCM(pools []standin.Object) {
	ca, err := os.ReadFile(s.east.CAFile)
	require.NoError(s.t, err)
	kubeconfig := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "c",
  "clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:%d", "certificate-authority-data": %q}}], "users": [{"name": "u", "user": {"token": %q}}],
  "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}]}`, clusterPort, base64.StdEncoding.EncodeToString(ca), testenv.AdminToken)
	s.ocm = standin.NewOCM(s.t, map[string]string{"robot": ocmSecret})
	s.ocm.Add(standin.OCMCluster{Name: "beta", Organisation: "org", Kubeconfig: kubeconfig, Pools: pools})
	s.fix(ocmPort, s.ocm.URL)
}

// secrets returns what Vault has below a folder, and on KV v2 each secret's version.
func (s *releaseSite) secrets(folder string) (fields map[string]map[string]any, versions map[string]any) {
	fields, versions = map[string]map[string]any{}, map[string]any{}
	metadata := func(path string) string { return strings.Replace(path, "kv2/", "kv2/metadata/", 1) }
	for folders := []string{folder}; len(folders) > 0; folders = folders[1:] {
		listing, err := s.vault.Root.Logical().List(metadata(folders[0]))
		require.NoError(s.t, err)
		for _, name := range listing.Data["keys"].([]any) {
			path := folders[0] + name.(string)
			if strings.HasSuffix(path, "/") {
				folders = append(folders, path)
				continue
			}
			secret, err := s.vault.Root.Logical().Read(metadata(path))
			require.NoError(s.t, err)
			fields[path], versions[path] = s.vault.Get(s.t, path), secret.Data["current_version"]
		}
	}
	return fields, versions
}

// writes lists what has been written to any service. Vault's writes show as its secrets' versions.
func (s *releaseSite) writes() (all []string) {
	for _, r := range s.east.proxy.Writes() {
		all = append(all, "cluster: "+r.Method+" "+r.Path)
	}
	for _, r := range slices.Concat(s.git.Writes(), s.ocm.Writes(), s.slack.Writes()) {
		all = append(all, r.Method+" "+r.Path)
	}
	_, versions := s.secrets("kv2/")
	for _, path := range slices.Sorted(maps.Keys(versions)) {
		if version := fmt.Sprint(versions[path]); version != "1" {
			all = append(all, "Vault: version "+version+" of "+path)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return append(all, s.awsWrites...)
}

// optionFlags are the estate's options.
func optionFlags(estate release.Estate) (flags []string) {
	for _, option := range estate.Options() {
		flags = append(flags, "--option", option)
	}
	return flags
}

// upOn starts qfleet on a data directory, with the bundle that was last made.
func (s *releaseSite) upOn(dir string) (up *process, nats string) {
	flags := append(optionFlags(s.estate), "--data-dir", dir, "--nats-listen", "127.0.0.1:0")
	up = start(s.t, s.command([]string{"up"}, s.serving(flags...)...)...)
	return up, up.await("ready")["nats"].(string)
}

// changeAndScrape has the fleet write, without which some metrics have no series, and returns the metrics.
func (s *releaseSite) changeAndScrape(up *process) string {
	s.Edit("resources/whoami.yml.j2", "text:", "value: changed\n  text:")
	s.CommitAt("c4a96e", afterRecording.Add(time.Minute))
	up.hook()
	s.east.awaitValue("web", "whoami", "changed")
	var text string
	testenv.Eventually(s.t, "the write to be counted", func() bool {
		text = up.metrics()
		return strings.Contains(text, "qfleet_actions_total{")
	})
	return text
}

func fromYAML[T any](t testing.TB, text string) (value T) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

// help is for surface.Commands.
func help(t testing.TB) func(...string) string {
	return func(command ...string) string {
		return qfleet(t, append(slices.Clone(command), "--help")...).exits(t, 0).stdout
	}
}
