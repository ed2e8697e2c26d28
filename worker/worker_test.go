package worker_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/permit"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
	"qfleet/worker"
)

var web = spec.NamespaceTarget("east", "web")

// behaviour is a made-up integration. Its value is what the spec wants.
type behaviour func(ctx context.Context, target spec.Target, value string) (plan.Plan, error)

func returns(err error) behaviour {
	return func(context.Context, spec.Target, string) (plan.Plan, error) { return plan.Plan{}, err }
}

// rig is a worker on a real queue, with the integrations "first" and "second".
type rig struct {
	*messages.Queue
	t       *testing.T
	url     string
	cfg     worker.Config
	lease   time.Duration
	bundles uint64

	mu   sync.Mutex
	runs map[string]int
}

func newRig(t *testing.T, first, second behaviour) *rig {
	t.Parallel()
	r := &rig{t: t, lease: time.Minute, runs: map[string]int{}}
	r.Queue, r.url = testsite.Queue(t)
	env := &integrations.Env{}
	for i, do := range []behaviour{first, second} {
		name := []string{"first", "second"}[i]
		env.Integrations = append(env.Integrations, &integrations.Integration{Name: name, Plan: func(ctx context.Context, step *integrations.Step) (plan.Plan, error) {
			r.mu.Lock()
			r.runs[name]++
			r.mu.Unlock()
			pieces, _ := integrations.Pieces[string](step)
			return do(ctx, step.Target, pieces[0].Data)
		}})
	}
	r.cfg = worker.Config{Queue: r.Queue, Env: env, Log: slog.New(slog.DiscardHandler), RetryBase: 10 * time.Millisecond, MaxAttempts: 3}
	return r
}

func (r *rig) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	w := worker.New(r.cfg)
	go func() { w.Run(ctx); close(done) }()
	stop = func() { cancel(); <-done }
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) store(target spec.Target, first, second string) *messages.StoredSpec {
	ctx := r.t.Context()
	require.NoError(r.t, r.PutShard(ctx, messages.ShardConfig{Shard: messages.ShardOf(target), Lease: r.lease, HighCap: 4, LowCap: 2}))
	s := &spec.Spec{Target: target}
	for i, value := range []string{first, second} {
		s.Parts = append(s.Parts, spec.Part{Integration: []string{"first", "second"}[i], Pieces: []spec.Piece{{Data: fmt.Appendf(nil, "%q", value)}}})
	}
	old, err := r.Spec(ctx, target)
	require.NoError(r.t, err)
	if old == nil {
		old = &messages.StoredSpec{}
	}
	r.bundles++
	_, err = s.Seal(old.Spec, spec.Origin{Number: r.bundles})
	require.NoError(r.t, err)
	stored, err := r.PutSpec(ctx, s, old.Revision)
	require.NoError(r.t, err)
	return stored
}

func (r *rig) want(target spec.Target, first, second string) {
	require.NoError(r.t, r.Publish(r.t.Context(), messages.Item{Target: target, Lane: messages.High, Spec: r.store(target, first, second).Revision}))
}

func (r *rig) resync(target spec.Target) {
	require.NoError(r.t, r.Publish(r.t.Context(), messages.Item{Target: target, Lane: messages.Low, Force: true}))
	r.awaitIdle()
}

func (r *rig) awaitIdle() {
	testenv.Eventually(r.t, "an idle queue", func() bool { idle, _ := r.Idle(r.t.Context()); return idle })
}

// await waits until the step is in the phase for the newest spec.
func (r *rig) await(target spec.Target, name string, phase messages.Phase) (step *messages.Step) {
	r.t.Helper()
	testenv.Eventually(r.t, fmt.Sprint(target, " ", name, " ", phase), func() bool {
		state, err := r.State(r.t.Context(), target)
		require.NoError(r.t, err)
		stored, err := r.Spec(r.t.Context(), target)
		require.NoError(r.t, err)
		step = state.Of(stored.Part(name))
		return step != nil && step.Phase == phase && state.Lease == nil
	})
	return step
}

func (r *rig) count(name string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.runs[name]
}

func TestOnlyTheFailedStepIsRetriedUntilItIsDead(t *testing.T) {
	var cured atomic.Bool
	r := newRig(t, func(context.Context, spec.Target, string) (plan.Plan, error) {
		if cured.Load() {
			return plan.Plan{}, nil
		}
		return plan.Plan{}, errors.New("refused")
	}, returns(nil))
	r.start()
	r.want(web, "1", "1")
	dead := r.await(web, "first", messages.Dead)
	assert.Equal(t, "refused", dead.Reason)
	assert.Equal(t, []int{3, 3, 1}, []int{dead.Tries, r.count("first"), r.count("second")})

	r.want(web, "1", "2")
	r.await(web, "second", messages.Done)
	assert.Equal(t, 3, r.count("first"), "another step's change does not revive it")

	r.resync(web)
	assert.True(t, r.await(web, "first", messages.Dead).Due.IsZero())
	assert.Equal(t, 4, r.count("first"), "a resync gives it one try")
	cured.Store(true)
	r.resync(web)
	assert.Zero(t, r.await(web, "first", messages.Done).Tries)
}

