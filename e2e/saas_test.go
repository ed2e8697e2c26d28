package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	view "qfleet/internal/operator/fleet"
	"qfleet/internal/testing/standin"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

// pipeline is a world in which a service goes from stage, on two clusters, to production.
type pipeline struct {
	*world
	west     *cluster
	vault    *vault
	s3       *testenv.S3Server
	git      *standin.GitLab
	ci       *standin.Jenkins
	slack    *standin.Slack
	registry *testenv.ImageRegistry
}

const databasePassword, slackToken = "the-password-of-the-database", "the-token-of-the-slack-bot"

func newPipeline(t *testing.T) *pipeline {
	w := newWorld(t)
	p := &pipeline{
		world: w, vault: w.withVault(), west: w.addCluster("west", testenv.SharedCluster(t, 1)), s3: testenv.S3(t, "state"),
		git: standin.NewGitLab(t, "the-token-of-gitlab"), ci: standin.NewJenkins(t, "the-password-of-jenkins"),
		slack: standin.NewSlack(t, slackToken, "deploys"), registry: testenv.Registry(t, "the-password-of-the-registry"),
	}
	w.env = p.s3.Env
	for path, fields := range map[string]map[string]any{
		"clusters/west/bot": {"server": p.west.proxy.URL, "token": testenv.BotToken}, "clusters/gitlab": {"token": "the-token-of-gitlab"},
		"kv1/aws": {"aws_access_key_id": "dummy-key-id", "aws_secret_access_key": "dummy-secret-key"}, "kv1/ci": {"token": p.ci.Token}, "kv1/slack": {"token": slackToken},
		"kv1/registry": {"user": "robot", "token": "the-password-of-the-registry"}, "kv2/shop/db": {"password": databasePassword},
	} {
		p.vault.Put(t, path, fields)
	}
	w.Settings("vault: true", "repoUrl: "+p.git.URL+"/acme/app-interface", "state: {provider: s3, bucket: state, region: us-east-1, credentials: {path: kv1/aws, field: all}}")
	w.GitLab(p.git.URL)
	w.Write("data/app.yml", "$schema: /app-sre/app-1.yml", "name: shop")
	w.Write("data/stage.yml", "$schema: /app-sre/environment-1.yml", "name: stage", "labels: {}")
	w.Write("data/ci.yml", "$schema: /dependencies/jenkins-instance-1.yml", "name: ci", "serverUrl: "+p.ci.URL, "token: {path: kv1/ci, field: token}")
	w.Write("data/slack.yml", "$schema: /dependencies/slack-workspace-1.yml",
		"integrations: [{name: openshift-saas-deploy, channel: deploys, icon_emoji: ':ship:', username: qfleet, token: {path: kv1/slack, field: token}}]")
	for _, cluster := range []string{"east", "west"} {
		w.Namespace(cluster, w.ns, "app: {$ref: /app.yml}", "environment: {$ref: /stage.yml}", "labels: {service: shop}")
	}
	w.Namespace("east", w.ns+"live", "app: {$ref: /app.yml}")
	return p
}

// saasFile writes the stage target, and more.
func (p *pipeline) saasFile(stage string, more ...string) {
	p.Write("data/shop.yml", append([]string{
		"$schema: /app-sre/saas-file-2.yml", "name: shop", "app: {$ref: /app.yml}", "managedResourceTypes: [ConfigMap, Secret, Deployment, Job]", "publishJobLogs: true",
		"imagePatterns: ['" + p.registry.Host + "/acme']", "authentication: {image: {path: kv1/registry, field: all}}", "allowedSecretParameterPaths: [kv2/shop]",
		"secretParameters: [{name: PASSWORD, secret: {path: kv2/shop/db, field: password}}]", "slack: {workspace: {$ref: /slack.yml}, output: events, notifications: {start: true}}",
		"resourceTemplates:", "- name: web", "  url: " + p.git.URL + "/acme/shop", "  path: /template.yml", "  targets:",
		"  - provider: dynamic", `    namespaceSelector: {jsonPathSelectors: {include: ['namespace[?(@.labels.service=="shop")]']}}`, "    ref: main",
		"    parameters: {WHERE: '{{{ resource.namespace.cluster.name }}}'}", "    promotion: {publish: [stage-ok]}", "    " + stage,
	}, more...)...)
}

