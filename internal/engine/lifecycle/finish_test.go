package lifecycle_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/core/action"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/reason"
	"qfleet/internal/engine/lifecycle"
	"qfleet/messages"
)

var (
	errFailed = errors.New("503")
	errDown   = fault.ClusterUnreachable("east", "refused")
	created   = []action.Summary{{Verb: "create", Kind: "Secret", Name: "a"}}
)

// finish ends a run of the one step of a target at noon.
func finish(p lifecycle.Policy, step messages.Step, result *lifecycle.Result) (*messages.Step, lifecycle.Change) {
	step.Running = true
	state := stateOf(specOf("a"), step)
	change := p.Finish(state, result, noon)
	return state.Steps["a"], change
}

func TestEachResultHasOneTransition(t *testing.T) {
	type after struct {
		Transition lifecycle.Transition
		Phase      messages.Phase
		Code       reason.Code
		Tries      int
		Due        time.Time
	}
	var never time.Time
	first := messages.Step{Phase: messages.Pending, Tries: 1}
	dead := messages.Step{Phase: messages.Dead, Code: reason.InvalidInput, Tries: 2, Entered: in(-time.Hour)}
	for name, c := range map[string]struct {
		step        messages.Step
		err         error
		again       time.Time
		interrupted bool
		reset       bool
		want        after
	}{
		"a success":              {step: first, want: after{lifecycle.Succeed, messages.Done, "", 0, never}},
		"a success with a timer": {step: first, again: in(time.Hour), want: after{lifecycle.Succeed, messages.Done, "", 0, in(time.Hour)}},
		"a dead letter is cured": {step: dead, want: after{lifecycle.Succeed, messages.Done, "", 0, never}},

		"a first wait": {step: first, err: fault.Waitf("x"), want: after{lifecycle.Wait, messages.Waiting, reason.NotReady, 0, in(time.Second)}},
		"a longer wait": {
			step: messages.Step{Phase: messages.Waiting, Tries: 1, Entered: in(-20 * time.Second)}, err: fault.Progressingf("x"),
			want: after{lifecycle.Wait, messages.Waiting, reason.InProgress, 0, in(10 * time.Second)},
		},
		"a very long wait": {
			step: messages.Step{Phase: messages.Waiting, Tries: 1, Entered: in(-time.Hour)}, err: fault.Blockedf("x"),
			want: after{lifecycle.Wait, messages.Waiting, reason.Gated, 0, in(time.Minute)},
		},
		"a wait that names its time": {
			step: first, err: fault.AwaitApprovalf(in(time.Hour), "x"),
			want: after{lifecycle.Wait, messages.Waiting, reason.AwaitingApproval, 0, in(time.Hour)},
		},
		"a wait with a far timer": {step: first, err: fault.Waitf("x"), again: in(time.Hour), want: after{lifecycle.Wait, messages.Waiting, reason.NotReady, 0, in(time.Second)}},

		"a cluster is down":               {step: first, err: errDown, want: after{lifecycle.Park, messages.Parked, reason.ClusterUnreachable, 0, in(time.Second)}},
		"a dead letter's cluster is down": {step: dead, err: errDown, want: after{lifecycle.StayDead, messages.Dead, reason.InvalidInput, 1, never}},

		"a first failure": {step: first, err: errFailed, want: after{lifecycle.Retry, messages.Retrying, reason.Error, 1, in(time.Second)}},
		"a second failure": {
			step: messages.Step{Phase: messages.Retrying, Tries: 2}, err: errFailed,
			want: after{lifecycle.Retry, messages.Retrying, reason.Error, 2, in(2 * time.Second)},
		},
		"a last failure": {
			step: messages.Step{Phase: messages.Retrying, Tries: 3}, err: errFailed,
			want: after{lifecycle.GiveUp, messages.Dead, reason.Error, 3, never},
		},
		"a failure with a near timer": {step: first, err: errFailed, again: in(time.Millisecond), want: after{lifecycle.Retry, messages.Retrying, reason.Error, 1, in(time.Millisecond)}},
		"bad input":                   {step: first, err: fault.Permanentf("x"), want: after{lifecycle.GiveUp, messages.Dead, reason.InvalidInput, 1, never}},
		"bad input with a timer":      {step: first, err: fault.Permanentf("x"), again: in(time.Hour), want: after{lifecycle.GiveUp, messages.Dead, reason.InvalidInput, 1, in(time.Hour)}},
		"a dead letter fails its try": {step: dead, err: errFailed, want: after{lifecycle.GiveUp, messages.Dead, reason.Error, 2, never}},
		"a new conflict":              {step: first, err: fault.Conflictf("x"), want: after{lifecycle.GiveUp, messages.Dead, reason.Conflict, 1, in(time.Second)}},
		"a conflict looks again":      {step: dead, err: fault.Conflictf("x"), want: after{lifecycle.GiveUp, messages.Dead, reason.Conflict, 1, in(time.Minute)}},
		"a dead letter has new work":  {step: dead, err: errFailed, reset: true, want: after{lifecycle.Retry, messages.Retrying, reason.Error, 1, in(time.Second)}},

		"a shutdown":               {step: first, err: errFailed, interrupted: true, want: after{lifecycle.Interrupt, messages.Pending, "", 0, noon}},
		"a shutdown amid new work": {step: dead, err: errFailed, interrupted: true, reset: true, want: after{lifecycle.Interrupt, messages.Dead, reason.InvalidInput, 1, noon}},
	} {
		t.Run(name, func(t *testing.T) {
			result := resultOf("a", c.err)
			result.Again = c.again
			result.Interrupted = c.interrupted
			result.ResetAttempts = c.reset

			step, change := finish(policy, c.step, result)

			assert.Equal(t, c.want, after{change.Transition, step.Phase, step.Code, step.Tries, step.Due})
			assert.False(t, step.Running)
		})
	}
}

