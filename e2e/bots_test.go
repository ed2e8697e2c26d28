package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/standin"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

const (
	project     = "site/app-interface"
	clusterFile = "data/clusters/east.yml"
)

// botWorld has a cluster without tokens. Its bots' namespaces are ns and ns-admin.
type botWorld struct {
	*world
	vault  *vault
	ocm    *standin.OCM
	gitlab *standin.GitLab
	flags  []string
}

func newBotWorld(t *testing.T) *botWorld {
	b := &botWorld{world: newWorld(t), gitlab: standin.NewGitLab(t, "the-gitlab-token")}
	b.vault = b.withVault()
	b.ocm = b.withOCM(b.vault)
	b.vault.Put(t, "clusters/gitlab", map[string]any{"token": "the-gitlab-token"})
	b.GitLab(b.gitlab.URL)
	ca, err := os.ReadFile(b.east.CAFile)
	require.NoError(t, err)
	b.ocm.Add(standin.OCMCluster{Name: "east", Organisation: "org", Kubeconfig: fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "c",
  "clusters": [{"name": "c", "cluster": {"server": %q, "certificate-authority-data": %q}}], "users": [{"name": "u", "user": {"token": %q}}],
  "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}]}`, b.east.proxy.URL, base64.StdEncoding.EncodeToString(ca), testenv.AdminToken)})
	b.east.createNamespace(b.ns)
	b.flags = []string{"--integrations", "openshift-cluster-bots"}
	for _, option := range []string{"gitlab-project-id=" + project, "vault-creds-path=kv2/bots", "dedicated-admin-namespace=" + b.ns, "cluster-admin-namespace=" + b.ns + "-admin"} {
		b.flags = append(b.flags, "--option", "openshift-cluster-bots."+option)
	}
	return b
}

// declare writes the cluster's file, in the checkout and in GitLab, and returns it.
func (b *botWorld) declare(lines ...string) string {
	b.Write(clusterFile, append([]string{
		"---", "$schema: /openshift/cluster-1.yml", "", "name: east   # not west", "serverUrl: " + b.east.proxy.URL,
		"insecureSkipTLSVerify: true", testsite.InOCM, "clusterAdmin: true",
	}, lines...)...)
	b.gitlab.Push(project, "main", map[string]string{clusterFile: b.Read(clusterFile)})
	return b.Read(clusterFile)
}

// fill does the token controller's work, and returns the token.
func (b *botWorld) fill(namespace, name string) string {
	b.t.Helper()
	testenv.Eventually(b.t, "Secret "+name, func() bool { return b.east.object(namespace, "secrets", name) != nil })
	token := "token-of-" + b.east.object(namespace, "secrets", name).UID()
	b.east.Patch(b.t, "/api/v1/namespaces/"+namespace+"/secrets/"+name, `{"stringData": {"token": "`+token+`"}}`)
	return token
}

func (b *botWorld) proposed(number int) string {
	b.t.Helper()
	requests := b.gitlab.MergeRequests()
	require.Len(b.t, requests, number)
	return b.gitlab.File(project, requests[number-1].SourceBranch, clusterFile)
}

// quiet requires that a resync writes nothing anywhere.
func (b *botWorld) quiet(f *fleet) {
	b.t.Helper()
	f.awaitIdle()
	actions, writes := len(f.workers[0].records("action")), len(b.gitlab.Writes())+len(b.east.proxy.Writes())
	f.resync("east")
	assert.Empty(b.t, f.workers[0].records("action")[actions:])
	assert.Equal(b.t, writes, len(b.gitlab.Writes())+len(b.east.proxy.Writes()))
}

func (b *botWorld) merge(f *fleet, number int) {
	b.gitlab.Merge(project, number)
	b.Write(clusterFile, strings.TrimSuffix(b.gitlab.File(project, "main", clusterFile), "\n"))
	f.producer.verdict(0, b.pushed(f.producer))
}

func TestClusterBotsInSingleMode(t *testing.T) {
	b := newBotWorld(t)
	admin, account := b.ns+"-admin", "app-sre-cluster-admin-bot"
	file := b.declare("# The end.")

	report := b.plan(0, b.flags...)
	assert.Len(t, report.Changes, 9)
	assert.Contains(t, report.Changes[8].Object["diff"], "+automationToken:\n+  path: kv2/bots/east\n")
	assert.Empty(t, b.east.proxy.Writes())

	t.Log("a cluster that is down waits, and its credentials are not fetched")
	b.east.refuse(http.StatusServiceUnavailable, func(*http.Request) bool { return true })
	asked := len(b.ocm.Requests())
	f := b.fleet(1, b.flags...)
	f.producer.awaitWait("east", "/readyz answers 503")
	assert.NotContains(t, fmt.Sprint(b.ocm.Requests()[asked:]), "/credentials")
	b.east.proxy.Intercept(nil)

	t.Log("no merge request comes before both tokens are in Vault")
	token := b.fill(b.ns, "app-sre-token")
	f.producer.awaitWait("east", "has not put a token in Secret "+admin)
	assert.Empty(t, b.gitlab.Writes())
	adminToken := b.fill(admin, account+"-token")
	f.producer.verdict(0, f.producer.status().Bundle.Commit)

	assert.Equal(t, map[string]any{"server": b.east.proxy.URL, "token": token, "username": b.ns + "/app-sre # not used by automation"}, b.vault.Get(t, "kv2/bots/east"))
	assert.Equal(t, adminToken, b.vault.Get(t, "kv2/bots/east-cluster-admin")["token"])
	secret := b.east.object(admin, "secrets", account+"-token")
	assert.Equal(t, account, secret.Label("qontract.integration/serviceaccount"))
	assert.Equal(t, "openshift-cluster-bots", b.east.object(b.ns, "serviceaccounts", "app-sre").Annotation(manifest.IntegrationKey))
	assert.Equal(t, "cluster-admin", b.east.get("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/"+admin+"-"+account).String("roleRef", "name"))
	assert.Equal(t, strings.Replace(file, "# The end.", "automationToken:\n  path: kv2/bots/east\n  field: token\n"+
		"clusterAdminAutomationToken:\n  path: kv2/bots/east-cluster-admin\n  field: token\n# The end.", 1), b.proposed(1))
	assert.Equal(t, "/lgtm", b.gitlab.MergeRequests()[0].Description)

	b.quiet(f)
	assert.Contains(t, f.producer.ask(0, "status", "east").stdout, "merge_requests/1 is yet to be merged")
	b.merge(f, 1)
	assert.Contains(t, f.producer.ask(2, "resync", "east").stderr, "the bundle has nothing for cluster east")
	assert.NotContains(t, f.workers[0].output(), testenv.AdminToken)
	for _, secret := range []string{token, adminToken, "the-gitlab-token"} {
		assertHidden(t, f.workers[0].output(), secret)
	}

	t.Log("a missing admin token leaves the other as it is, and a request of upstream's that has it counts")
	file = b.declare("automationToken: {path: elsewhere/east, field: token}")
	b.gitlab.Push(project, "create_clusters_updates_mr-0a1b2c", map[string]string{clusterFile: file + "clusterAdminAutomationToken: {path: kv2/bots/east-cluster-admin, field: token}\n"})
	b.gitlab.Open("[create_clusters_updates_mr] clusters updates", "create_clusters_updates_mr-0a1b2c")
	f.producer.verdict(0, b.pushed(f.producer))
	assert.Len(t, b.gitlab.MergeRequests(), 2)
	b.gitlab.Push(project, "create_clusters_updates_mr-0a1b2c", map[string]string{clusterFile: file})
	f.resync("east")
	assert.Equal(t, file+"clusterAdminAutomationToken:\n  path: kv2/bots/east-cluster-admin\n  field: token\n", b.proposed(3))
}

func TestClusterBotsInListMode(t *testing.T) {
	b := newBotWorld(t)
	entry := func(name string, more ...string) string {
		return strings.Join(append([]string{"- name: " + name + "  # why", "namespace: " + b.ns}, more...), "\n  ")
	}
	path := func(name string) string { return "kv2/bots/east/" + b.ns + "/" + name }
	stored := func(name string) string { return "secret:\n    path: " + path(name) + "\n    field: token" }
	b.east.Create(t, "/api/v1/namespaces/"+b.ns+"/secrets", "metadata: {name: foreign}")
	b.declare("automationTokens:", entry("first", "active: true"), entry("foreign"))
	f := b.fleet(1, b.flags...)
	first := b.fill(b.ns, "first")
	f.producer.verdict(0, f.producer.status().Bundle.Commit)
	assert.Equal(t, first, b.vault.Get(t, path("first"))["token"])
	assert.Equal(t, path("first"), b.east.object(b.ns, "secrets", "first").Annotation("qontract.integration/vault-path"))
	assert.Contains(t, b.proposed(1), entry("first", "active: true", stored("first"))+"\n"+entry("foreign")+"\n")
	assert.Nil(t, b.east.object(b.ns, "secrets", "foreign").Get("metadata", "annotations"))
	b.quiet(f)

	t.Log("more work goes into the open request, which keeps an edit that is newer than the bundle")
	file := b.declare("automationTokens:", entry("first", "active: true"), entry("second"))
	b.gitlab.Push(project, "main", map[string]string{clusterFile: file + entry("newer") + "\n"})
	commit := b.pushed(f.producer)
	b.fill(b.ns, "second")
	f.producer.verdict(0, commit)
	assert.Contains(t, b.proposed(1), entry("first", "active: true", stored("first"))+"\n"+entry("second", stored("second"))+"\n"+entry("newer")+"\n")

	t.Log("a deletion takes the Secret and our own path in Vault, and no other")
	b.gitlab.Merge(project, 1)
	b.vault.Put(t, "kv2/precious", map[string]any{"token": "precious"})
	kept := entry("second", "active: true", stored("second"))
	b.declare("automationTokens:", entry("first", "delete: true", stored("first")), kept, entry("third", "delete: true", "secret: {path: kv2/precious, field: token}"))
	f.producer.verdict(0, b.pushed(f.producer))
	assert.Nil(t, b.east.object(b.ns, "secrets", "first"))
	assert.Nil(t, b.vault.Get(t, path("first")))
	assert.NotNil(t, b.vault.Get(t, "kv2/precious"))
	assert.True(t, strings.HasSuffix(b.proposed(2), "automationTokens:\n"+kept+"\n"))
	b.quiet(f)
	b.merge(f, 2)
	b.quiet(f)

	t.Log("a lost Secret is made again, with no other work and no merge request")
	b.east.Delete(t, "/api/v1/namespaces/"+b.ns+"/secrets/second")
	f.producer.ask(0, "resync", "east")
	f.producer.awaitWait("east", "has not put a token")
	second := b.fill(b.ns, "second")
	testenv.Eventually(t, "the new token in Vault", func() bool { return b.vault.Get(t, path("second"))["token"] == second })
	assert.Len(t, b.gitlab.MergeRequests(), 2)
}

// handMade makes a token Secret as a person would have, before the bots.
func (b *botWorld) handMade(name string) (token string) {
	b.east.Create(b.t, "/api/v1/namespaces/"+b.ns+"/secrets", "metadata: {name: "+name+", annotations: {kubernetes.io/service-account.name: app-sre}}")
	return b.fill(b.ns, name)
}

func TestClusterBotsRepointAnEntryUntilItIsMerged(t *testing.T) {
	b := newBotWorld(t)
	token := b.handMade("old")
	b.handMade("new")
	old := "- name: old\n  namespace: " + b.ns + "\n  secret:\n    # Ask before you move it.\n    path: %s  # here\n    field: token"
	b.declare("automationTokens:", fmt.Sprintf(old, "kv2/by-hand"), "- {name: new, namespace: "+b.ns+"}")
	b.planHides(0, []string{token}, b.flags...)

	f := b.fleet(1, b.flags...)
	f.producer.verdict(0, f.producer.status().Bundle.Commit)
	b.quiet(f)
	assert.Contains(t, b.proposed(1), fmt.Sprintf(old, "kv2/bots/east/"+b.ns+"/old"))

	t.Log("a person may point the entry at another place afterwards")
	b.gitlab.Merge(project, 1)
	b.declare("automationTokens:", fmt.Sprintf(old, "kv2/chosen"), "- {name: new, namespace: "+b.ns+"}")
	f.producer.verdict(0, b.pushed(f.producer))
	assert.Contains(t, b.proposed(2), fmt.Sprintf(old, "kv2/chosen"))

	t.Log("the plan of a deletion hides the token")
	b.declare("automationTokens:", "- {name: old, namespace: "+b.ns+", delete: true}")
	assert.Len(t, b.planHides(0, []string{token}, b.flags...).Changes, 3)
}

func TestClusterBotsRefuseANameThatIsAPath(t *testing.T) {
	b := newBotWorld(t)
	b.vault.Put(t, "kv2/bots/west", map[string]any{"token": "precious"})
	b.declare("automationTokens:", "- {name: west, namespace: '..', delete: true}", "- {name: ../../west, namespace: "+b.ns+", delete: true}", "- {name: New_Token, namespace: "+b.ns+"}")
	f := b.fleet(1, b.flags...)
	f.producer.verdict(1, f.producer.status().Bundle.Commit)
	letters := f.producer.letters()
	require.Len(t, letters, 1)
	assert.Equal(t, 1, letters[0].Attempts)
	for _, part := range []string{`namespace ".."`, `name "../../west"`, `name "New_Token"`} {
		assert.Contains(t, letters[0].Error, "/clusters/east.yml: automationTokens: "+part)
	}
	assert.NotNil(t, b.vault.Get(t, "kv2/bots/west"))
	assert.Empty(t, b.east.proxy.Writes())
}

func TestClusterBotsThroughSQS(t *testing.T) {
	b := newBotWorld(t)
	moto := testenv.Moto(t)
	client := sqs.New(sqs.Options{BaseEndpoint: &moto, Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider("a", "b", "")})
	queue, err := client.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new("requests")})
	require.NoError(t, err)
	b.Settings("vault: true", "mergeRequestGateway: sqs")
	b.Write("data/aws.yml", "$schema: /aws/account-1.yml", "name: queues", "uid: '123456789012'", "resourcesDefaultRegion: us-east-1", "automationToken: {path: kv1/aws, field: all}")
	b.vault.Put(t, "kv1/aws", map[string]any{"aws_access_key_id": "key", "aws_secret_access_key": "dummy"})
	b.declare("automationTokens:", "- {name: old, namespace: "+b.ns+", delete: true}", "- {name: new, namespace: "+b.ns+", active: false}")

	f := b.fleet(0, append(b.flags[:2:2], b.flags[4:]...)...) // Without a project id.
	f.workers = append(f.workers, start(t, "AWS_ENDPOINT_URL="+moto, "gitlab_pr_submitter_queue_url="+*queue.QueueUrl, "worker", "--nats", f.nats, "--config", b.Config))
	b.fill(b.ns, "new")
	f.producer.verdict(0, f.producer.status().Bundle.Commit)
	b.quiet(f)

	got, err := client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: queue.QueueUrl, MaxNumberOfMessages: 10})
	require.NoError(t, err)
	require.Len(t, got.Messages, 1)
	assert.JSONEq(t, fmt.Sprintf(`{"pr_type": "create_clusters_updates_mr", "clusters_updates": {"east": {"path": "data/clusters/east.yml", "spec": {}, "root":
  {"automationTokens": [{"name": "new", "namespace": %[1]q, "active": false, "secret": {"path": "kv2/bots/east/%[1]s/new", "field": "token"}}]}}}}`, b.ns), *got.Messages[0].Body)
	assert.Empty(t, b.gitlab.Requests())
}