func (p *pipeline) pod(more string) string {
	return "template: {metadata: {labels: {a: b}}, spec: {" + more + "containers: [{name: main, image: '" + p.registry.Host + "/acme/shop:${IMAGE_TAG}'}]}}"
}

// commit pushes a Deployment, a Secret, and the objects.
func (p *pipeline) commit(objects ...string) string {
	objects = append(objects, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}}, "+p.pod("")+"}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: '${PASSWORD}'}}")
	return p.git.Push("acme/shop", "main", map[string]string{
		"template.yml": "{kind: Template, parameters: [{name: IMAGE_TAG}, {name: PASSWORD}, {name: WHERE}], objects: [" + strings.Join(objects, ", ") + "]}",
	})
}

func (p *pipeline) build(commit string) string {
	p.registry.Push(p.t, "acme/shop:"+commit[:7], nil)
	p.ci.Build("build", "SUCCESS", commit)
	return commit
}

func (c *cluster) deployment(namespace string) (path string, live manifest.Live) {
	path = "/apis/apps/v1/namespaces/" + namespace + "/deployments/web"
	return path, c.get(path)
}

func (c *cluster) runs(namespace, commit string) bool {
	_, live := c.deployment(namespace)
	return strings.Contains(fmt.Sprint(live.Get("spec")), "shop:"+commit[:7])
}

// rollOut waits for the Deployment to be at a commit, and plays its controller.
func (c *cluster) rollOut(namespace, commit string) {
	c.t.Helper()
	testenv.Eventually(c.t, namespace+" to get "+commit, func() bool { return c.runs(namespace, commit) })
	path, live := c.deployment(namespace)
	c.Patch(c.t, path+"/status", fmt.Sprintf(`{"status": {"observedGeneration": %s, "replicas": 1, "readyReplicas": 1, "updatedReplicas": 1}}`, live.Get("metadata", "generation")))
}

// published returns the bodies of a commit's promotion records, once for each write.
func (p *pipeline) published(commit string) (bodies []string) {
	for _, r := range p.s3.Requests(http.MethodPut) {
		if strings.Contains(r.Path, "/promotions_v2/stage-ok/") && strings.HasSuffix(r.Path, commit) {
			bodies = append(bodies, p.s3.Get(p.t, r.Path[1:]))
		}
	}
	return bodies
}

func (p *pipeline) options(more ...string) []string {
	return append(more, "--option", "openshift-saas-deploy.poll-interval=1s", "--option", "openshift-saas-deploy.slack-api-url="+p.slack.URL)
}

func (p *pipeline) said(parts ...string) (n int) {
	for _, message := range p.slack.Messages() {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(message, part) }) {
			n++
		}
	}
	return n
}