func TestBackoffStopsAtFiveMinutes(t *testing.T) {
	patient := policy
	patient.MaxAttempts = 1000

	step, _ := finish(patient, messages.Step{Phase: messages.Retrying, Tries: 999}, resultOf("a", errFailed))

	assert.Equal(t, in(5*time.Minute), step.Due)
}

func TestWhichRunsEndAHold(t *testing.T) {
	for name, c := range map[string]struct {
		err         error
		interrupted bool
		stays       bool
	}{
		"a success":         {},
		"another wait":      {err: fault.Waitf("x")},
		"a failure":         {err: errFailed, stays: true},
		"a cluster is down": {err: errDown, stays: true},
		"a shutdown":        {err: fault.Waitf("x"), interrupted: true, stays: true},
	} {
		result := resultOf("a", c.err)
		result.Interrupted = c.interrupted

		step, _ := finish(policy, messages.Step{Phase: messages.Waiting, Tries: 1, Owed: 1, Hold: &messages.Hold{Count: 1}}, result)

		assert.Equal(t, c.stays, step.Hold != nil, name)
		assert.Equal(t, c.err != nil, step.Owed == 1, name)
	}
}

func TestWhenADiscardedDeadLetterStaysSilent(t *testing.T) {
	dead := messages.Step{Phase: messages.Dead, Discarded: true, Tries: 4}
	running := messages.Step{Phase: messages.Waiting, Code: reason.InProgress, Discarded: true, Tries: 4}
	for name, c := range map[string]struct {
		step   messages.Step
		err    error
		silent bool
	}{
		"it fails again":       {dead, errFailed, true},
		"it starts a Job":      {dead, fault.Progressingf("x"), true},
		"the Job fails":        {running, fault.Permanentf("x"), true},
		"the Job succeeds":     {running, nil, false},
		"it waits for another": {dead, fault.Waitf("x"), false},
	} {
		step, _ := finish(policy, c.step, resultOf("a", c.err))

		assert.Equal(t, c.silent, step.Discarded, name)
	}
}

func TestABundleIsAppliedOnce(t *testing.T) {
	step, change := finish(policy, messages.Step{Phase: messages.Pending, Tries: 1}, resultOf("a", nil))
	assert.Equal(t, lifecycle.Change{Transition: lifecycle.Succeed, Applied: true, Moved: true}, change)

	step, change = finish(policy, *step, resultOf("a", nil))
	assert.Equal(t, lifecycle.Change{Transition: lifecycle.Succeed}, change)
	assert.Equal(t, []messages.Landing{{Bundle: 1, At: noon.UnixMilli()}}, step.Landings)
}

func TestAWaitThatEndsInWritesMakesSkippedStepsDue(t *testing.T) {
	for name, c := range map[string]struct {
		phase   messages.Phase
		actions []action.Summary
		dryRun  bool
		due     bool
	}{
		"a wait, with writes": {phase: messages.Waiting, actions: created, due: true},
		"a wait, without":     {phase: messages.Waiting},
		"no wait":             {phase: messages.Pending, actions: created},
		"a dry run":           {phase: messages.Waiting, actions: created, dryRun: true},
	} {
		p := policy
		p.DryRun = c.dryRun
		state := stateOf(specOf("a", "b"), messages.Step{Phase: c.phase, Running: true}, messages.Step{Phase: messages.Done})

		p.Finish(state, &lifecycle.Result{Step: "a", Actions: c.actions, Skipped: []string{"b"}}, noon)

		assert.Equal(t, c.due, state.Steps["b"].Due.Equal(noon), name)
		assert.Equal(t, c.dryRun, len(state.Steps["a"].Planned) > 0, name)
		assert.Len(t, state.Recent, len(c.actions)-len(state.Steps["a"].Planned), name)
	}
}