func TestBackoffDoublesAndANewSpecSkipsIt(t *testing.T) {
	r := newRig(t, func(_ context.Context, _ spec.Target, value string) (plan.Plan, error) {
		if value == "bad" {
			return plan.Plan{}, errors.New("refused")
		}
		return plan.Plan{}, nil
	}, returns(nil))
	r.cfg.RetryBase, r.cfg.MaxAttempts = time.Minute, 9
	reports := make(chan worker.StepReport, 9)
	r.cfg.Observe = func(report worker.Report) { reports <- report.Steps[0] }
	r.start()
	r.want(web, "bad", "")
	for _, base := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute, 5 * time.Minute} {
		step := <-reports
		assert.WithinRange(t, step.Due, step.Started.Add(base/2), time.Now().Add(base*3/2))
		r.resync(web)
	}
	r.want(web, "good", "")
	r.await(web, "first", messages.Done)
}

func TestBadInputIsADeadLetterAtOnce(t *testing.T) {
	r := newRig(t, returns(fault.Permanentf("bad input")), returns(nil))
	r.start()
	r.want(web, "", "")
	assert.Equal(t, 1, r.await(web, "first", messages.Dead).Tries)
}

func TestLookingAgainCostsNoAttempt(t *testing.T) {
	var looks atomic.Int32
	r := newRig(t, func(context.Context, spec.Target, string) (plan.Plan, error) {
		if looks.Add(1) <= 6 {
			return plan.Plan{}, fault.WaitUntilf(time.Now().Add(10*time.Millisecond), "not yet")
		}
		return plan.Plan{}, nil
	}, returns(fault.Mark(fault.Unreachable, errors.New("down"))))
	r.start()
	r.want(web, "", "")
	r.await(web, "first", messages.Done)
	assert.Zero(t, r.await(web, "second", messages.Parked).Tries)
}

func TestADoneStepMaySetATimerAndWakeOthers(t *testing.T) {
	job := spec.Target{Kind: "job", Name: "Nightly/1"}
	var armed atomic.Bool
	r := newRig(t, func(_ context.Context, target spec.Target, _ string) (p plan.Plan, _ error) {
		if target == job && !armed.Swap(true) {
			p.Again = time.Now().Add(50 * time.Millisecond)
		} else if target == job {
			p.Wakes = []plan.Wake{{Target: web, Integration: "second"}, {Target: spec.ClusterTarget("unknown")}}
		}
		return p, nil
	}, returns(nil))
	r.start()
	r.want(web, "", "")
	r.await(web, "second", messages.Done)
	r.want(job, "", "")
	testenv.Eventually(t, "the wake", func() bool { return r.count("second") == 3 })
	r.awaitIdle()
	assert.Equal(t, 3, r.count("first"))
}

func TestAPanicOrAHangFailsOnlyItsStep(t *testing.T) {
	r := newRig(t, func(ctx context.Context, _ spec.Target, value string) (plan.Plan, error) {
		switch value {
		case "panic":
			panic("oops")
		case "deaf":
			<-t.Context().Done()
		}
		<-ctx.Done()
		return plan.Plan{}, ctx.Err()
	}, returns(nil))
	r.cfg.StepTimeout, r.cfg.MaxAttempts = 50*time.Millisecond, 1
	r.start()
	for value, reason := range map[string]string{"panic": "oops", "hang": "longer than 50ms", "deaf": "longer than 50ms"} {
		target := spec.NamespaceTarget("east", value)
		r.want(target, value, "")
		assert.Contains(t, r.await(target, "first", messages.Dead).Reason, reason)
		r.await(target, "second", messages.Done)
	}
}

func TestPlanningCannotWriteAndAFailureHoldsBackRemovals(t *testing.T) {
	var did []string
	action := func(name string, removes bool, err error) plan.Action {
		return plan.Action{Summary: plan.Summary{Name: name}, Removes: removes, Do: func(ctx context.Context) error {
			did = append(did, name)
			return errors.Join(permit.MayWrite(ctx), err)
		}}
	}
	r := newRig(t, func(ctx context.Context, _ spec.Target, _ string) (plan.Plan, error) {
		assert.Error(t, permit.MayWrite(ctx))
		return plan.Plan{Actions: []plan.Action{action("remove", true, nil), action("bad", false, fault.Permanentf("no")), action("good", false, nil)}}, nil
	}, returns(nil))
	stop := r.start()
	r.want(web, "", "")
	r.await(web, "first", messages.Dead)
	stop()
	assert.Equal(t, []string{"bad", "good"}, did)
}

