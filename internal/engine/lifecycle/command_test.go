package lifecycle_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/core/observed"
	"qfleet/internal/engine/lifecycle"
	"qfleet/messages"
)

func TestACommandChangesOnlyTheDeadLetterThatTheOperatorSaw(t *testing.T) {
	tried := dead
	tried.Running = true
	for name, c := range map[string]struct {
		step    messages.Step
		commit  string
		changes bool
		tries   int
	}{
		"a dead letter":           {step: dead, commit: "c1", changes: true},
		"one that a resync tries": {step: tried, commit: "c1", changes: true, tries: 1},
		"one of another commit":   {step: dead, commit: "c0", tries: 3},
		"one that is cured":       {step: done, commit: "c1"},
	} {
		letters := []lifecycle.DeadLetter{{Step: "a", Commit: c.commit}, {Step: "gone"}}
		state := stateOf(specOf("a"), c.step)
		step := state.Steps["a"]

		lifecycle.Discard(state, letters, noon)
		assert.Equal(t, c.changes, step.Discarded, name)

		lifecycle.Replay(state, letters, noon)
		assert.False(t, step.Discarded, name)
		assert.Equal(t, c.changes, step.Replayed && step.Phase == messages.Pending && step.Due.Equal(noon), name)
		assert.Equal(t, c.tries, step.Tries, name)
	}
}

func TestACommandDoesNotRenewALease(t *testing.T) {
	state := stateOf(specOf("a"), dead)
	state.Lease = &messages.Lease{Term: time.Minute}

	lifecycle.Discard(state, nil, in(20*time.Second))
	state.Written = in(20 * time.Second)
	lifecycle.Replay(state, nil, in(50*time.Second))
	state.Written = in(50 * time.Second)

	assert.True(t, state.Held(in(59*time.Second)))
	assert.False(t, state.Held(in(time.Minute)))
}

func TestWhatADriftCheckDoesAboutAStep(t *testing.T) {
	ours := &observed.State{Epoch: "ours"}
	for name, c := range map[string]struct {
		step   messages.Step
		paused bool
		want   lifecycle.Check
	}{
		"done lately":            {step: messages.Step{Phase: messages.Done, Basis: ours, Ran: in(-239 * time.Minute)}, want: lifecycle.Compare},
		"done long ago":          {step: messages.Step{Phase: messages.Done, Basis: ours, Ran: in(-6 * time.Hour)}, want: lifecycle.Enqueue},
		"done by another config": {step: messages.Step{Phase: messages.Done, Basis: &observed.State{Epoch: "other"}, Ran: noon}, want: lifecycle.Enqueue},
		"nothing observed":       {step: messages.Step{Phase: messages.Done, Ran: noon}, want: lifecycle.Enqueue},
		"not done":               {step: messages.Step{Phase: messages.Dead, Basis: ours, Ran: noon}, want: lifecycle.Enqueue},
		"newly paused":           {step: messages.Step{Phase: messages.Done, Basis: ours, Ran: noon}, paused: true, want: lifecycle.Enqueue},
		"known to be paused":     {step: messages.Step{Phase: messages.Done, Paused: true}, paused: true, want: lifecycle.Leave},
	} {
		assert.Equal(t, c.want, lifecycle.DriftCheck(web, &c.step, c.paused, "ours", noon), name)
	}
}
