package worker

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/finding"
	"qfleet/internal/core/observed"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
	"qfleet/messages"
)

// Report tells of one run of a target. It holds no secret.
type Report struct {
	Target spec.Target
	Steps  []StepReport

	lane messages.Lane
	// wakes are sent before the state is stored, and followers after.
	wakes, followers []plan.Wake
}

// StepReport tells of one step of a run.
type StepReport struct {
	Step, Integration string
	// Bundle is the bundle that last changed what the step wants.
	Bundle  spec.Origin
	Started time.Time
	Took    time.Duration
	Actions []plan.Summary
	Notes   []string
	// Class and Reason are those of the step's error.
	Class  fault.Class
	Reason string
	// Phase, Tries and Due are the step's state after the run.
	Phase messages.Phase
	Tries int
	Due   time.Time

	// Applied is set the first time that the step is done for this Bundle.
	Applied bool
	// Provisional is set if the server has dropped fields that another target may yet add to a CRD.
	Provisional bool
	// Interrupted is set if the run ended under the step, through no fault of its own.
	Interrupted bool

	counts    map[string]plan.Count
	basis     *observed.State
	memo      json.RawMessage
	findings  finding.Records
	discarded bool
	owed      uint64
	hold      *messages.Hold
	// again is the step's own timer; timed says that its error asked for it.
	again time.Time
	timed bool
	// waits is set if any of its errors asks to look again.
	waits    bool
	prospect fault.Prospect
	// afresh and followers are the plan's.
	afresh    bool
	followers []plan.Wake
	replayed  bool
	// later names the steps that come after it, and are not in this run.
	later []string
	// changed is set if the step says something else than last time.
	changed bool
}

func logAction(log *slog.Logger, action plan.Summary, dryRun bool) {
	attrs := []any{"verb", action.Verb, "kind", action.Kind, "name", action.Name}
	if action.Detail != "" {
		attrs = append(attrs, "detail", action.Detail)
	}
	if dryRun {
		attrs = append(attrs, "dry_run", true)
	}
	log.Info("action", attrs...)
}

// publish logs a run and tells the observer. What is no news is logged at debug level.
func (w *Worker) publish(report Report) {
	log := w.cfg.Log.With("target", report.Target.String())
	var actions, failed, idle int
	var took time.Duration
	for _, step := range report.Steps {
		actions, took = actions+len(step.Actions), took+step.Took
		log := log.With("integration", step.Step)
		switch {
		case step.Interrupted:
			log.Info("step interrupted; it will run again", "reason", step.Reason)
		case step.Class == fault.Unreachable || step.Class == fault.Waiting:
			idle++
			// The cluster's client reports a quarantine, once.
			log.Log(context.Background(), levelIf(step.changed && step.Class == fault.Waiting), "step waits", "reason", step.Reason)
		case step.Class == fault.None:
		case w.cfg.Once != nil:
			failed++ // The summary names it.
		case step.Phase == messages.Dead:
			failed++
			log.Log(context.Background(), deadLevel(step), "dead letter", "attempts", step.Tries, "error", step.Reason)
		default:
			failed++
			log.Warn("step failed", "attempt", step.Tries, "retry_in", time.Until(step.Due).Round(100*time.Millisecond).String(), "error", step.Reason)
		}
		if step.changed && w.cfg.Once == nil {
			for _, note := range step.Notes {
				log.Warn("note", "text", note)
			}
		}
	}
	news := actions > 0 || w.cfg.Once == nil && (failed > 0 || report.lane == messages.High && idle < len(report.Steps))
	log.Log(context.Background(), levelIf(news), "reconciled",
		"steps", len(report.Steps), "actions", actions, "failed", failed, "took", took.Round(100*time.Microsecond).String())
	if w.cfg.Observe != nil {
		w.cfg.Observe(report)
	}
}

// deadLevel keeps a dead letter that is discarded, or looks again, from repeating itself.
func deadLevel(step StepReport) slog.Level {
	if step.discarded || step.waits && !step.changed {
		return slog.LevelDebug
	}
	return slog.LevelError
}

func levelIf(news bool) slog.Level {
	if news {
		return slog.LevelInfo
	}
	return slog.LevelDebug
}
