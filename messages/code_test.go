package messages

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/core/reason"
)

func TestTheCodeOfAStepThatWasStoredWithoutOne(t *testing.T) {
	const leftAlone = "Secret/a is left alone until openshift-saas-deploy/web-2, which is failing, can say whether it wants it"
	for name, c := range map[string]struct {
		step      Step
		code      reason.Code
		blockedOn []reason.Blocker
	}{
		"done":      {step: Step{Phase: Done}},
		"new":       {step: Step{Phase: Pending}},
		"replayed":  {step: Step{Phase: Pending, Reason: "refused"}, code: reason.Error},
		"dead":      {step: Step{Phase: Dead, Reason: "cluster east is unreachable: says a webhook"}, code: reason.Error},
		"orphaned":  {step: Step{Phase: Retrying, Reason: "the worker died or froze during this step"}, code: reason.WorkerDied},
		"under way": {step: Step{Phase: Waiting, Prospect: "under way"}, code: reason.InProgress},
		"gated":     {step: Step{Phase: Waiting, Prospect: "held"}, code: reason.Gated},
		"held":      {step: Step{Phase: Waiting, Prospect: "held", Hold: &Hold{Count: 1}}, code: reason.AwaitingApproval},
		"not ready": {step: Step{Phase: Waiting, Reason: "namespace web does not exist yet"}, code: reason.NotReady},
		"a broken file": {
			step: Step{Phase: Waiting, Reason: "nothing is deleted until /roles/dev.yml can be read"},
			code: reason.UnreadableFile,
		},
		"another step": {
			step:      Step{Phase: Waiting, Reason: leftAlone + "\n" + leftAlone},
			code:      reason.OtherStepFailing,
			blockedOn: []reason.Blocker{{Step: "openshift-saas-deploy/web-2"}},
		},
		"two clusters": {
			step:      Step{Phase: Parked, Reason: "create Secret/a: cluster east is unreachable: it rejects our token\ncluster west-1 is unreachable: dial: refused"},
			code:      reason.ClusterUnreachable,
			blockedOn: []reason.Blocker{{Cluster: "east", Detail: "it rejects our token"}, {Cluster: "west-1", Detail: "dial: refused"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			code, blockedOn := deriveCode(&c.step)

			assert.Equal(t, c.code, code)
			assert.Equal(t, c.blockedOn, blockedOn)
			assert.Equal(t, c.step.Prospect, ProspectOf(code), "an earlier release must read what it wrote")
		})
	}
}
