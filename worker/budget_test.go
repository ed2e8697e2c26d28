package worker_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/budget"
	"qfleet/internal/core/spec"
	"qfleet/internal/operator/fleet"
	"qfleet/internal/plan"
	"qfleet/messages"
)

// withoutBudget makes bundle 1 one that may delete nothing.
func (r *rig) withoutBudget() {
	r.overwrite("qfleet-meta", "bundle", `{"v": 1, "body": {"number": 1, "commit": "c0ffee", "stored": true, "budget": {"objects": 0, "critical": 0}}}`)
}

func removal(name string, do func()) plan.Action {
	return plan.Action{
		Summary: plan.Summary{Verb: plan.Delete, Kind: "Secret", Name: name},
		Removes: true,
		Charge:  &budget.Charge{ID: name},
		Do:      func(context.Context) error { do(); return nil },
	}
}

func TestAnApprovalDuringARunReleasesWhatWasHeldAndRunsNothingElse(t *testing.T) {
	var deleted atomic.Int32
	deletes := func(context.Context, spec.Target, string) (plan.Plan, error) {
		return plan.Plan{Actions: []plan.Action{removal("old", func() { deleted.Add(1) })}}, nil
	}
	started, approved := make(chan struct{}, 9), make(chan struct{})
	lingers := func(context.Context, spec.Target, string) (plan.Plan, error) {
		started <- struct{}{}
		<-approved
		return plan.Plan{}, nil
	}
	r := newRig(t, deletes, lingers)
	r.withoutBudget()
	r.start()
	r.want(web, "a", "a")
	<-started // The first step has been refused, and its hold is not stored yet.

	_, err := r.operator().Approve(t.Context(), fleet.Approval{Commit: "c0ffee"})
	close(approved)

	require.NoError(t, err)
	r.await(web, "first", messages.Done)
	r.awaitIdle()
	assert.EqualValues(t, 1, deleted.Load())
	assert.Equal(t, 1, r.count("second"))
}
