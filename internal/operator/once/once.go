// Package once runs every step of a bundle one time, through the real queue.
package once

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/messages"
	"qfleet/producer"
	"qfleet/worker"
)

// ErrNoTarget means that the filter picks nothing.
var ErrNoTarget = errors.New("no target of the bundle matches --cluster and --namespace")

// Run stores the bundle, runs the targets that the filter picks and those that
// they enqueue, and returns how each step ended. It reports progress in targets.
func Run(ctx context.Context, p *producer.Producer, cfg worker.Config, filter spec.Filter, progress func(done, total int)) (*Summary, error) {
	start := time.Now()
	t := &tally{steps: map[stepKey]worker.StepReport{}, seen: map[spec.Target]bool{}, dryRun: cfg.DryRun, progress: progress, changed: make(chan struct{}, 1)}
	defer progress(0, 0)
	cfg.Once, cfg.Observe = &filter, t.observe
	var summary *Summary
	err := p.Once(ctx, func(ctx context.Context, bundle messages.Bundle, specs map[spec.Target]*spec.Spec) error {
		var items []messages.Item
		filter = filter.Widen(specs)
		for _, target := range slices.SortedFunc(maps.Keys(specs), spec.Target.Compare) {
			if filter.Match(target) {
				items = append(items, messages.Item{Target: target, Lane: messages.High, Force: true})
			}
		}
		if len(items) == 0 && !filter.Empty() && len(bundle.Problems) == 0 {
			return ErrNoTarget
		}
		t.total = len(items)
		progress(0, t.total)

		var running sync.WaitGroup
		defer running.Wait()
		working, stop := context.WithCancel(ctx)
		defer stop()
		running.Go(func() { worker.New(cfg).Run(working) })
		// Steps that keep writing must not keep a waiting one going for ever.
		for round := 0; len(items) > 0 && round < 5; round++ {
			if _, err := cfg.Queue.PublishAll(ctx, items, false); err != nil {
				return err
			}
			if err := t.awaitIdle(ctx, cfg.Queue); err != nil {
				return err
			}
			items = t.again()
		}
		summary = t.summary(bundle, time.Since(start))
		return nil
	})
	return summary, err
}

type stepKey struct {
	target spec.Target
	step   string
}

type tally struct {
	progress func(done, total int)
	changed  chan struct{}

	mu    sync.Mutex
	total int
	seen  map[spec.Target]bool
	// steps has each step's last report, with the actions of all of its runs.
	steps     map[stepKey]worker.StepReport
	lastWrite time.Time
	dryRun    bool
}

func (t *tally) observe(report worker.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, step := range report.Steps {
		key := stepKey{report.Target, step.Step}
		wrote := len(step.Actions) > 0 && !t.dryRun
		if end := step.Started.Add(step.Took); wrote && end.After(t.lastWrite) {
			t.lastWrite = end
		}
		if earlier, ok := t.steps[key]; ok && !t.dryRun {
			step.Actions = append(earlier.Actions, step.Actions...)
		}
		t.steps[key] = step
	}
	if report.Skipped != "" {
		t.steps[stepKey{report.Target, "state"}] = worker.StepReport{Class: fault.Permanent, Reason: report.Skipped}
	}
	t.seen[report.Target] = true
	t.progress(len(t.seen), t.total)
	if len(t.seen) >= t.total {
		select {
		case t.changed <- struct{}{}:
		default:
		}
	}
}

// again returns items for the steps that lacked something which another step
// may since have made, such as the definition of a custom resource.
func (t *tally) again() []messages.Item {
	t.mu.Lock()
	defer t.mu.Unlock()
	var items []messages.Item
	for key, step := range t.steps {
		lacked := step.Class == fault.DependencyNotReady || step.Class == fault.Waiting || step.Provisional
		if lacked && step.Started.Before(t.lastWrite) {
			items = append(items, messages.Item{Target: key.target, Lane: messages.High, Force: true, Integration: step.Integration})
		}
	}
	return items
}

func (t *tally) awaitIdle(ctx context.Context, q *messages.Queue) error {
	for pause := time.Second; ; pause = min(2*pause, time.Second) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-t.changed:
			pause = time.Millisecond // The item is acknowledged just after its report.
		case <-time.After(pause):
		}
		if idle, err := q.Idle(ctx); idle || err != nil {
			return err
		}
	}
}
