package fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

func TestWhichWaitingStepsAreHeld(t *testing.T) {
	for name, c := range map[string]struct {
		before, after messages.Phase
		reason        string
		waited        time.Duration
		held          bool
	}{
		"for a moment":                {before: messages.Done, after: messages.Done},
		"for long":                    {before: messages.Done, after: messages.Done, waited: time.Hour, held: true},
		"behind a dead step":          {before: messages.Dead, after: messages.Done, held: true},
		"beside a later dead step":    {before: messages.Done, after: messages.Dead},
		"for a later step, now dead":  {before: messages.Done, after: messages.Dead, reason: "until after can say", held: true},
		"for a later step that tries": {before: messages.Done, after: messages.Retrying, reason: "until after can say"},
	} {
		s := &spec.Spec{Target: spec.NamespaceTarget("east", "web"), Parts: []spec.Part{{Integration: "before"}, {Integration: "own"}, {Integration: "after"}}}
		contents := &messages.Records{States: map[spec.Target]*messages.State{s.Target: {Steps: map[string]*messages.Step{
			"before": {Phase: c.before},
			"own":    {Phase: messages.Waiting, Reason: c.reason, Entered: time.Now().Add(-c.waited)},
			"after":  {Phase: c.after},
		}}}}
		for found := range stepsOf(contents, s) {
			assert.Equal(t, c.held && found.part.Integration == "own", found.held, name)
		}
	}
}
