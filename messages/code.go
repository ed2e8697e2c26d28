package messages

import (
	"regexp"
	"slices"
	"strings"

	"qfleet/internal/core/reason"
)

// Prospect is how releases without reason codes say whether a wait ends by itself.
type Prospect string

const (
	prospectUnderWay Prospect = "under way"
	prospectBlocked  Prospect = "held"
)

// ProspectOf returns what an earlier release must read for a step with this code.
func ProspectOf(code reason.Code) Prospect {
	if code == reason.InProgress {
		return prospectUnderWay
	}
	if code.NeedsAction() {
		return prospectBlocked
	}
	return ""
}

// The messages of releases that stored no code. They are frozen: they do not follow today's.
var (
	oldFailingStep = regexp.MustCompile(` is left alone until (.+?), which is failing, can say whether it wants it`)
	oldUnreachable = regexp.MustCompile(`(?:^|\s)cluster (\S+) is unreachable: (.*)`)
)

const (
	oldUnreadableFile = "nothing is deleted until "
	oldWorkerDied     = "the worker died or froze during this step"
)

// deriveCode returns the code and blockers of a step that was stored without them.
// It is the only place where a stored message decides anything.
func deriveCode(step *Step) (reason.Code, []reason.Blocker) {
	switch step.Phase {
	case Waiting:
		return deriveWait(step)
	case Parked:
		var clusters []reason.Blocker
		for _, match := range oldUnreachable.FindAllStringSubmatch(step.Reason, -1) {
			clusters = append(clusters, reason.Blocker{Cluster: match[1], Detail: match[2]})
		}
		return reason.ClusterUnreachable, slices.Compact(clusters)
	case Pending, Done, Retrying, Dead:
	}
	switch step.Reason {
	case "":
		return "", nil
	case oldWorkerDied:
		return reason.WorkerDied, nil
	}
	return reason.Error, nil // The record does not say what kind of failure it was.
}

func deriveWait(step *Step) (reason.Code, []reason.Blocker) {
	var steps []reason.Blocker
	for _, match := range oldFailingStep.FindAllStringSubmatch(step.Reason, -1) {
		steps = append(steps, reason.Blocker{Step: match[1]})
	}
	steps = slices.Compact(steps)
	switch {
	case step.Prospect == prospectUnderWay:
		return reason.InProgress, steps
	case step.Hold != nil:
		return reason.AwaitingApproval, steps
	case step.Prospect != "":
		return reason.Gated, steps
	case len(steps) > 0:
		return reason.OtherStepFailing, steps
	case strings.HasPrefix(step.Reason, oldUnreadableFile):
		return reason.UnreadableFile, nil
	}
	return reason.NotReady, nil
}
