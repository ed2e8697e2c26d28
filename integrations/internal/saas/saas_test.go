package saas

import (
	"encoding/base32"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/spec"
	"qfleet/internal/testing/standin"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

var configMap = testsite.ConfigMap

func TestOldObjectsGoOnceEveryNamespaceIsReady(t *testing.T) {
	s := newShop(t)
	s.push(configMap("old", 1), s.deployment(""))
	s.saasFile("shop", []string{"timeout: 30m"}, s.target(0), s.target(1))
	s.settle()
	s.rollOut(0)
	s.rollOut(1)
	s.done()

	s.push(configMap("new", 1), s.deployment(""))
	assert.Contains(t, s.settle().waits, "Deployment/web (its controller has not seen the change yet)", "the old rollout does not count")
	s.rollOut(0)
	assert.Empty(t, s.settle().writes())
	s.Now = s.Now.Add(30 * time.Minute)
	o := s.settle()
	assert.ErrorContains(t, o.Err, "the deploy has failed: east/"+s.namespaces[1]+": not ready after 30m0s")
	assert.Empty(t, o.writes())
	s.rollOut(1)
	assert.Equal(t, []string{"delete ConfigMap/old", "delete ConfigMap/old"}, s.done().writes())
	assert.Empty(t, s.done().Did)
}

func TestAResyncRepairsButNeitherRerunsNorRedraws(t *testing.T) {
	s := newShop(t)
	s.push(configMap("fixed", 1), configMap("drawn", "${RANDOM}"), s.job("migrate"), s.job("test-${RANDOM}"))
	s.saasFile("shop", nil, s.target(0))
	assert.Len(t, s.settle().writes(), 4)
	drawn := s.value(0, "drawn")
	s.setStatus(0, "jobs/migrate", testenv.Succeeded)
	assert.Contains(t, s.settle().waits, "Job/test-"+drawn+" (it is running)")
	s.kube.Delete(t, s.path(0, "jobs/migrate?propagationPolicy=Background"))
	s.setStatus(0, "jobs/test-"+drawn, testenv.Succeeded)
	assert.Empty(t, s.done().writes())

	s.kube.Patch(t, s.path(0, "configmaps/fixed"), `{"data": {"value": "edited"}}`)
	s.kube.Delete(t, s.path(0, "configmaps/drawn"))
	o := s.done()
	assert.Equal(t, []string{"update ConfigMap/fixed"}, o.Did)
	assert.Contains(t, fmt.Sprint(o.Notes), "ConfigMap/drawn is missing")

	t.Log("a change of the environment's parameters is a deploy")
	s.site.Write("data/env.yml", "$schema: /app-sre/environment-1.yml", "name: production", "labels: {}", "parameters: {UNUSED: 1}")
	s.Load()
	assert.Len(t, s.settle().writes(), 3)
	again := s.value(0, "drawn")
	s.setStatus(0, "jobs/migrate", testenv.Succeeded)
	s.setStatus(0, "jobs/test-"+again, testenv.Succeeded)
	assert.Equal(t, []string{"delete Job/test-" + drawn}, s.done().writes())
}

func TestWhenJobsRunAgain(t *testing.T) {
	s := newShop(t)
	s.push(s.job("migrate"))
	s.saasFile("shop", nil, s.target(0))
	s.settle()
	rerun := []string{"rerun Job/migrate", "create Job/migrate"}
	for _, replayed := range []spec.Target{stage, spec.NamespaceTarget("east", s.namespaces[0])} {
		s.setStatus(0, "jobs/migrate", testenv.Failed(1, "BackoffLimitExceeded", "too often"))
		o := s.settle()
		assert.ErrorContains(t, o.Err, "Job/migrate: it failed: BackoffLimitExceeded: too often")
		assert.Empty(t, o.writes())
		s.Replay(replayed)
		assert.Equal(t, rerun, s.settle().writes())
	}
	s.setStatus(0, "jobs/migrate", testenv.Succeeded)
	s.done()
	s.saasFile("shop", nil, s.target(0, "parameters: {VALUE: 1}"))
	assert.Empty(t, s.done().writes())
	s.saasFile("shop", []string{"compare: false"}, s.target(0))
	assert.Equal(t, rerun, s.settle().writes())
	s.kube.Delete(t, s.path(0, "jobs/migrate?propagationPolicy=Background"))
	o := s.settle()
	assert.ErrorContains(t, o.Err, "deleted before its result was seen")
	assert.Empty(t, o.writes())
}

func TestDisabledAndDeletedTargets(t *testing.T) {
	s := newShop(t)
	s.push(configMap("'${VALUE}'", 1))
	a, b := "name: a, parameters: {VALUE: a}", "name: b, parameters: {VALUE: b}"
	s.saasFile("shop", nil, s.target(0, a), s.target(0, b), s.target(1, a))
	assert.Len(t, s.done().writes(), 3)
	s.saasFile("shop", nil, s.target(0, a), s.target(0, b, "disable: true"))
	assert.Empty(t, s.done().writes())
	s.saasFile("shop", nil, s.target(0, a), s.target(0, b, "delete: true"))
	assert.Equal(t, []string{"delete ConfigMap/b"}, s.done().writes())
	assert.Equal(t, "1", s.value(1, "a"), "a target that is merely removed keeps its objects")
}

func TestThePreApplyCheckFailsButDoesNotStopTheApply(t *testing.T) {
	s := newShop(t)
	s.push(configMap("settings", 1), s.deployment(`volumes: [{name: a, secret: {secretName: absent}}, {name: b, secret: {secretName: spare, optional: true}}],
  initContainers: [{name: i, image: '`+s.registry.Host+`/acme/shop:${IMAGE_TAG}', env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: typo}}}]}],`))
	s.saasFile("shop", nil, s.target(0))
	o := s.settle()
	assert.Len(t, o.writes(), 2)
	assert.ErrorContains(t, o.Err, "uses Secret/absent, which does not exist")
	assert.ErrorContains(t, o.Err, "uses ConfigMap/settings, which has no key typo")
	assert.NotContains(t, o.Err.Error(), "spare")
	s.saasFile("shop", []string{"validatePlannedData: false"}, s.target(0))
	s.rollOut(0)
	s.done()
}

func TestSecretParametersAreHeldToTheirPaths(t *testing.T) {
	s := newShop(t)
	s.site.Configure("[team.a]\nkey = 'allowed'\n[team.ab]\nkey = 'forbidden'")
	s.Configure()
	s.push(configMap("c", "${VALUE}"))
	for _, path := range []string{"team/a", "team/ab", "team/a/../ab"} {
		s.saasFile("shop", []string{"allowedSecretParameterPaths: [team/a/]"}, s.target(0, "secretParameters: [{name: VALUE, secret: {path: "+path+", field: key}}]"))
		if err := s.settle().Err; path != "team/a" {
			assert.ErrorContains(t, err, path+" is not below one of allowedSecretParameterPaths")
		}
		assert.Equal(t, "allowed", s.value(0, "c"))
	}
}

func TestTriggers(t *testing.T) {
	s3 := testenv.S3(t)
	s3.Setenv(t)
	// Each is deployed, survives the loss of all checkpoints by its records, and then moves on.
	check := func(s *shop, record, value string, notYet func(), fire func() string) {
		t := s.t
		first := s.value(0, "c")
		assert.Equal(t, value, s3.Get(t, fmt.Sprintf("%[1]s/state/%s-trigger-"+record, s.namespaces[0], name)))
		notYet()
		assert.Empty(t, s.done().Did)
		s.Forget()
		assert.Empty(t, s.done().Did)
		assert.Equal(t, first, s.value(0, "c"))
		s.Forget()
		second := fire()
		assert.Len(t, s.done().writes(), 2)
		assert.Equal(t, []string{second, second}, []string{s.value(0, "c"), s.value(1, "c")})
	}
	stamped := configMap("c", "${COMMIT_SHA}")
	t.Run("a branch", func(t *testing.T) {
		s := newShop(t)
		s.withState(s3)
		first := s.push(stamped)
		s.saasFile("shop", nil, s.target(0), s.target(1))
		s.done()
		check(s, "moving-commits/shop/web/east/%[1]s/production/main", `"`+first+`"`, func() {}, func() string { return s.push(stamped) })
	})
	t.Run("an image", func(t *testing.T) {
		s := newShop(t)
		s.withState(s3)
		s.site.Write("data/quay.yml", "$schema: /dependencies/quay-instance-1.yml", "url: "+s.registry.Host)
		s.site.Write("data/org.yml", "$schema: /dependencies/quay-org-1.yml", "name: acme", "instance: {$ref: /quay.yml}")
		commit := s.pushCode(stamped)
		pushImage := func() string { s.registry.Push(t, "acme/shop:"+commit[:7], nil); return commit }
		s.saasFile("shop", nil, s.target(0, "images: [{org: {$ref: /org.yml}, name: shop}]"), s.target(1, "images: [{org: {$ref: /org.yml}, name: shop}]"))
		assert.Contains(t, s.settle().waits, "has not been pushed yet")
		pushImage()
		s.done()
		check(s, "images/shop/web/east/%[1]s/production/"+s.registry.Host+"/acme/shop", `"`+commit[:7]+`"`, func() { commit = s.pushCode(stamped) }, pushImage)
	})
	t.Run("a Jenkins job", func(t *testing.T) {
		s, ci := newShop(t), standin.NewJenkins(t, "password")
		s.Options = []string{name + ".poll-interval=0"}
		s.site.Configure("[ci.robot]\ntoken = %q", ci.Token)
		s.withState(s3)
		s.site.Write("data/ci.yml", "$schema: /dependencies/jenkins-instance-1.yml", "name: ci", "serverUrl: "+ci.URL, "token: {path: ci/robot, field: token}")
		commit, upstream := s.push(stamped), "upstream: {instance: {$ref: /ci.yml}, name: build}"
		ci.Build("build", "SUCCESS", commit)
		s.saasFile("shop", nil, s.target(0, upstream), s.target(1, upstream))
		s.done()
		check(s, "upstream-jobs/shop/web/east/%[1]s/production/ci/build", `{"commit_sha": "`+commit+`", "number": 1, "result": "SUCCESS"}`, func() {
			commit = s.push(stamped)
			ci.Build("build", "FAILURE", commit)
			ci.Build("build", nil, commit)
		}, func() string {
			s.push(stamped) // The head is not what was built.
			ci.Build("build", "SUCCESS", commit)
			return commit
		})
	})
}

func TestTheSLOHold(t *testing.T) {
	s, prometheus := newShop(t), testenv.Prometheus(t)
	first, second, hotfix := s.push(configMap("c", 1)), s.push(configMap("c", 2)), s.push(configMap("c", 3))
	s.site.Write("data/app.yml", "$schema: /app-sre/app-1.yml", "name: shop", fmt.Sprintf("codeComponents: [{url: '%s/acme/shop', hotfixVersions: ['%s']}]", s.git.URL, hotfix))
	s.site.Cluster("east", s.kube.URL, "prometheusUrl: "+prometheus)
	deployAt := func(commit, expr string) settled {
		s.site.Write("data/slo.yml", "$schema: /app-sre/slo-document-1.yml", "name: shop", "namespaces: [{namespace: {$ref: "+testsite.NamespaceFile("east", s.namespaces[0])+"}}]",
			"slos: [{name: up, expr: '"+expr+"', SLIType: availability, SLOParameters: {window: 1h}, SLOTarget: 1, SLOTargetUnit: percent_0_1}]")
		s.saasFile("shop", nil, s.target(0, "ref: '"+commit+"'", "slos: [{$ref: /slo.yml}]"))
		return s.settle()
	}
	require.NoError(t, deployAt(first, "absent_over_time(up[{{ window }}])").Err)
	assert.Contains(t, deployOf(t, s.Runner).Members[0].Config, `"SLOTarget": 1.0`)
	assert.Contains(t, deployAt(second, "vector(0.5)").waits, "is breached: 0.5 is below 1")
	assert.ErrorContains(t, deployAt(second, "nothing").Err, "its query gives no number")
	assert.Equal(t, "1", s.value(0, "c"))
	deployAt(hotfix, "vector(0.5)")
	assert.Equal(t, "3", s.value(0, "c"))

	t.Log("it holds a change of the environment's parameters too")
	s.site.Write("data/app.yml", "$schema: /app-sre/app-1.yml", "name: shop")
	require.Empty(t, deployAt(hotfix, "vector(0.5)").waits)
	s.site.Write("data/env.yml", "$schema: /app-sre/environment-1.yml", "name: production", "labels: {}", "parameters: {VALUE: 1}")
	assert.Contains(t, deployAt(hotfix, "vector(0.5)").waits, "is breached")
}

func TestAutoPromotion(t *testing.T) {
	s3 := testenv.S3(t)
	s3.Setenv(t)
	s := newShop(t)
	s.withState(s3)
	s.Now = time.Date(2026, 3, 6, 12, 0, 0, 0, time.UTC) // A Friday.
	old, next := s.push(configMap("c", 1)), s.push(configMap("c", 2))
	s.site.Write("data/live.yml", "$schema: /app-sre/saas-file-target-1.yml", "namespace: {$ref: "+testsite.NamespaceFile("east", s.namespaces[1])+"}",
		"ref: '"+old+"' # moved by a robot", "promotion:", "  auto: true", "  redeployOnPublisherConfigChange: true", "  subscribe: [ok]", "  soakDays: 1", "  schedule: '* * * * 1-5'")
	s.git.Push("acme/app-interface", "main", map[string]string{"data/live.yml": s.site.Read("data/live.yml")})
	s.saasFile("shop", nil, s.target(0, "promotion: {publish: [ok]}"))
	s.saasFile("live-shop", nil, "{$ref: /live.yml}")
	for _, why := range []string{"is soaking", "outside its schedule", "outside its schedule"} {
		assert.Contains(t, fmt.Sprint(s.settle().Notes), why)
		s.Now = s.Now.Add(day)
	}
	require.Empty(t, s.git.MergeRequests())
	assert.Contains(t, fmt.Sprint(s.settle().Notes), "is yet to be merged")
	require.Len(t, s.git.MergeRequests(), 1)
	assert.Equal(t, defaultLabels, s.git.MergeRequests()[0].Labels)
	s.git.Merge("acme/app-interface", 1)
	merged := s.git.File("acme/app-interface", "main", "data/live.yml")
	assert.Regexp(t, next+"'? # moved by a robot", merged)
	assert.Contains(t, merged, "parent_saas: shop")
	assert.Empty(t, s.settle().Did, "the bundle is behind the file")
	s.site.Write("data/live.yml", merged)
	s.Load()
	s.done()
	assert.Equal(t, "2", s.value(1, "c"))

	t.Log("a publisher's new configuration is promoted too, unless that is turned off")
	s.Options = []string{name + ".auto-promote=false"}
	s.saasFile("shop", nil, s.target(0, "promotion: {publish: [ok]}, parameters: {VALUE: 1}"))
	s.done()
	require.Len(t, s.git.MergeRequests(), 1)
	s.Options = nil
	s.Load()
	s.done()
	s.git.Merge("acme/app-interface", 2)
	hash := regexp.MustCompile(`target_config_hash: .*`)
	again := s.git.File("acme/app-interface", "main", "data/live.yml")
	assert.NotEqual(t, merged, again)
	assert.Equal(t, hash.ReplaceAllString(merged, ""), hash.ReplaceAllString(again, ""))
}

func TestHelmAndDirectoriesOnGitHub(t *testing.T) {
	s, hub := newShop(t), standin.NewGitHub(t, "hub-token")
	t.Setenv("GITHUB_API", hub.URL)
	s.site.Configure("[git.hub]\ntoken = 'hub-token'\n[app.db]\npassword = 'correct horse'")
	s.Configure()
	hub.Push("acme/shop", "stable", map[string]string{
		"plain/a.yml": configMap("a", 1) + "\n---\n" + configMap("b", 1), "plain/deeper/c.json": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}`,
		"chart/Chart.yaml":           "{apiVersion: v2, name: shop, version: 1.0.0}",
		"chart/templates/all.yaml":   configMap("a", "{{ .Release.Namespace }} {{ add .Values.count 1 }}") + "\n---\n" + configMap("drawn", "{{ randAlpha 20 }}"),
		"chart/templates/check.yaml": "{{ if .Values.PASSWORD }}{{ fail (.Values.PASSWORD | b32enc) }}{{ end }}",
	})
	lines := []string{"authentication: {code: {path: git/hub, field: token}}", "allowedSecretParameterPaths: [app]"}
	s.template = "url: 'https://github.com/acme/shop', path: /plain, provider: directory"
	s.saasFile("shop", lines, s.target(0, "ref: stable"))
	assert.Len(t, s.done().writes(), 3)
	asked := len(hub.Requests())
	s.done()
	for _, r := range hub.Requests()[asked:] {
		assert.Equal(t, "/repos/acme/shop/commits/stable", r.Path, "files are kept by commit")
	}

	s.template = "url: 'https://github.com/acme/shop', path: /chart, provider: helm, parameters: {count: 2}"
	s.saasFile("shop", lines, s.target(0, "ref: stable"))
	assert.ElementsMatch(t, []string{"update ConfigMap/a", "create ConfigMap/drawn", "delete ConfigMap/b", "delete ConfigMap/c"}, s.done().writes())
	assert.Equal(t, s.namespaces[0]+" 3", s.value(0, "a"))
	assert.Empty(t, s.done().Did)

	s.saasFile("shop", lines, s.target(0, "ref: stable", "secretParameters: [{name: PASSWORD, secret: {path: app/db, field: password}}]"))
	err := s.settle().Err
	require.ErrorContains(t, err, "check.yaml")
	assert.NotContains(t, err.Error(), base32.StdEncoding.EncodeToString([]byte("correct horse")))
}

func TestAReleaseKeepsItsDigest(t *testing.T) {
	s := newShop(t)
	commit := s.git.Push("acme/shop", "main", map[string]string{"template.yml": "{kind: Template, parameters: [{name: IMAGE_DIGEST}], objects: [" + configMap("c", "${IMAGE_DIGEST}") + "]}"})
	digest := s.registry.Push(t, "acme/shop:"+commit[:7], nil)
	s.saasFile("shop", []string{"parameters: {REGISTRY_IMG: '" + s.registry.Host + "/acme/shop'}"}, s.target(0))
	s.done()
	s.registry.Push(t, "acme/shop:"+commit[:7], nil)
	s.done()
	assert.Equal(t, digest, s.value(0, "c"))
}

func TestANameFromASecretReachesNeitherSlackNorTheCheckpoint(t *testing.T) {
	const secret = "correct-horse"
	s := newShop(t)
	slack := s.withSlack()
	s.site.Configure("[team.a]\nkey = %q", secret)
	s.Configure()
	s.push(configMap("'for-${VALUE}'", 1))
	s.saasFile("shop", []string{"allowedSecretParameterPaths: [team]", "slack: {workspace: {$ref: /slack.yml}, output: events}"},
		s.target(0, "secretParameters: [{name: VALUE, secret: {path: team/a, field: key}}]"))
	s.done()
	require.Equal(t, "1", s.value(0, "for-"+secret))

	stored, err := s.Env.Peek(t.Context(), s.place(0), name+"/shop")
	require.NoError(t, err)
	for _, text := range []string{fmt.Sprint(slack.Messages()), string(stored.Text)} {
		assert.Contains(t, text, "ConfigMap for-")
		assert.NotContains(t, text, secret)
	}

	s.push(configMap("plain", 1))
	s.done()
	messages := fmt.Sprint(slack.Messages())
	assert.Regexp(t, `ConfigMap for-\S+ deleted`, messages)
	assert.NotContains(t, messages, secret, "nor when the object is pruned")
}

func TestSlackTextStaysText(t *testing.T) {
	assert.Equal(t, "`&lt;!channel&gt; 'a' &amp; b`", code("<!channel> `a`\n& b"))
}
