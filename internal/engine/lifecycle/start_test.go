package lifecycle_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/core/reason"
	"qfleet/internal/core/spec"
	"qfleet/internal/engine/lifecycle"
	"qfleet/messages"
)

var (
	done     = messages.Step{Phase: messages.Done}
	due      = messages.Step{Phase: messages.Retrying, Tries: 1, Due: noon}
	retrying = messages.Step{Phase: messages.Retrying, Tries: 1, Due: in(time.Minute)}
	waiting  = messages.Step{Phase: messages.Waiting, Due: in(time.Minute)}
	parked   = messages.Step{Phase: messages.Parked, Due: in(time.Minute)}
	dead     = messages.Step{Phase: messages.Dead, Tries: 3}
	conflict = messages.Step{Phase: messages.Dead, Tries: 1, Due: in(time.Minute)}
	suspect  = messages.Step{Phase: messages.Pending, Suspect: true, Due: noon}
	running  = messages.Step{Phase: messages.Pending, Running: true, Tries: 1}

	force = messages.Item{Force: true}
)

func pauseOf(integration string) messages.Pauses {
	return messages.Pauses{{Selector: spec.Selector{Integration: integration}}}
}

func TestWhichStepsAVisitRuns(t *testing.T) {
	for name, c := range map[string]struct {
		a, b    messages.Step
		item    messages.Item
		changed string
		pauses  messages.Pauses
		once    bool
		want    []string
	}{
		"nothing is due":                        {a: done, b: retrying},
		"one is due":                            {a: done, b: due, want: []string{"b"}},
		"one has changed":                       {a: dead, b: done, changed: "b", want: []string{"b"}},
		"a change may end a wait":               {a: waiting, b: done, changed: "b", want: []string{"a", "b"}},
		"a change may end a conflict":           {a: conflict, b: done, changed: "b", want: []string{"a", "b"}},
		"a change ends no backoff but its own":  {a: retrying, b: retrying, changed: "b", want: []string{"b"}},
		"a wait follows an earlier step":        {a: due, b: waiting, want: []string{"a", "b"}},
		"a wait follows no later step":          {a: waiting, b: due, want: []string{"b"}},
		"a resync runs all":                     {a: dead, b: done, item: force, want: []string{"a", "b"}},
		"a resync of one integration":           {a: done, b: done, item: messages.Item{Force: true, Integration: "b"}, want: []string{"b"}},
		"a resync of one step":                  {a: done, b: done, item: messages.Item{Force: true, Steps: []string{"a"}}, want: []string{"a"}},
		"a cluster is back":                     {a: retrying, b: parked, item: messages.Item{Unpark: true}, want: []string{"b"}},
		"a pause stops a resync":                {a: done, b: done, item: force, pauses: pauseOf("a"), want: []string{"b"}},
		"a paused wait does not follow":         {a: due, b: waiting, pauses: pauseOf("b"), want: []string{"a"}},
		"a suspect waits for the others":        {a: suspect, b: due, want: []string{"b"}},
		"suspects run one by one":               {a: suspect, b: suspect, want: []string{"a"}},
		"a single pass runs what it forces":     {a: due, b: done, item: messages.Item{Force: true, Integration: "b"}, once: true, want: []string{"b"}},
		"a single pass runs suspects all alike": {a: suspect, b: suspect, item: force, once: true, want: []string{"a", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := policy
			p.Once = c.once
			s := specOf("a", "b")
			state := stateOf(s, c.a, c.b)
			if c.changed != "" {
				change(s, c.changed, 2)
			}

			decision := p.Start(state, lifecycle.Visit{Item: c.item, Spec: s, Pauses: c.pauses}, noon)

			assert.Equal(t, c.want, names(decision.Run))
			for _, part := range decision.Run {
				assert.True(t, state.Of(part).Running)
			}
		})
	}
}