func TestACommitGoesFromStageToProduction(t *testing.T) {
	p := newPipeline(t)
	first := p.build(p.commit(configMap("where", "${WHERE}")))
	p.saasFile("upstream: {instance: {$ref: /ci.yml}, name: build}",
		"  - namespace: {$ref: "+testsite.NamespaceFile("east", p.ns+"live")+"}", "    ref: '"+first+"'", "    promotion: {auto: true, subscribe: [stage-ok]}")
	p.git.Push("acme/app-interface", "main", map[string]string{"data/shop.yml": p.Read("data/shop.yml")})

	report := p.planHides(0, []string{databasePassword})
	assert.Subset(t, planned(report), []string{"start Deploy/shop/stage (its configuration has changed)", "create Deployment/web", "create Secret/db"})
	assert.Contains(t, fmt.Sprint(report.Notes), "is not promoted to east/"+p.ns+"live")

	t.Log("production stays shut while one stage namespace is not ready")
	f := p.fleet(2, p.options("--lease", "3s", "--deletion-budget", "1")...)
	bundle := f.producer.await("bundle accepted")["commit"].(string)
	p.east.rollOut(p.ns, first)
	f.producer.awaitWait("saas:shop/stage", "1 of 2 namespaces are not ready: west/"+p.ns)
	f.producer.awaitWait("saas:shop/production", "saas:shop/stage has published no success")
	assert.Equal(t, []string{"east", "west"}, []string{p.east.value(p.ns, "where"), p.west.value(p.ns, "where")})
	assert.Empty(t, p.published(first))
	assert.Nil(t, p.east.object(p.ns+"live", "secrets", "db"))

	t.Log("it opens when that is, though the workers that began it are dead")
	f.awaitIdle()
	for _, worker := range f.workers {
		worker.Kill()
	}
	f.addWorker()
	p.west.rollOut(p.ns, first)
	p.east.rollOut(p.ns+"live", first)
	f.producer.verdict(0, bundle)
	assert.Equal(t, databasePassword, p.east.secret(p.ns+"live", "db", "password"))
	require.Len(t, p.published(first), 2)
	assert.Regexp(t, `^\{"check_in": "[^"]+\+00:00", "has_succeeded_once": true, "saas_file": "shop", "success": true, "target_config_hash": "[0-9a-f]{16}"\}$`, p.published(first)[0])
	assert.Equal(t, []int{1, 1, 1}, []int{p.said("Success", "`stage`"), p.said("Success", "`production`"), p.said("`[west] Deployment web applied`")})
	assert.Positive(t, p.said("In Progress", "`stage`"))

	t.Log("the next build is deployed and promoted, though Slack is down")
	p.slack.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	second := p.build(p.commit())
	p.east.rollOut(p.ns, second)
	p.west.rollOut(p.ns, second)
	testenv.Eventually(t, "a held deletion", func() bool { return f.producer.status().HeldDeletions == 1 })
	assert.Empty(t, p.published(second))
	f.producer.ask(0, "approve", "--commit", bundle)
	testenv.Eventually(t, "a merge request", func() bool { return len(p.git.MergeRequests()) > 0 })
	assert.Empty(t, p.west.value(p.ns, "where"))
	assert.True(t, p.east.runs(p.ns+"live", first))
	p.git.Merge("acme/app-interface", 1)
	p.Write("data/shop.yml", p.git.File("acme/app-interface", "main", "data/shop.yml"))
	bundle = p.pushed(f.producer)
	p.east.rollOut(p.ns+"live", second)
	f.producer.verdict(0, bundle)
	assert.Len(t, p.git.MergeRequests(), 1)

	t.Log("a fleet that knows only the records deploys nothing again")
	puts := len(p.s3.Requests(http.MethodPut))
	p.settled()
	assert.Empty(t, p.once(0, "--dry-run").Actions)
	assert.Len(t, p.s3.Requests(http.MethodPut), puts)
	for _, worker := range f.workers {
		assertHidden(t, worker.output(), databasePassword)
		assertHidden(t, worker.output(), slackToken)
	}

	t.Log("a commit that stage never had holds its verdict")
	p.Edit("data/shop.yml", second, p.commit())
	assert.Contains(t, fmt.Sprint(f.producer.verdict(3, p.pushed(f.producer)).Behind), "has published no success")
	assert.Empty(t, f.producer.letters())
}

