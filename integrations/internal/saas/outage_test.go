package saas

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/permit"
	"qfleet/internal/core/slot"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
	"qfleet/internal/testing/standin"
	"qfleet/internal/testing/testenv"
)

var errQueueDown = errors.New("the queue does not answer")

// failReadsOf makes a target's state unreadable to other steps, until mend is called.
func (s *shop) failReadsOf(broken spec.Target) (mend func()) {
	read := s.Env.Peek
	s.Env.Peek = func(ctx context.Context, target spec.Target, step string) (integrations.Memo, error) {
		if target == broken {
			return integrations.Memo{}, errQueueDown
		}
		return read(ctx, target, step)
	}
	return func() { s.Env.Peek = read }
}

// planFirstDeploy plans the deploy's step as if it had never run.
func (s *shop) planFirstDeploy(ctx context.Context) (plan.Plan, error) {
	wanted := s.Specs[stage]
	return s.Env.NewRun(wanted).Plan(ctx, &wanted.Parts[0])
}

// withSlack gives the site a workspace, and a saas file that announces the start of each deploy.
func (s *shop) withSlack() *standin.Slack {
	slack := standin.NewSlack(s.t, "token", "deploys")
	s.Options = []string{name + "." + optionSlack + "=" + slack.URL}
	s.site.Write("data/slack.yml", "$schema: /dependencies/slack-workspace-1.yml",
		"integrations: [{name: "+name+", channel: deploys, icon_emoji: ':ship:', username: qfleet, token: {path: clusters/gitlab, field: token}}]")
	s.push(configMap("c", 1))
	s.saasFile("shop", []string{"slack: {workspace: {$ref: /slack.yml}, notifications: {start: true}}"}, s.target(0))
	return slack
}

func TestAnUnreadableNamespaceStatePublishesNoFailure(t *testing.T) {
	s3 := testenv.S3(t)
	s3.Setenv(t)
	s := newShop(t)
	s.withState(s3)
	s.push(configMap("c", 1))
	s.saasFile("shop", nil, s.target(0, "promotion: {publish: [ok]}"))
	s.Run(stage)
	require.NoError(t, s.Run(spec.NamespaceTarget("east", s.namespaces[0])).Err)

	s.Now = s.Now.Add(2 * defaultTimeout)
	mend := s.failReadsOf(spec.NamespaceTarget("east", s.namespaces[0]))
	o := s.Run(stage)
	assert.Empty(t, o.Did)
	assert.ErrorIs(t, o.Err, errQueueDown)
	assert.True(t, fault.Is(o.Err, fault.Waiting), "an outage must not use up the deploy's attempts")

	mend()
	assert.Contains(t, fmt.Sprint(s.done().Did), "Promotion/ok (success")
}

func TestAnUnreadableDeployStateIsNotTakenForNoRelease(t *testing.T) {
	s3 := testenv.S3(t)
	s3.Setenv(t)
	s := newShop(t)
	s.withState(s3)
	commit := s.push(configMap("c", 1))
	s.saasFile("shop", nil, s.target(0, "promotion: {publish: [ok]}"))
	s.saasFile("live-shop", nil, s.target(1, "ref: '"+commit+"'", "promotion: {auto: true, subscribe: [ok]}"))
	s.done()
	s.failReadsOf(stage)

	promotion := s.Run(spec.Target{Kind: kind, Name: "live-shop/production"})
	assert.ErrorIs(t, promotion.Err, errQueueDown, "a promotion does not fall back on the branch's head")

	namespace := s.Specs[spec.NamespaceTarget("east", s.namespaces[0])]
	set, err := s.Env.NewRun(namespace).Render(t.Context(), &namespace.Parts[0])
	assert.ErrorIs(t, err, errQueueDown)
	assert.True(t, set.Incomplete, "other steps must not learn what it wants from a guess")

	rollout := s.Run(namespace.Target)
	assert.ErrorIs(t, rollout.Err, errQueueDown)
	assert.True(t, fault.Is(rollout.Err, fault.Waiting), "a dead letter here would fail the deploy")
}

func TestAHangingGitHostHoldsNoSlot(t *testing.T) {
	s := newShop(t)
	s.push(configMap("c", 1))
	s.saasFile("shop", nil, s.target(0))

	freed := make(chan struct{})
	free := sync.OnceFunc(func() { close(freed) })
	var holding atomic.Bool
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	ctx = slot.YieldWhenSlow(ctx, func() { holding.Store(false); free() }, func(context.Context) bool { holding.Store(true); return true })
	s.git.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		select {
		case <-freed:
		case <-r.Context().Done():
		}
		return false
	})
	_, err := s.planFirstDeploy(ctx)
	require.NoError(t, err, "the host answers once the slot is free")
	assert.True(t, holding.Load(), "the step goes on in a slot")
}

func TestNoSlackChannelIsJoinedAfterTheLeaseIsLost(t *testing.T) {
	s := newShop(t)
	slack := s.withSlack()
	p, err := s.planFirstDeploy(t.Context())
	require.NoError(t, err)

	ctx := permit.Grant(t.Context(), func() error {
		if len(slack.Requests()) > 0 {
			return errors.New("the lease is lost")
		}
		return nil
	})
	var did []string
	_ = p.Perform(ctx, func(action plan.Summary) { did = append(did, action.String()) })
	for _, request := range slack.Requests() {
		assert.NotEqual(t, "/conversations.join", request.Path)
	}
	assert.Contains(t, fmt.Sprint(did), "not sent: the lease is lost")
}

func TestWaitingOutSlacksRateLimitHoldsNoSlotAndEndsWithTheStep(t *testing.T) {
	s := newShop(t)
	slack := s.withSlack()
	slack.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Retry-After", "4")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	p, err := s.planFirstDeploy(t.Context())
	require.NoError(t, err)

	ctx, stop := context.WithCancel(permit.Grant(t.Context(), func() error { return nil }))
	defer stop()
	ctx = slot.YieldWhenSlow(ctx, stop, func(context.Context) bool { return false })
	var did []string
	_ = p.Perform(ctx, func(action plan.Summary) { did = append(did, action.String()) })
	assert.Contains(t, fmt.Sprint(did), "not sent: context canceled")
}