func TestAChangedPartKeepsItsHistoryAndLosesItsFailures(t *testing.T) {
	s := specOf("a", "gone")
	old := messages.Step{Phase: messages.Dead, Tries: 3, Discarded: true, Reason: "x", Code: reason.Error, Applied: 1, Memo: []byte("1")}
	state := stateOf(s, old, done)
	change(s, "a", 4)
	change(s, "a", 7)
	s.Parts = s.Parts[:1]

	policy.Start(state, lifecycle.Visit{Spec: s}, noon)

	assert.Equal(t, map[string]*messages.Step{"a": {
		Phase: messages.Pending, Entered: noon, Fingerprint: "7", Bundle: s.Parts[0].Since, Running: true, Tries: 1,
		Applied: 1, Owed: 4, Memo: []byte("1"),
	}}, state.Steps)
}

func TestTheStepsOfADeadWorker(t *testing.T) {
	onItsLastTry := messages.Step{Phase: messages.Retrying, Running: true, Tries: 3}
	for name, c := range map[string]struct {
		a, b  messages.Step
		phase messages.Phase
		code  reason.Code
		tries int
		due   time.Time
	}{
		"alone, it has failed":        {a: running, b: done, phase: messages.Retrying, code: reason.WorkerDied, tries: 1, due: in(time.Second)},
		"alone, on its last attempt":  {a: onItsLastTry, b: done, phase: messages.Dead, code: reason.WorkerDied, tries: 3},
		"among others, it is suspect": {a: onItsLastTry, b: running, phase: messages.Retrying, tries: 2, due: in(time.Second)},
	} {
		t.Run(name, func(t *testing.T) {
			s := specOf("a", "b")
			state := stateOf(s, c.a, c.b)
			state.Lease = &messages.Lease{}

			decision := policy.Start(state, lifecycle.Visit{Item: force, Spec: s}, noon)

			assert.Equal(t, lifecycle.Decision{Changed: true}, decision, "the item may be what killed the worker")
			assert.Nil(t, state.Lease)
			a := state.Steps["a"]
			assert.Equal(t, []any{c.phase, c.code, c.tries, c.due, true}, []any{a.Phase, a.Code, a.Tries, a.Due, a.Suspect})
		})
	}
}

func TestRetriesOfAChangeStayInTheHighLane(t *testing.T) {
	for lane, step := range map[messages.Lane]messages.Step{messages.Low: done, messages.High: retrying} {
		s := specOf("a")
		state := stateOf(s, step)

		policy.Start(state, lifecycle.Visit{Item: messages.Item{Force: true, Lane: messages.Low}, Spec: s}, noon)

		assert.Equal(t, lane, state.Lane)
	}
}

func TestWhichTargetsAreBehind(t *testing.T) {
	live, expired := &messages.Lease{Term: time.Minute}, &messages.Lease{}
	overdue := messages.Step{Phase: messages.Retrying, Due: in(-time.Minute)}
	paused := messages.Step{Phase: messages.Pending, Paused: true, Due: in(-time.Minute)}
	for name, c := range map[string]struct {
		step    messages.Step
		lease   *messages.Lease
		pauses  messages.Pauses
		changed bool
		want    messages.Lane
	}{
		"up to date":           {step: done},
		"a new spec":           {step: done, changed: true, want: messages.High},
		"a timer to come":      {step: retrying},
		"a timer just due":     {step: due},
		"a lost timer":         {step: overdue, want: messages.Low},
		"a worker is at it":    {step: overdue, lease: live},
		"its worker has died":  {step: running, lease: expired, want: messages.High},
		"paused":               {step: paused, pauses: pauseOf("a")},
		"its pause has ended":  {step: paused, want: messages.High},
		"a dead letter, alone": {step: dead},
	} {
		s := specOf("a")
		state := stateOf(s, c.step)
		state.Lane = messages.Low
		state.Lease = c.lease
		if c.changed {
			change(s, "a", 2)
		}

		lane, behind := lifecycle.Behind(s, state, c.pauses, noon, noon.Add(-lifecycle.TimerGrace))

		if assert.Equal(t, c.want != "", behind, name) && behind {
			assert.Equal(t, c.want, lane, name)
		}
	}
	_, behind := lifecycle.Behind(specOf("a"), nil, nil, noon, noon)
	assert.True(t, behind, "without a state")
}
