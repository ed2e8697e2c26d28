package messages

import (
	"encoding/json"
	"slices"
	"time"

	"qfleet/internal/core/action"
	"qfleet/internal/core/finding"
	"qfleet/internal/core/observed"
	"qfleet/internal/core/reason"
	"qfleet/internal/core/spec"
)

// Phase is how a step last ended.
type Phase string

// The phases of a step.
const (
	Pending  Phase = "pending"  // has not ended yet for this spec
	Done     Phase = "done"     // did all that was wanted
	Waiting  Phase = "waiting"  // asked to look again
	Parked   Phase = "parked"   // its cluster cannot be reached
	Retrying Phase = "retrying" // failed, and has attempts left
	Dead     Phase = "dead"     // failed for good
)

// Step is the state of one step. Only package lifecycle changes it.
type Step struct {
	Phase Phase `json:"phase"`
	// Entered is when the step came into its phase. The longer ago, the less often a
	// waiting step looks again.
	Entered time.Time `json:"entered,omitzero"`
	// Fingerprint and Bundle say which part this state is about. If the spec's part
	// differs in either, the step begins anew.
	Fingerprint string      `json:"fingerprint"`
	Bundle      spec.Origin `json:"bundle"`

	// Applied is the number of the newest bundle for which the step was ever done. A commit
	// is applied once each step that it changed has reached its bundle. Zero if never done.
	Applied uint64 `json:"applied,omitempty"`
	// Landings is the applied-at history: when the last few bundles were done, oldest
	// first. A commit that is older than all of them is reported without a time.
	Landings []Landing `json:"landings,omitempty"`
	// Owed is the charged bundle: the oldest that changed this step and has not been applied
	// yet. The step's deletions count against its budget, so a later commit cannot reset
	// the count. Zero when the step is up to date.
	Owed uint64 `json:"owed,omitempty"`
	// Hold has the deletions that wait for approval. Nil if there are none.
	Hold *Hold `json:"hold,omitempty"`
	// Ran is when the step last ended. Some hours later a drift check runs it again,
	// whatever Basis says. Zero if it has not ended for this part.
	Ran time.Time `json:"ran,omitzero"`

	// Running is set while a worker has the step. If the lease then runs out, the step
	// is taken to have killed that worker.
	Running bool `json:"running,omitempty"`
	// Paused is set on a step that was due while a pause covered it. It has no timer:
	// the end of the pause enqueues it.
	Paused bool `json:"paused,omitempty"`
	// Prospect repeats part of Code for earlier releases, which know no codes. Empty
	// unless the step waits.
	Prospect Prospect `json:"prospect,omitempty"`
	// Replayed is set from an operator's replay until the step has run. An integration
	// then tries again what its checkpoint records as failed.
	Replayed bool `json:"replayed,omitempty"`
	// Rewrite is set from an operator's resync --rewrite until the step is done, or a dead
	// letter. Meanwhile it also writes objects that an earlier apply has left wrong.
	Rewrite bool `json:"rewrite,omitempty"`
	// Discarded keeps a dead letter out of lists and alerts, until its phase or part changes.
	Discarded bool `json:"discarded,omitempty"`
	// Suspect is set when a worker died with this step among others. It then
	// runs alone, so that only the guilty one loses attempts.
	Suspect bool `json:"suspect,omitempty"`
	// Tries counts attempts, the running one included. At the limit, a failure makes a
	// dead letter. Zero after a success.
	Tries int `json:"tries,omitempty"`
	// Due is when the step runs again unasked. Zero means never.
	Due time.Time `json:"due,omitzero"`
	// Reason is the error, or what the step waits for, in words for people. Empty when done.
	Reason string `json:"reason,omitempty"`
	// Code is Reason for programs, and is empty when that is. An earlier release drops it
	// and BlockedOn, and both are then derived as the record is read.
	Code reason.Code `json:"code,omitempty"`
	// BlockedOn names the steps or clusters that it waits for. Empty if it names none.
	BlockedOn []reason.Blocker `json:"blockedOn,omitempty"`
	// Notes are the last run's warnings. They fail nothing.
	Notes []string `json:"notes,omitempty"`
	// Counts has the wanted and present objects by kind, for metrics. A run that could
	// not count leaves the last ones.
	Counts map[string]action.Count `json:"counts,omitempty"`
	// Planned is what a dry run would have done. Empty in a fleet that writes.
	Planned []action.Summary `json:"planned,omitempty"`
	// Memo is the step's checkpoint: what it tells its next run, and steps that follow it.
	// It outlasts changes of the part. Without one, the step acts as on its first run.
	Memo json.RawMessage `json:"memo,omitempty"`
	// Findings keeps the servers' warnings, which Notes repeats, through runs that write nothing.
	// Without it they are lost, and each doubtful object costs a dry run.
	Findings finding.Records `json:"findings,omitempty"`
	// Basis is the observed state: what the step read when it was last done. A drift check
	// that finds the same skips the step. Without one, every resync runs it.
	Basis *observed.State `json:"basis,omitempty"`
}

// Landing is the first time that a step was done for a bundle.
type Landing struct {
	Bundle uint64 `json:"n"`
	// At is in Unix milliseconds.
	At int64 `json:"at"`
}

// LandingsKept is how many a step remembers.
const LandingsKept = 8

// Landed returns when the step was first done for a bundle or a later one, if that is known.
func (s *Step) Landed(bundle uint64) (_ time.Time, known bool) {
	i := slices.IndexFunc(s.Landings, func(l Landing) bool { return l.Bundle >= bundle })
	if i < 0 {
		return time.Time{}, false
	}
	mayBeForgotten := len(s.Landings) == LandingsKept && s.Landings[0].Bundle > bundle
	if mayBeForgotten {
		return time.Time{}, false
	}
	return time.UnixMilli(s.Landings[i].At).UTC(), true
}
