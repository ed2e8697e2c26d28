package fault_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/reason"
)

func TestAdviceFollowsOneRuleThroughATreeOfErrors(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	plain := errors.New("plain")
	wrap := func(err error) error { return fmt.Errorf("step: %w", err) }
	for name, c := range map[string]struct {
		err  error
		want fault.Advice
	}{
		"nil":   {nil, fault.Advice{}},
		"plain": {wrap(plain), fault.Advice{Class: fault.Retryable, Code: reason.Error}},
		"a wrapped wait": {
			wrap(fault.Blockedf("promotion")),
			fault.Advice{Class: fault.Waiting, Code: reason.Gated, Waits: true},
		},
		"a mark hides what it wraps": {
			fault.Mark(fault.Waiting, fault.ClusterUnreachable("east", "down")),
			fault.Advice{Class: fault.Waiting, Code: reason.NotReady, Waits: true},
		},
		"the highest class gives the code": {
			errors.Join(fault.Progressingf("job"), plain, fault.Permanentf("bad")),
			fault.Advice{Class: fault.Retryable, Code: reason.Error, Waits: true},
		},
		"within a class the first does": {
			errors.Join(fault.Progressingf("job"), fault.Blockedf("promotion")),
			fault.Advice{Class: fault.Waiting, Code: reason.InProgress, Waits: true},
		},
		"a wait that is second in a wrapped join": {
			wrap(errors.Join(fault.Permanentf("bad"), fault.Waitf("namespace"))),
			fault.Advice{Class: fault.Permanent, Code: reason.InvalidInput, Waits: true},
		},
		"a conflict keeps looking": {
			fault.Conflictf("wanted twice"),
			fault.Advice{Class: fault.Permanent, Code: reason.Conflict, Waits: true},
		},
		"the earliest time counts": {
			errors.Join(fault.Waitf("soon"), fault.WaitUntilf(noon.Add(time.Hour), "later"), fault.AwaitApprovalf(noon, "held")),
			fault.Advice{Class: fault.Waiting, Code: reason.NotReady, Waits: true, At: noon},
		},
		"each blocker is named once": {
			errors.Join(fault.AwaitStepf("a", "x"), fault.ClusterUnreachable("east", "down"), fault.AwaitStepf("a", "y")),
			fault.Advice{Class: fault.Unreachable, Code: reason.ClusterUnreachable, Waits: true, BlockedOn: []reason.Blocker{{Step: "a"}, {Cluster: "east", Detail: "down"}}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, fault.AdviceOf(c.err))
			if c.err == nil {
				return
			}
			reworded := fault.Reword(c.err, "100% withheld")
			assert.Equal(t, c.want, fault.AdviceOf(reworded))
			assert.EqualError(t, reworded, "100% withheld")
			assert.NotErrorIs(t, reworded, c.err)
		})
	}
}
