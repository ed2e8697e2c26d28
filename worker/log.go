package worker

import (
	"context"
	"log/slog"
	"time"

	"qfleet/internal/engine/lifecycle"
	"qfleet/internal/plan"
	"qfleet/messages"
)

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
	var actions, failed, waiting int
	var took time.Duration
	for _, step := range report.Steps {
		actions += len(step.Actions)
		took += step.Took
		switch step.change.Transition {
		case lifecycle.Retry, lifecycle.GiveUp:
			failed++
		case lifecycle.Wait, lifecycle.Park, lifecycle.StayDead:
			waiting++
		case lifecycle.Succeed, lifecycle.Interrupt:
		}
		w.logStep(log.With("integration", step.Step), step)
	}
	news := actions > 0
	if !w.policy.Once { // With Once, the summary tells the rest.
		sawChange := report.lane == messages.High && waiting < len(report.Steps)
		news = news || failed > 0 || sawChange
	}
	log.Log(context.Background(), levelIf(news), "reconciled",
		"steps", len(report.Steps), "actions", actions, "failed", failed, "took", took.Round(100*time.Microsecond).String())
	if w.cfg.Observe != nil {
		w.cfg.Observe(report)
	}
}

func (w *Worker) logStep(log *slog.Logger, step StepReport) {
	switch step.change.Transition {
	case lifecycle.Interrupt:
		log.Info("step interrupted; it will run again", "reason", step.Reason)
	case lifecycle.Wait:
		log.Log(context.Background(), levelIf(step.change.News), "step waits", "reason", step.Reason)
	case lifecycle.Park, lifecycle.StayDead:
		log.Debug("step waits", "reason", step.Reason) // The cluster's client has said so, once.
	case lifecycle.Retry, lifecycle.GiveUp:
		if !w.policy.Once {
			logFailure(log, step)
		}
	case lifecycle.Succeed:
	}
	if step.change.News && !w.policy.Once {
		for _, note := range step.Notes {
			log.Warn("note", "text", note)
		}
	}
}

func logFailure(log *slog.Logger, step StepReport) {
	if step.change.Transition == lifecycle.Retry {
		wait := time.Until(step.Due).Round(100 * time.Millisecond)
		log.Warn("step failed", "attempt", step.Tries, "retry_in", wait.String(), "error", step.Reason)
		return
	}
	level := slog.LevelError
	// A dead letter that looks again would otherwise repeat itself every minute.
	repeats := step.result.Advice.Waits && !step.change.News
	if step.discarded || repeats {
		level = slog.LevelDebug
	}
	log.Log(context.Background(), level, "dead letter", "attempts", step.Tries, "error", step.Reason)
}

func levelIf(news bool) slog.Level {
	if news {
		return slog.LevelInfo
	}
	return slog.LevelDebug
}
