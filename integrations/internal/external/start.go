package external

import (
	"context"
	"sync/atomic"
	"time"

	"qfleet/integrations"
	"qfleet/internal/base/words"
	"qfleet/internal/core/budget"
	"qfleet/internal/core/fault"
	"qfleet/internal/plan"
)

const resourceKind = "ExternalResource"

// start plans a Job, and the item that tells of it.
func (v *visit) start(want *run, why cause) {
	old, next := v.item, v.item.with(want.Action.status()).at(v.now)
	next.Run = *want
	verb := plan.Update
	if want.Action == actionDestroy {
		verb = plan.Delete
	} else if !old.everRan() {
		verb = plan.Create
	}
	j := job{key: v.Key, name: v.Key.jobName(""), run: want}
	replaced := v.job
	if replaced.Name() != j.name {
		replaced = nil
	}
	// Drift runs leave room for changes.
	limit := v.step.Count(optionMaxJobs, defaultMaxJobs)
	if why == causeDrift {
		limit = (limit + 1) / 2
	}
	v.plan.Actions = append(v.plan.Actions, plan.Action{
		Summary: plan.Summary{Verb: verb, Kind: resourceKind, Name: v.Key.String(), Detail: string(want.Action) + ": " + string(why)},
		Removes: want.Action == actionDestroy,
		Charge:  &budget.Charge{Critical: true},
		Preview: func(ctx context.Context, _ plan.Outlook) (plan.Preview, error) { return v.preview(ctx, want) },
		Do: func(ctx context.Context) error {
			err := v.within(ctx, limit, func(ctx context.Context) error {
				_, err := v.workers.launch(ctx, j, replaced, v.now)
				return err
			})
			if err != nil {
				return err
			}
			return v.table.replace(ctx, old, next)
		},
	})
	// While a file cannot be read, a Destroy is dropped from the plan.
	if want.Action != actionDestroy || !v.step.InDoubt() {
		v.plan.Ends = v.running(want.Action)
	}
}

// jobCount is the last count of running Jobs. It spares a long line of waiting
// resources the lock and the list, and never lets one through.
type jobCount struct {
	running int
	at      time.Time
}

// within calls launch if fewer than limit Jobs are running, over all workers.
func (v *visit) within(ctx context.Context, limit int, launch func(context.Context) error) error {
	full := fault.Progressingf("waiting for its turn: the limit is %s at once (--option %s.%s)", words.Count(limit, "Job"), name, optionMaxJobs)
	last := integrations.Shared(v.step, func() *atomic.Pointer[jobCount] { return new(atomic.Pointer[jobCount]) })
	if c := last.Load(); c != nil && c.running >= limit && v.now.Sub(c.at).Abs() < time.Second {
		return full
	}
	return v.step.Lock(ctx, name, func(ctx context.Context) error {
		running, err := v.workers.running(ctx, v.Key.jobName(""))
		if err != nil {
			return err
		}
		last.Store(&jobCount{running: running, at: v.now})
		if running >= limit {
			return full
		}
		return launch(ctx)
	})
}

// awaitSource keeps a new replica from starting before there is something to copy.
func (v *visit) awaitSource(ctx context.Context) error {
	if v.Recipe == nil || v.Recipe.Source == nil || v.item.everRan() {
		return nil
	}
	source, err := v.table.get(ctx, *v.Recipe.Source)
	switch {
	case err != nil:
		return err
	case source.Status == applying || source.Status == awaitingOutputs:
		v.wait = fault.Progressingf("its source, %s, is being applied", source.Key)
	case source.Status != created:
		v.wait = fault.Waitf("its source, %s, must be applied first, and has the status %s", source.Key, source.Status)
	}
	return nil
}
