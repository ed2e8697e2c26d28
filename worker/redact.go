package worker

import (
	"fmt"
	"slices"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/finding"
	"qfleet/internal/core/reason"
	"qfleet/internal/engine/lifecycle"
	"qfleet/internal/plan"
	"qfleet/messages"
)

// A state record must fit in one message, however much its steps have to say.
const (
	longestMessage = 4 << 10
	longestNote    = 1 << 10
	mostNotes      = 10
)

// redactor takes the secrets that a run has read out of a text. Everything that a step
// says passes through here before it is stored, logged or observed, so integrations need
// not mask. A checkpoint does not, as it is data for the next run: a step masks the texts
// that it puts there, or sends elsewhere itself, as to Slack.
type redactor func(text string) string

// result turns an outcome into what may leave the worker. A step that did not end keeps
// its last findings.
func (r redactor) result(o outcome, lastFindings finding.Records) *lifecycle.Result {
	result := &lifecycle.Result{
		Advice:        fault.AdviceOf(o.err),
		Message:       r.message(o.err),
		ResetAttempts: o.plan.Afresh,
		Again:         o.plan.Again,
		Notes:         r.notes(o),
		Findings:      lastFindings,
		Observed:      o.observed,
		Counts:        o.plan.Counts,
		Checkpoint:    o.checkpoint,
		ChargedBundle: o.charged,
		Hold:          r.hold(o.hold),
	}
	result.Advice.BlockedOn = r.blockers(result.Advice.BlockedOn)
	for _, action := range o.actions {
		result.Actions = append(result.Actions, r.action(action, o.publicNames))
	}
	if o.findings != nil {
		result.Findings = o.findings.Close(r.note)
	}
	return result
}

func (r redactor) message(err error) string {
	if err == nil {
		return ""
	}
	return shorten(r(err.Error()), longestMessage)
}

func (r redactor) note(text string) string { return shorten(r(text), longestNote) }

// notes puts the servers' warnings first, as there may not be room for all.
func (r redactor) notes(o outcome) []string {
	all := o.plan.Notes
	if o.findings != nil {
		all = append(o.findings.Texts(), all...)
	}
	var notes []string
	for i, text := range all {
		if len(notes) == mostNotes {
			return append(notes, fmt.Sprintf("and %s; 'qfleet plan' lists more", words.Count(len(all)-i, "more note")))
		}
		if note := r.note(text); !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

func publicNames(actions []plan.Action) map[string]bool {
	names := map[string]bool{}
	for _, action := range actions {
		if action.PublicName {
			names[action.Name] = true
		}
	}
	return names
}

func (r redactor) action(action plan.Summary, publicNames map[string]bool) plan.Summary {
	if !publicNames[action.Name] {
		action.Name = r(action.Name)
	}
	action.Detail = r(action.Detail)
	return action
}

func (r redactor) hold(hold *messages.Hold) *messages.Hold {
	if hold == nil {
		return nil
	}
	redacted := *hold
	redacted.First = make([]string, len(hold.First))
	for i, name := range hold.First {
		redacted.First[i] = r(name)
	}
	return &redacted
}

// blockers leaves the names of steps and clusters, which come from the bundle and are compared.
func (r redactor) blockers(blockers []reason.Blocker) []reason.Blocker {
	blockers = slices.Clone(blockers)
	for i := range blockers {
		blockers[i].Detail = r.note(blockers[i].Detail)
	}
	return blockers
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