func TestAStepCutShortByShutdownLosesNoAttempt(t *testing.T) {
	started := make(chan struct{})
	var calls atomic.Int32
	r := newRig(t, func(ctx context.Context, _ spec.Target, _ string) (plan.Plan, error) {
		if calls.Add(1) == 1 {
			close(started)
			<-ctx.Done()
		}
		return plan.Plan{}, ctx.Err()
	}, returns(nil))
	r.cfg.DrainTimeout, r.cfg.MaxAttempts = time.Millisecond, 1
	stop := r.start()
	r.want(web, "", "")
	<-started
	stop()
	assert.Zero(t, r.await(web, "first", messages.Pending).Tries)
	r.start()
	r.await(web, "first", messages.Done)
	r.await(web, "second", messages.Done)
}

func TestAStepThatKillsItsWorkerIsChargedAlone(t *testing.T) {
	r := newRig(t, returns(nil), returns(nil))
	r.lease, r.cfg.MaxAttempts = time.Second, 1
	stored := r.store(web, "", "")
	// This is the record that a worker leaves when it dies in these steps.
	die := func(steps ...string) {
		state, err := r.State(t.Context(), web)
		require.NoError(t, err)
		state.Spec, state.Lease = stored.Revision, &messages.Lease{Worker: "gone", Term: time.Millisecond}
		for _, name := range steps {
			part := stored.Part(name)
			state.Steps[name] = &messages.Step{Phase: messages.Pending, Fingerprint: part.Fingerprint, Bundle: part.Since, Running: true, Tries: 1}
		}
		require.NoError(t, r.PutState(t.Context(), state))
		r.resync(web)
	}
	var mostSteps atomic.Int32
	r.cfg.Observe = func(report worker.Report) { mostSteps.Store(max(mostSteps.Load(), int32(len(report.Steps)))) }
	r.start()

	die("first", "second")
	r.await(web, "first", messages.Done)
	r.await(web, "second", messages.Done)
	assert.EqualValues(t, 1, mostSteps.Load(), "suspects run one at a time")

	r.awaitIdle()
	die("first")
	assert.Contains(t, r.await(web, "first", messages.Dead).Reason, "died")
	assert.Equal(t, 1, r.count("first"), "the item that may have killed it is not run again")
}

func TestALongStepKeepsItsLeaseAndItsTargetToItself(t *testing.T) {
	release := make(chan struct{})
	var running, overlaps atomic.Int32
	r := newRig(t, func(context.Context, spec.Target, string) (plan.Plan, error) {
		if running.Add(1) > 1 {
			overlaps.Add(1)
		}
		defer running.Add(-1)
		<-release
		return plan.Plan{}, nil
	}, returns(nil))
	r.lease = 3 * time.Second
	r.start()
	r.start()
	r.want(web, "1", "")
	testenv.Eventually(t, "the step", func() bool { return running.Load() == 1 })
	began := time.Now()
	r.want(web, "2", "")
	testenv.Eventually(t, "a renewal after the first term", func() bool {
		state, err := r.State(t.Context(), web)
		return err == nil && state.Written.Sub(began) > r.lease
	})
	close(release)
	r.await(web, "first", messages.Done)
	assert.Zero(t, overlaps.Load())
	assert.Equal(t, 2, r.count("first"))
}

func TestAHangingClusterAndAResyncLeaveRoomForChanges(t *testing.T) {
	var hanging atomic.Int32
	r := newRig(t, func(ctx context.Context, _ spec.Target, value string) (plan.Plan, error) {
		if value == "hang" {
			hanging.Add(1)
			<-ctx.Done()
		}
		return plan.Plan{}, nil
	}, returns(nil))
	r.cfg.Slots, r.cfg.DrainTimeout = 10, time.Millisecond
	for i := range 20 {
		r.want(spec.NamespaceTarget("sick", fmt.Sprint(i)), "hang", "")
		resynced := spec.NamespaceTarget(fmt.Sprint("c", i), "n")
		r.store(resynced, "hang", "")
		require.NoError(t, r.Publish(t.Context(), messages.Item{Target: resynced, Lane: messages.Low, Force: true}))
	}
	r.start()
	testenv.Eventually(t, "the cluster's cap and half of the slots", func() bool { return hanging.Load() == 4+5 })
	r.want(web, "", "")
	r.await(web, "first", messages.Done)
	assert.EqualValues(t, 9, hanging.Load())
}
