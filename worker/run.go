package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"qfleet/integrations"
	"qfleet/internal/base/words"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/finding"
	"qfleet/internal/core/observed"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
	"qfleet/messages"
)

const (
	// A step that ignores its deadline for this long is left behind. It can no
	// longer write.
	abandonAfter = 5 * time.Second
	// A state record must fit in one message, however much its steps have to say.
	longestText = 4 << 10
	longestNote = 1 << 10
	mostNotes   = 10
)

// run runs steps in order. One that fails does not stop the next.
func (w *Worker) run(held heldContext, s *spec.Spec, parts []*spec.Part, memos integrations.Memos, owed map[string]uint64, lane messages.Lane) Report {
	report := Report{Target: s.Target, lane: lane}
	run := w.cfg.Env.NewRun(s).With(memos)
	for _, part := range parts {
		start := time.Now()
		outcome, abandoned := w.runStep(held, run, account{queue: w.cfg.Queue, target: s.Target, part: part, owed: owed[part.Step()], once: w.cfg.Once != nil})
		result := StepReport{Step: part.Step(), Integration: part.Integration, Bundle: part.Since, Started: start, Took: time.Since(start), Actions: outcome.actions, counts: outcome.plan.Counts, basis: outcome.basis, memo: outcome.memo}
		result.Class, result.again = fault.Classify(outcome.err)
		result.timed, result.waits, result.prospect = !result.again.IsZero(), fault.Waits(outcome.err), fault.ProspectOf(outcome.err)
		result.afresh, result.followers, result.replayed = outcome.plan.Afresh, outcome.plan.Followers, memos[part.Step()].Replayed
		for i := len(s.Parts) - 1; &s.Parts[i] != part; i-- {
			if !slices.Contains(parts, &s.Parts[i]) {
				result.later = append(result.later, s.Parts[i].Step())
			}
		}
		if again := outcome.plan.Again; !again.IsZero() && (!result.timed || again.Before(result.again)) {
			result.again = again
		}
		if outcome.err != nil {
			result.Reason = shorten(run.Hide(outcome.err.Error()), longestText)
			result.Interrupted = held.reads.Err() != nil || errors.Is(outcome.err, errLeaseLost)
		}
		if result.owed, result.hold = outcome.owed, outcome.hold; result.hold != nil {
			for i, name := range result.hold.First {
				result.hold.First[i] = run.Hide(name)
			}
		}
		result.Notes, result.findings = notesOf(run, outcome), memos[part.Step()].Findings
		if outcome.findings != nil {
			result.findings = outcome.findings.Close(func(text string) string { return asNote(run, text) })
			result.Provisional = !outcome.findings.Provisional.IsZero()
		}
		report.Steps, report.wakes = append(report.Steps, result), append(report.wakes, outcome.plan.Wakes...)
		if abandoned {
			run = w.cfg.Env.NewRun(s).With(memos)
		}
	}
	return report
}

func asNote(run *integrations.Run, text string) string { return shorten(run.Hide(text), longestNote) }

// notesOf puts the servers' warnings first, as there may not be room for all.
func notesOf(run *integrations.Run, o outcome) (notes []string) {
	all := o.plan.Notes
	if o.findings != nil {
		all = append(o.findings.Texts(), all...)
	}
	for _, note := range all {
		if note = asNote(run, note); len(notes) < mostNotes && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	if more := len(all) - mostNotes; more > 0 {
		notes = append(notes, fmt.Sprintf("and %s; 'qfleet plan' lists more", words.Count(more, "more note")))
	}
	return notes
}

type outcome struct {
	// findings is nil if the step did not end.
	findings *finding.Book
	plan     plan.Plan
	actions  []plan.Summary
	basis    *observed.State
	memo     json.RawMessage
	owed     uint64
	hold     *messages.Hold
	err      error
}

// runStep gives a step its deadline, and survives its panic or its hanging.
func (w *Worker) runStep(held heldContext, run *integrations.Run, a account) (_ outcome, abandoned bool) {
	target, part := a.target, a.part
	if held.reads.Err() != nil {
		return outcome{err: context.Cause(held.reads)}, false
	}
	ctx, cancel := context.WithTimeoutCause(held.reads, w.cfg.StepTimeout, fmt.Errorf("the step took longer than %s", w.cfg.StepTimeout))
	defer cancel()
	log := w.cfg.Log.With("target", target.String(), "integration", part.Step())

	finished := make(chan outcome, 1)
	go func() {
		defer w.watchdog.Watch("the step "+part.Step()+" of "+target.String(), 2*w.cfg.StepTimeout+time.Minute)()
		var o outcome
		defer func() {
			if r := recover(); r != nil {
				o.err = fmt.Errorf("qfleet has a bug: panic: %v", r)
				log.Error("panic", "error", run.Hide(o.err.Error()), "stack", string(debug.Stack()))
			}
			o.memo, o.owed, o.hold = run.Memo(part), a.owed, a.hold
			o.findings = run.Findings(part)
			finished <- o
		}()
		o.plan, o.err = run.Plan(ctx, part)
		done := func(action plan.Summary) {
			o.actions = append(o.actions, action)
			logAction(log, action, w.cfg.DryRun)
		}
		if !w.cfg.AllowDeletions {
			o.plan.Reserve = a.reserve
		}
		if !w.cfg.DryRun {
			o.err = errors.Join(o.err, o.plan.Perform(held.permit(ctx), done))
		} else {
			if o.plan.Pretend(done); o.plan.Ends != nil && len(o.actions) == 0 {
				o.plan.Notef("%v", o.plan.Ends)
			}
		}
		o.err = w.closeFindings(run.Findings(part), o.err)
		if settled := o.err == nil && (!w.cfg.DryRun || len(o.actions) == 0); settled {
			if o.basis = run.Basis(part); o.basis != nil {
				o.basis.Epoch = w.epoch
			}
		}
	}()

	select {
	case o := <-finished:
		return o.withCause(ctx), false
	case <-ctx.Done():
	}
	select {
	case o := <-finished:
		return o.withCause(ctx), false
	case <-time.After(abandonAfter):
		return outcome{err: context.Cause(ctx)}, true
	}
}

// closeFindings takes a step's error, and returns what it comes to.
func (w *Worker) closeFindings(findings *finding.Book, err error) error {
	if err != nil {
		return err
	}
	findings.DropUnvisited()
	// With Once, the step runs again if another has written since.
	if w.cfg.Once == nil && time.Now().Before(findings.Provisional) {
		return fault.Progressingf("the server drops fields of a custom resource; its CRD may be about to gain them")
	}
	return nil
}

// withCause says why the context ended, in place of "context canceled".
func (o outcome) withCause(ctx context.Context) outcome {
	if ctx.Err() != nil && errors.Is(o.err, ctx.Err()) {
		o.err = context.Cause(ctx)
	}
	return o
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
