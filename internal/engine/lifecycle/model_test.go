package lifecycle_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/engine/lifecycle"
	"qfleet/messages"
)

var seeds = flag.Uint64("seeds", 300, "how many random histories the model test runs")

// TestAnyHistoryKeepsTheRulesAndSettles plays commits, resyncs, commands, failures and
// crashes against one target. Items may be lost. Then all goes well, and with nothing but
// the sweep's help every step must end up done for its newest bundle.
func TestAnyHistoryKeepsTheRulesAndSettles(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(t, seed)
			for range 150 {
				m.randomEvent()
				m.checkRules()
			}
			m.settle()
		})
	}
}

type model struct {
	t      *testing.T
	random *rand.Rand
	policy lifecycle.Policy
	now    time.Time
	bundle uint64
	spec   *messages.StoredSpec
	state  *messages.State
	pauses messages.Pauses
	// running has the parts of the run under way, if a live worker has one.
	running []*spec.Part
	applied map[string]uint64
}

var modelSteps = []string{"a", "b", "c"}

func newModel(t *testing.T, seed uint64) *model {
	m := &model{t: t, random: rand.New(rand.NewPCG(seed, 0)), policy: policy, now: noon, bundle: 1, applied: map[string]uint64{}}
	m.policy.Jitter = func(d time.Duration) time.Duration { return d/2 + time.Duration(m.random.Int64N(int64(d))) }
	m.spec = specOf(modelSteps...)
	m.state = &messages.State{Target: web, Lane: messages.High, Steps: map[string]*messages.Step{}}
	return m
}

func (m *model) anyStep() string { return modelSteps[m.random.IntN(len(modelSteps))] }

func (m *model) randomEvent() {
	events := []func(){
		func() { m.now = m.now.Add(time.Duration(m.random.IntN(90)) * time.Second) },
		func() { m.bundle++; change(m.spec, m.anyStep(), m.bundle) },
		func() { m.visit(messages.Item{}) },
		func() { m.visit(messages.Item{}) },
		func() { m.visit(messages.Item{Force: true, Lane: messages.Low}) },
		func() { m.visit(messages.Item{Force: true, Steps: []string{m.anyStep()}, Rewrite: true}) },
		func() { m.visit(messages.Item{Unpark: true}) },
		func() { m.finish(m.randomResult) },
		func() { m.finish(m.randomResult) },
		func() { m.finish(m.randomResult) },
		func() { m.running = nil }, // The worker dies.
		func() { m.command(lifecycle.Replay, m.anyStep()) },
		func() { m.command(lifecycle.Discard, m.anyStep()) },
		func() { m.pauses = pauseOf(m.anyStep()) },
		func() { m.pauses = nil },
	}
	events[m.random.IntN(len(events))]()
}

func (m *model) randomResult(step string) *lifecycle.Result {
	errs := []error{
		nil, nil, errFailed, errFailed, errDown, fault.Permanentf("bad"), fault.Conflictf("taken"),
		fault.Waitf("namespace"), fault.Progressingf("job"), fault.AwaitApprovalf(m.now.Add(time.Hour), "held"),
		errors.Join(fault.Permanentf("bad"), fault.Waitf("namespace")),
	}
	result := resultOf(step, errs[m.random.IntN(len(errs))])
	result.Interrupted = result.Message != "" && m.random.IntN(10) == 0
	result.ResetAttempts = m.random.IntN(20) == 0
	return result
}

func (m *model) visit(item messages.Item) {
	if m.running != nil || m.state.Held(m.now) {
		return
	}
	decision := m.policy.Start(m.state, lifecycle.Visit{Item: item, Spec: m.spec, Pauses: m.pauses}, m.now)
	for _, part := range decision.Run {
		require.Nil(m.t, m.pauses.Covering(web, part.Integration), "a paused step was started")
		require.False(m.t, m.state.Of(part).Suspect && len(decision.Run) > 1, "a suspect must run alone")
	}
	if len(decision.Run) > 0 {
		m.running = decision.Run
		m.state.Lease = &messages.Lease{Term: time.Minute}
	}
	m.state.Written = m.now
}

func (m *model) finish(resultFor func(step string) *lifecycle.Result) {
	if m.running == nil {
		return
	}
	for _, part := range m.running {
		step := m.state.Steps[part.Step()]
		counted := step.Tries
		result := resultFor(part.Step())

		transition := m.policy.Finish(m.state, result, m.now).Transition

		if transition != lifecycle.Retry && transition != lifecycle.GiveUp {
			require.Less(m.t, step.Tries, counted, "%s must use no attempt", transition)
		}
		require.Equal(m.t, result.Advice.Class == fault.None, transition == lifecycle.Succeed)
	}
	m.running = nil
	m.state.Lease = nil
	m.state.Written = m.now
}

func (m *model) command(do func(*messages.State, []lifecycle.DeadLetter, time.Time), name string) {
	step := m.state.Steps[name]
	if step == nil {
		return
	}
	leased := m.state.Held(m.now)
	do(m.state, []lifecycle.DeadLetter{{Step: name, Commit: step.Bundle.Commit}}, m.now)
	m.state.Written = m.now
	require.Equal(m.t, leased, m.state.Held(m.now), "a command must not revive a lease")
}

func (m *model) checkRules() {
	for name, step := range m.state.Steps {
		rule := func(kept bool, says string) {
			if !kept {
				m.t.Fatalf("%s breaks the rule that %s: %+v", name, says, step)
			}
		}
		settled := step.Phase == messages.Done || step.Phase == messages.Dead

		rule(settled || step.Running || !step.Due.IsZero(), "a step with work left has a time")
		rule(!step.Running || m.state.Lease != nil, "a running step has a lease")
		rule(step.Applied >= m.applied[name], "Applied never falls")
		rule(step.Applied <= step.Bundle.Number, "nothing is applied ahead of its bundle")
		rule(step.Phase != messages.Done || step.Applied == step.Bundle.Number, "a step that is done has applied its bundle")
		rule((step.Owed == 0) == (step.Applied == step.Bundle.Number), "a step is charged exactly while it is behind")
		rule((step.Code == "") == (step.Reason == ""), "a message has a code")
		rule(step.Prospect == "" || step.Phase == messages.Waiting, "only a wait has a prospect")
		rule(step.Tries >= 0, "attempts are not negative")
		rule(step.Phase != messages.Retrying || step.Running || step.Tries < m.policy.MaxAttempts, "a retry has an attempt left")
		rule(len(step.Landings) <= messages.LandingsKept, "the history is bounded")
		m.applied[name] = step.Applied
	}
}

// settle ends the faults. Only the sweep finds work, and an operator replays what is dead.
func (m *model) settle() {
	succeed := func(step string) *lifecycle.Result { return resultOf(step, nil) }
	m.pauses = nil
	for range 20 {
		m.finish(succeed)
		m.now = m.now.Add(2 * time.Hour)
		for _, name := range modelSteps {
			m.command(lifecycle.Replay, name)
		}
		if _, behind := lifecycle.Behind(m.spec, m.state, m.pauses, m.now, m.now.Add(-lifecycle.TimerGrace)); behind {
			m.visit(messages.Item{})
		}
		m.checkRules()
	}
	for _, part := range m.spec.Parts {
		step := m.state.Of(&part)
		require.NotNil(m.t, step)
		require.Equal(m.t, messages.Done, step.Phase)
		require.Equal(m.t, part.Since.Number, step.Applied)
	}
	_, behind := lifecycle.Behind(m.spec, m.state, nil, m.now, m.now)
	require.False(m.t, behind, "a settled target must cost the sweep nothing")
}
