package saas

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations"
	"qfleet/internal/core/permit"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
	"qfleet/internal/testing/testenv"
)

func (s *shop) place(i int) spec.Target { return spec.NamespaceTarget("east", s.namespaces[i]) }

// crash runs a namespace's step for a worker that dies before it stores the checkpoint.
func (s *shop) crash(i int) plan.Plan {
	wanted := s.Specs[s.place(i)]
	part := &wanted.Parts[0]
	checkpoint, _ := s.Env.Peek(s.t.Context(), wanted.Target, part.Step())
	p, err := s.Env.NewRun(wanted).With(integrations.Memos{part.Step(): checkpoint}).Plan(s.t.Context(), part)
	require.NoError(s.t, err)
	_ = p.Perform(permit.Grant(s.t.Context(), func() error { return nil }), func(plan.Summary) {})
	return p
}

func TestACrashDoesNotRunAFailedJobAgain(t *testing.T) {
	s := newShop(t)
	s.push(s.job("migrate"))
	s.saasFile("shop", nil, s.target(0))
	s.Run(stage)
	assert.Contains(t, s.crash(0).Followers, plan.Wake{Target: s.place(0), Integration: name, Step: name + "/shop"}, "the next look needs no timer")
	require.Empty(t, s.Run(s.place(0)).Did)
	require.Len(t, s.crash(0).Actions, 1)
	s.setStatus(0, "jobs/migrate", testenv.Failed(1, "BackoffLimitExceeded", "too often"))
	o := s.settle()
	assert.Empty(t, o.writes())
	assert.ErrorContains(t, o.Err, "BackoffLimitExceeded")
}

func TestTakingOverADeployThatFailedAppliesNoUncheckedImage(t *testing.T) {
	s3 := testenv.S3(t)
	s3.Setenv(t)
	s := newShop(t)
	bucket := s.withState(s3)
	s.push(s.deployment(""))
	s.saasFile("shop", nil, s.target(0))
	s.settle()
	s.rollOut(0)
	s.done()

	// Upstream records a commit when it starts to deploy it.
	unbuilt := s.pushCode(s.deployment(""))
	s3.Put(t, fmt.Sprintf("%[1]s/state/%s-trigger-moving-commits/shop/web/east/%[1]s/production/main", bucket, name), `"`+unbuilt+`"`)
	s.Forget()
	o := s.settle()
	assert.Empty(t, o.Did)
	assert.ErrorContains(t, o.Err, "the image does not exist")
	s.registry.Push(t, "acme/shop:"+unbuilt[:7], nil)
	assert.Equal(t, []string{"update Deployment/web"}, s.done().Did)
}

func TestTargetsThatShareAUID(t *testing.T) {
	s3 := testenv.S3(t)
	s3.Setenv(t)
	s := newShop(t)
	s.withState(s3)
	s.git.Push("acme/shop", "main", map[string]string{
		"template.yml": "{kind: Template, parameters: [{name: IMAGE_TAG}, {name: IMAGE_DIGEST}], objects: [" + configMap("'${IMAGE_TAG}'", "${IMAGE_DIGEST}") + "]}",
	})
	digests := []string{s.registry.Push(t, "acme/shop:a", nil), s.registry.Push(t, "acme/shop:b", nil)}
	s.saasFile("shop", []string{"parameters: {REGISTRY_IMG: '" + s.registry.Host + "/acme/shop'}"},
		s.target(0, "parameters: {IMAGE_TAG: a}, promotion: {publish: [a, both]}"), s.target(0, "parameters: {IMAGE_TAG: b}, promotion: {publish: [both]}"))
	did := fmt.Sprint(s.done().Did)
	assert.Equal(t, digests, []string{s.value(0, "a"), s.value(0, "b")})
	assert.Equal(t, []int{1, 1}, []int{strings.Count(did, "Promotion/a "), strings.Count(did, "Promotion/both ")})
	s.Forget()
	assert.Empty(t, s.done().Did, "the record is the last one's")
}

func TestACommitThatMendsAFailedDeployStartsItAgain(t *testing.T) {
	s := newShop(t)
	s.push(s.deployment(""))
	s.saasFile("shop", []string{"imagePatterns: [example.com/acme]"}, s.target(0))
	require.ErrorContains(t, s.settle().Err, "not within imagePatterns")
	s.Now = s.Now.Add(2 * time.Hour)
	s.saasFile("shop", nil, s.target(0))
	o := s.settle()
	assert.NoError(t, o.Err, "its time starts again")
	assert.Equal(t, []string{"create Deployment/web"}, o.writes())
	s.rollOut(0)
	s.done()
	s.saasFile("shop", []string{"timeout: 2h"}, s.target(0))
	assert.Empty(t, s.done().Did, "one that has succeeded stands")
}

func TestBlockingACommitStopsItsUnfinishedDeploy(t *testing.T) {
	s3 := testenv.S3(t)
	s3.Setenv(t)
	s := newShop(t)
	s.withState(s3)
	commit := s.push(configMap("c", 1))
	s.saasFile("shop", nil, s.target(0, "promotion: {publish: [ok]}"))
	s.kube.Create(t, s.path(1, "configmaps"), "{metadata: {name: c}, immutable: true}")
	s.saasFile("live-shop", nil, s.target(1, "ref: '"+commit+"'", "promotion: {subscribe: [ok]}"))
	require.Error(t, s.settle().Err)

	s.site.Write("data/app.yml", "$schema: /app-sre/app-1.yml", "name: shop", fmt.Sprintf("codeComponents: [{url: '%s/acme/shop', blockedVersions: ['%s']}]", s.git.URL, commit))
	s.Load()
	s.kube.Delete(t, s.path(1, "configmaps/c"))
	s.Replay(s.place(1))
	o := s.settle()
	assert.Empty(t, o.writes())
	assert.Contains(t, o.waits, "it is in blockedVersions")
}

func TestANamespaceThatReturnsToAFinishedDeployRunsNothingAgain(t *testing.T) {
	s := newShop(t)
	s.push(configMap("drawn", "${RANDOM}"))
	s.saasFile("shop", nil, s.target(0), s.target(1))
	s.done()
	// The deploy never sees this commit, and the namespace's checkpoint goes with its step.
	s.saasFile("other", nil, s.target(1, "delete: true"))
	s.saasFile("shop", nil, s.target(0))
	s.Run(s.place(1))
	s.saasFile("shop", nil, s.target(0), s.target(1))
	assert.Empty(t, s.done().writes())
}