func TestAFailedDeployDeletesNothingAndPublishesNoSuccess(t *testing.T) {
	p := newPipeline(t)
	good := p.build(p.commit(configMap("old", 1)))
	p.saasFile("")
	up := p.up(p.options("--max-attempts", "2")...)
	p.east.rollOut(p.ns, good)
	p.west.rollOut(p.ns, good)
	up.verdict(0, up.status().Bundle.Commit)
	fails := func(commit, why string) {
		t.Helper()
		testenv.Eventually(t, "the deploy to fail: "+why, func() bool {
			return slices.ContainsFunc(up.letters(), func(l view.Step) bool { return l.Target == "saas:shop/stage" && strings.Contains(l.Error, why) })
		})
		assert.NotContains(t, fmt.Sprint(p.published(commit)), "true")
		assert.Equal(t, "11", p.east.value(p.ns, "old")+p.west.value(p.ns, "old"))
	}

	fails(p.commit(), "the image does not exist")
	assert.True(t, p.east.runs(p.ns, good))
	assert.Equal(t, 1, p.said("Failure", "the image does not exist"))

	p.west.proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/log") {
			fmt.Fprint(w, "only the log says this, and ", databasePassword)
		}
		return strings.HasSuffix(r.URL.Path, "/log")
	})
	migration := p.build(p.commit("{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {" + p.pod("restartPolicy: Never, ") + "}}"))
	job := testenv.JobPath(p.ns, "migrate")
	for _, c := range []*cluster{p.east, p.west} {
		c.rollOut(p.ns, migration)
		testenv.Eventually(t, "the Job", func() bool { return c.get(job) != nil })
	}
	p.east.Patch(t, job+"/status", testenv.Succeeded)
	uid := p.west.get(job).UID()
	p.west.Create(t, "/api/v1/namespaces/"+p.ns+"/pods", `{metadata: {name: migrate, labels: {job-name: migrate},
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: migrate, uid: `+uid+`}]}, spec: {containers: [{name: main, image: a}]}}`)
	p.west.Patch(t, job+"/status", testenv.Failed(1, "BackoffLimitExceeded", "too often"))
	fails(migration, "BackoffLimitExceeded")
	assert.Len(t, p.published(migration), 2)
	log, status := "state/state/openshift-saas-deploy/job_logs/shop/west/"+p.ns+"/migrate-"+uid+".log", up.ask(0, "status", "west/"+p.ns).stdout
	assert.Contains(t, status, "s3://"+log)
	assert.Contains(t, p.s3.Get(t, log), "only the log says this, and (hidden)")
	assert.NotContains(t, status+up.output(), "only the log says this")

	p.git.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	mended := p.build(p.commit())
	fails(mended, "GitLab answers 502")

	p.git.Intercept(nil)
	p.east.rollOut(p.ns, mended)
	p.west.rollOut(p.ns, mended)
	testenv.Eventually(t, "all letters to close", func() bool { return len(p.published(mended)) == 2 && len(up.letters()) == 0 })
	assert.Empty(t, p.east.value(p.ns, "old")+p.west.value(p.ns, "old"))
}

func TestOnceDeploysATemplateWithAJob(t *testing.T) {
	p := newPipeline(t)
	p.build(p.commit("{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {" + p.pod("restartPolicy: Never, ") + "}}"))
	p.saasFile("", "compare: false")
	// With the namespaces there, no other step's write brings about another round.
	p.once(0, "--integrations", "openshift-namespaces")
	assert.Contains(t, fmt.Sprint(p.once(0, p.options()...).Waiting), "Job/migrate (it is running)")
	assert.NotNil(t, p.east.get(testenv.JobPath(p.ns, "migrate")))
	assert.NotNil(t, p.west.get(testenv.JobPath(p.ns, "migrate")))
}

func TestOnceDeploysAndAnObjectThatTwoWantIsNoTugOfWar(t *testing.T) {
	p := newPipeline(t)
	p.git.Push("acme/shop", "main", map[string]string{"template.yml": "{kind: Template, objects: [" + configMap("a", "saas") + "]}"})
	p.saasFile("")
	assert.Empty(t, p.once(0, p.options()...).Waiting)
	assert.Equal(t, []string{"saas", "saas"}, []string{p.east.value(p.ns, "a"), p.west.value(p.ns, "a")})
	assert.Contains(t, qfleet(t, p.command([]string{"render", "--bundle", p.Checkout, "--config", p.Config, "west/" + p.ns})...).exits(t, 0).stdout, "value: saas")

	p.Write("resources/a.yml", configMap("a", "resource"))
	p.append(p.ns, "managedResourceTypes: [ConfigMap]", "openshiftResources: [{provider: resource, path: /a.yml}]")
	assert.Contains(t, failures(p.once(1)), "ConfigMap/a is also wanted by openshift-saas-deploy/shop")
	assert.Equal(t, "saas", p.east.value(p.ns, "a"))
}
