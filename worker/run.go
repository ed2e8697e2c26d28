package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"qfleet/integrations"
	"qfleet/internal/base/panics"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/finding"
	"qfleet/internal/core/observed"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
	"qfleet/messages"
)

// A step that ignores its deadline for this long is left behind. It can no longer write.
const abandonAfter = 5 * time.Second

// outcome is what a step came to. It may quote secrets until a redactor has seen it.
type outcome struct {
	err     error
	plan    plan.Plan
	actions []plan.Summary
	// publicNames has the names of actions that need no redaction.
	publicNames map[string]bool
	// findings is nil if the step did not end.
	findings   *finding.Book
	observed   *observed.State
	checkpoint json.RawMessage
	charged    uint64
	hold       *messages.Hold
}

// run runs a job's steps in order. One that fails does not stop the next.
func (w *Worker) run(leased leasedContext, j *job) Report {
	report := Report{Target: j.spec.Target, lane: j.lane}
	run := w.cfg.Env.NewRun(j.spec).With(j.checkpoints)
	for _, part := range j.parts {
		start := time.Now()
		o, abandoned := w.runStep(leased, run, j, part)
		if err := j.makeRoom(part.Step(), o.checkpoint); err != nil {
			o.err = errors.Join(err, o.err)
			o.checkpoint = nil
			o.observed = nil
		}
		last := j.checkpoints[part.Step()]
		result := redactor(run.Hide).result(o, last.Findings)
		result.Step = part.Step()
		result.SawReplay = last.Replayed
		result.Skipped = j.skippedAfter(part)
		result.Interrupted = leased.interrupted(o.err)

		report.Steps = append(report.Steps, newStepReport(part, start, o, result))
		report.beforeCommit = append(report.beforeCommit, o.plan.Wakes...)
		if abandoned {
			run = w.cfg.Env.NewRun(j.spec).With(j.checkpoints) // The step still uses the old one.
		}
	}
	return report
}

// runStep gives a step its deadline, and survives its hanging.
func (w *Worker) runStep(leased leasedContext, run *integrations.Run, j *job, part *spec.Part) (_ outcome, abandoned bool) {
	if leased.reads.Err() != nil {
		return outcome{err: context.Cause(leased.reads)}, false
	}
	ctx, cancel := context.WithTimeoutCause(leased.reads, w.cfg.StepTimeout, fmt.Errorf("the step took longer than %s", w.cfg.StepTimeout))
	defer cancel()

	target := j.spec.Target
	deletions := &account{queue: w.cfg.Queue, target: target, part: part, charged: j.charged[part.Step()], once: w.policy.Once}
	finished := make(chan outcome, 1)
	go func() {
		defer w.watchdog.Watch("the step "+part.Step()+" of "+target.String(), 2*w.cfg.StepTimeout+time.Minute)()
		finished <- w.planAndPerform(ctx, leased, run, deletions)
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

// planAndPerform is one step's work. A panic in it is that step's failure.
func (w *Worker) planAndPerform(ctx context.Context, leased leasedContext, run *integrations.Run, deletions *account) (o outcome) {
	part := deletions.part
	log := w.cfg.Log.With("target", deletions.target.String(), "integration", part.Step())
	redact := redactor(run.Hide)
	defer func() {
		if caught, ok := errors.AsType[*panics.Error](o.err); ok {
			log.Error("panic", "error", redact.message(caught), "stack", caught.Stack)
		}
		o.checkpoint = run.Memo(part)
		o.findings = run.Findings(part)
		o.charged = deletions.charged
		o.hold = deletions.hold
	}()
	defer panics.Recover(&o.err)
	done := func(action plan.Summary) {
		o.actions = append(o.actions, action)
		logAction(log, redact.action(action, o.publicNames), w.cfg.DryRun)
	}

	o.plan, o.err = run.Plan(ctx, part)
	o.publicNames = publicNames(o.plan.Actions)
	if !w.cfg.AllowDeletions {
		o.plan.Reserve = deletions.reserve
	}
	if w.cfg.DryRun {
		o.plan.Pretend(done)
		if o.plan.Ends != nil && len(o.actions) == 0 {
			o.plan.Notef("%v", o.plan.Ends)
		}
	} else {
		o.err = errors.Join(o.err, o.plan.Perform(leased.permit(ctx), done))
	}
	if o.err == nil {
		o.err = w.closeFindings(run.Findings(part))
	}

	workRemains := w.cfg.DryRun && len(o.actions) > 0
	if o.err == nil && !workRemains {
		o.observed = run.Basis(part)
	}
	if o.observed != nil {
		o.observed.Epoch = w.configHash
	}
	return o
}

// closeFindings returns a wait if a step that had no error must look again.
func (w *Worker) closeFindings(findings *finding.Book) error {
	findings.DropUnvisited()
	// With Once, the step runs again if another has written since.
	if !w.policy.Once && time.Now().Before(findings.Provisional) {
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
