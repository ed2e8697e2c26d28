package worker

import (
	"encoding/json"
	"slices"

	"qfleet/integrations"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// A state record must fit in one NATS message of 1 MiB. This leaves room for the rest of it.
const checkpointRoom = 768 << 10

// job is what one run needs of a target's state. It is a copy, as the lease's renewals
// use the state meanwhile.
type job struct {
	spec  *spec.Spec
	parts []*spec.Part
	lane  messages.Lane
	// These are by step name.
	checkpoints    integrations.Memos
	charged        map[string]uint64
	checkpointSize map[string]int
}

func newJob(s *spec.Spec, parts []*spec.Part, state *messages.State, item messages.Item) *job {
	j := &job{
		spec:           s,
		parts:          parts,
		lane:           item.Lane,
		checkpoints:    integrations.Memos{},
		charged:        map[string]uint64{},
		checkpointSize: map[string]int{},
	}
	for name, step := range state.Steps {
		j.checkpoints[name] = integrations.Memo{Text: step.Memo, Replayed: step.Replayed, Forced: item.Force, Rewrite: step.Rewrite, Findings: step.Findings}
		j.charged[name] = step.Owed
		j.checkpointSize[name] = len(step.Memo)
	}
	return j
}

// skippedAfter names the steps that come after a part, and are not in the job.
func (j *job) skippedAfter(part *spec.Part) []string {
	var names []string
	for i := len(j.spec.Parts) - 1; &j.spec.Parts[i] != part; i-- {
		if !slices.Contains(j.parts, &j.spec.Parts[i]) {
			names = append(names, j.spec.Parts[i].Step())
		}
	}
	return names
}

// makeRoom fails if a step's new checkpoint does not fit beside those of the other steps.
// The state could then not be stored at all, and the target would run again for ever.
func (j *job) makeRoom(step string, checkpoint json.RawMessage) error {
	if checkpoint == nil {
		return nil
	}
	room := checkpointRoom
	for name, size := range j.checkpointSize {
		if name != step {
			room -= size
		}
	}
	if len(checkpoint) > max(room, j.checkpointSize[step]) {
		return fault.Permanentf("the step's checkpoint has %d KiB, and those of one target may have %d KiB together", len(checkpoint)>>10, checkpointRoom>>10)
	}
	j.checkpointSize[step] = len(checkpoint)
	return nil
}
