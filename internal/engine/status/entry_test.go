package status

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/core/reason"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

var (
	noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	web  = spec.NamespaceTarget("east", "web")
)

func TestWhichWaitingStepsAreBlocked(t *testing.T) {
	onAfter := []reason.Blocker{{Step: "after"}}
	for name, c := range map[string]struct {
		before, after messages.Phase
		own           messages.Step
		waited        time.Duration
		unreadable    []string
		paused        string
		blocked       bool
	}{
		"for a moment":                  {},
		"for long":                      {waited: time.Hour, blocked: true},
		"for long, on work under way":   {waited: time.Hour, own: messages.Step{Code: reason.InProgress}},
		"for a promotion":               {own: messages.Step{Code: reason.Gated}, blocked: true},
		"for an approval":               {own: messages.Step{Code: reason.AwaitingApproval}, blocked: true},
		"while a file is broken":        {unreadable: []string{"/roles/dev.yml"}, blocked: true},
		"behind a dead step":            {before: messages.Dead, blocked: true},
		"behind a paused step":          {before: messages.Pending, paused: "before", blocked: true},
		"behind a paused step, done":    {paused: "before"},
		"beside a later dead step":      {after: messages.Dead},
		"for a later step, now dead":    {after: messages.Dead, own: messages.Step{BlockedOn: onAfter}, blocked: true},
		"for a later step that tries":   {after: messages.Retrying, own: messages.Step{BlockedOn: onAfter}},
		"quoting a dead step's name":    {after: messages.Dead, own: messages.Step{Reason: "namespace after does not exist yet"}},
		"for a step with a longer name": {after: messages.Dead, own: messages.Step{Reason: "until after-2 can say", BlockedOn: []reason.Blocker{{Step: "after-2"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			own := c.own
			own.Phase = messages.Waiting
			own.Entered = noon.Add(-c.waited)
			s := &spec.Spec{Target: web, Parts: []spec.Part{{Integration: "before"}, {Integration: "own", Doubts: c.unreadable}, {Integration: "after"}}}
			steps := map[string]*messages.Step{"before": inPhase(c.before), "own": &own, "after": inPhase(c.after)}
			v := View{Now: noon, Records: &messages.Records{States: map[spec.Target]*messages.State{web: {Steps: steps}}}}
			if c.paused != "" {
				v.Pauses = messages.Pauses{{Selector: spec.Selector{Integration: c.paused}}}
			}

			for e := range v.Entries(s) {
				assert.Equal(t, c.blocked && e.Part.Integration == "own", e.Blocked, e.Part.Integration)
			}
		})
	}
}

func inPhase(phase messages.Phase) *messages.Step {
	if phase == "" {
		phase = messages.Done
	}
	return &messages.Step{Phase: phase}
}

func TestAPauseShowsOnStepsThatHaveWork(t *testing.T) {
	for phase, want := range map[messages.Phase]messages.Phase{
		messages.Done: messages.Done, messages.Dead: messages.Dead,
		messages.Pending: Paused, messages.Waiting: Paused, messages.Parked: Paused, messages.Retrying: Paused,
	} {
		s := &spec.Spec{Target: web, Parts: []spec.Part{{Integration: "own"}}}
		v := View{Now: noon, Records: &messages.Records{
			Pauses: messages.Pauses{{Selector: spec.Selector{Cluster: "east"}}},
			States: map[spec.Target]*messages.State{web: {Steps: map[string]*messages.Step{"own": inPhase(phase)}}},
		}}

		step := slices.Collect(v.Entries(s))[0].Describe()

		assert.Equal(t, want, step.Phase, phase)
		assert.Equal(t, want == Paused, step.Code == reason.Paused, phase)
	}
}

func TestOnlyTheClusterThatAStepNamesIsUnreachable(t *testing.T) {
	e := Entry{State: &messages.Step{Phase: messages.Parked, BlockedOn: []reason.Blocker{{Cluster: "east-2", Detail: "refused"}}}}

	assert.Equal(t, "refused", e.Unreachable("east-2"))
	assert.Empty(t, e.Unreachable("east"))
}
