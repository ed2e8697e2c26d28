package worker_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations"
	"qfleet/internal/core/spec"
	"qfleet/internal/operator/fleet"
	"qfleet/internal/plan"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
)

func (r *rig) overwrite(bucket, key, record string) {
	kv, err := testsite.JetStream(r.t, r.url).KeyValue(r.t.Context(), bucket)
	require.NoError(r.t, err)
	_, err = kv.PutString(r.t.Context(), key, record)
	require.NoError(r.t, err)
}

func (r *rig) operator() *fleet.Fleet { return fleet.New(r.Queue, slog.New(slog.DiscardHandler)) }

func TestAnUnreadableStateStopsOnlyItsTarget(t *testing.T) {
	for name, c := range map[string]struct {
		record     string
		replayable bool
	}{
		"no JSON":          {record: `{"v": 1, "bo`, replayable: true},
		"no body":          {record: `{"v": 1}`, replayable: true},
		"a null step":      {record: `{"v": 1, "body": {"target": {"kind": "namespace", "cluster": "east", "name": "web"}, "steps": {"first": null}}}`, replayable: true},
		"of a new release": {record: `{"v": 2, "body": [1]}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, returns(nil), returns(nil))
			ctx, other := t.Context(), spec.NamespaceTarget("east", "other")
			r.overwrite("qfleet-state", "east.web", c.record)
			r.overwrite("qfleet-meta", "shard.west", c.record)
			for range 5 { // More than the cluster has places.
				r.want(web, "a", "a")
			}
			r.want(other, "a", "a")
			r.start()

			r.await(other, "second", messages.Done)
			r.awaitIdle()
			status, err := r.operator().Status(ctx)
			require.NoError(t, err)
			assert.Equal(t, 2, status.Steps[messages.Done])
			assert.Equal(t, 2, status.Steps[messages.Dead], "the target must not look healthy")
			require.Len(t, status.Unreadable, 2)
			assert.Contains(t, status.Unreadable[1].Error, "qfleet-state east.web")

			discarded, err := r.operator().Discard(ctx, fleet.Order{All: true})
			require.NoError(t, err)
			assert.Empty(t, discarded.Steps)
			replayed, err := r.operator().Replay(ctx, fleet.Order{All: true})
			require.NoError(t, err)
			if c.replayable {
				r.await(web, "second", messages.Done)
				return
			}
			assert.Empty(t, replayed.Steps)
			_, err = r.State(ctx, web)
			assert.ErrorIs(t, err, messages.ErrNewerFormat, "the record must be left as it is")
		})
	}
}

func TestNoCommitIsAppliedWhileASpecIsUnreadable(t *testing.T) {
	r := newRig(t, returns(nil), returns(nil))
	ctx, operator := t.Context(), r.operator()
	r.overwrite("qfleet-meta", "bundle", `{"v": 1, "body": {"number": 1, "commit": "c0ffee", "stored": true}}`)
	r.overwrite("qfleet-meta", "worker.x", `?`)
	r.overwrite("qfleet-spec", "east.web", `?`)

	verdict, err := operator.Verdict(ctx, "c0ffee", time.Time{})
	require.NoError(t, err)
	assert.EqualValues(t, "failed", verdict.Outcome)
	require.Len(t, verdict.Unreadable, 1)
	assert.Equal(t, "qfleet-spec east.web", verdict.Unreadable[0].Record)

	r.overwrite("qfleet-spec", "east.web", `{"v": 1, "body": {"spec": {"target": {"kind": "namespace", "cluster": "east", "name": "web"}}}}`)
	verdict, err = operator.Verdict(ctx, "c0ffee", time.Time{})
	require.NoError(t, err)
	assert.EqualValues(t, "applied", verdict.Outcome)
}

func TestAReplayDoesNotRenewADeadWorkersLease(t *testing.T) {
	r := newRig(t, returns(nil), returns(nil))
	ctx, stored := t.Context(), r.store(web, "a", "a")
	part := stored.Part("first")
	state := &messages.State{
		Target: web,
		Spec:   stored.Revision,
		Lease:  &messages.Lease{Worker: "gone", Term: 300 * time.Millisecond},
		Steps:  map[string]*messages.Step{"first": {Phase: messages.Dead, Fingerprint: part.Fingerprint, Bundle: part.Since}},
	}
	require.NoError(t, r.PutState(ctx, state))
	testenv.Eventually(t, "the lease to run out", func() bool { return !state.Held(time.Now()) })

	_, err := r.operator().Replay(ctx, fleet.Order{All: true})
	require.NoError(t, err)

	state, err = r.State(ctx, web)
	require.NoError(t, err)
	assert.True(t, state.Steps["first"].Replayed)
	assert.False(t, state.Held(state.Written))
}

func TestACheckpointThatCannotBeStoredFailsItsStep(t *testing.T) {
	r := newRig(t, returns(nil), returns(nil))
	for _, integration := range r.cfg.Env.Integrations {
		integration.Plan = func(_ context.Context, step *integrations.Step) (plan.Plan, error) {
			step.Remember(strings.Repeat("x", 600<<10))
			return plan.Plan{}, nil
		}
	}
	r.start()

	r.want(web, "a", "a")

	assert.NotEmpty(t, r.await(web, "first", messages.Done).Memo)
	second := r.await(web, "second", messages.Dead)
	assert.Equal(t, "the step's checkpoint has 600 KiB, and those of one target may have 768 KiB together", second.Reason)
	assert.Empty(t, second.Memo)
}
