package fleet

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"qfleet/internal/base/parallel"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Order is an operator's request. Each action reads the fields that it has a use for.
type Order struct {
	spec.Selector
	// All must be set if nothing else narrows the order, so that an empty one does nothing.
	All bool `json:"all,omitempty"`
	// Cause narrows a replay or a discard.
	Cause string `json:"cause,omitempty"`
	// DryRun has a replay or a discard only say what it would do.
	DryRun bool `json:"dryRun,omitempty"`
	// Reason is a pause's.
	Reason string `json:"reason,omitempty"`
	// AcceptOlder has a resync first take the source's bundle, whatever its age.
	AcceptOlder bool `json:"acceptOlder,omitempty"`
	// Full has a resync run every step, in place of surveying whole clusters.
	Full bool `json:"full,omitempty"`
	// Rewrite has a resync also write what earlier applies have left wrong. It implies Full.
	Rewrite bool `json:"rewrite,omitempty"`
	// By is who the caller says that they are.
	By string `json:"by,omitempty"`
}

// Narrow reports whether the order picks less than everything.
func (o Order) Narrow() bool { return o.Selector != spec.Selector{} || o.Cause != "" }

// Result is what an action did.
type Result struct {
	// Steps are the dead letters that were replayed or discarded, as they were before.
	Steps []Step `json:"steps"`
	// Targets counts those that were affected.
	Targets int `json:"targets"`
	// Pauses are those that stand after a pause or a resume.
	Pauses messages.Pauses `json:"pauses"`
}

// act runs an action on the steps that an order picks, and logs it.
func (f *Fleet) act(ctx context.Context, action string, o Order, pick func(step) bool, do func(map[spec.Target][]Step, *Result) error) (*Result, error) {
	picked, known := map[spec.Target][]Step{}, false
	result := &Result{Steps: []Step{}, Pauses: messages.Pauses{}}
	err := f.mirror.Read(ctx, func(c *messages.Records) {
		result.Pauses = append(result.Pauses, c.Pauses...)
		known = o.Selector == spec.Selector{} || slices.ContainsFunc(c.Pauses, func(p messages.Pause) bool { return o.Covers(p.Selector) })
		for s := range selected(c, o.Selector) {
			if known = true; pick == nil {
				picked[s.target] = nil
			} else if pick(s) {
				picked[s.target] = append(picked[s.target], s.describe())
			}
		}
	})
	if err != nil {
		return nil, err
	}
	if !known {
		return nil, notFound("the bundle has nothing for %s", o.Selector)
	}
	result.Targets = len(picked)
	for _, steps := range picked {
		result.Steps = append(result.Steps, steps...)
	}
	slices.SortFunc(result.Steps, func(a, b Step) int { return cmp.Compare(a.ID(), b.ID()) })
	if o.DryRun {
		return result, nil
	}
	err = do(picked, result)
	attrs := []any{"action", action, "on", o.String(), "targets", result.Targets}
	for _, extra := range [][2]string{{"cause", o.Cause}, {"reason", o.Reason}, {"by", o.By}} {
		if extra[1] != "" {
			attrs = append(attrs, extra[0], extra[1])
		}
	}
	if o.Rewrite {
		attrs = append(attrs, "rewrite", true)
	}
	if err != nil {
		attrs = append(attrs, "error", err)
	}
	f.log.Info("operator action", attrs...)
	return result, err
}

// Replay gives dead letters all their attempts again. They run the newest spec.
func (f *Fleet) Replay(ctx context.Context, o Order) (*Result, error) {
	// A discarded one is replayed only by its target's name.
	query := StepQuery{Phases: []messages.Phase{messages.Dead}, Cause: o.Cause, Discarded: o.Namespace != "" || o.Target != ""}
	return f.act(ctx, "replay", o, query.match, func(picked map[spec.Target][]Step, _ *Result) error {
		return f.changeDead(ctx, picked, true, func(step *messages.Step) {
			step.Phase, step.Entered, step.Due, step.Discarded = messages.Pending, time.Now(), time.Now(), false
			if step.Tries, step.Replayed = 0, true; step.Running {
				step.Tries = 1
			}
		})
	})
}

// Discard silences dead letters until their specs change.
func (f *Fleet) Discard(ctx context.Context, o Order) (*Result, error) {
	query := StepQuery{Phases: []messages.Phase{messages.Dead}, Cause: o.Cause}
	return f.act(ctx, "discard", o, query.match, func(picked map[spec.Target][]Step, _ *Result) error {
		return f.changeDead(ctx, picked, false, func(step *messages.Step) { step.Discarded = true })
	})
}

// changeDead changes the steps that are still dead. If we die before an item is
// queued, the sweep finds the step due.
func (f *Fleet) changeDead(ctx context.Context, picked map[spec.Target][]Step, queue bool, change func(*messages.Step)) error {
	return parallel.Each(ctx, slices.Collect(maps.Keys(picked)), func(ctx context.Context, target spec.Target) error {
		for {
			state, err := f.queue.State(ctx, target)
			if err != nil || state.Revision == 0 {
				return err
			}
			for _, dead := range picked[target] {
				if step := state.Steps[dead.Name()]; step != nil && step.Phase == messages.Dead && step.Bundle.Commit == dead.Commit {
					change(step)
				}
			}
			state.Lane = messages.High
			switch err := f.queue.PutState(ctx, state); {
			case errors.Is(err, messages.ErrConflict):
			case err != nil || !queue:
				return err
			default:
				return f.queue.Publish(ctx, messages.Item{Target: target, Lane: messages.High})
			}
		}
	})
}

// Pause keeps steps from starting. Those that are running finish.
func (f *Fleet) Pause(ctx context.Context, o Order) (*Result, error) {
	return f.act(ctx, "pause", o, nil, func(_ map[spec.Target][]Step, result *Result) error {
		return f.queue.ChangePauses(ctx, func(pauses messages.Pauses) messages.Pauses {
			pauses = slices.DeleteFunc(pauses, func(p messages.Pause) bool { return p.Selector == o.Selector })
			pauses = append(pauses, messages.Pause{Selector: o.Selector, Reason: o.Reason, By: o.By, Since: time.Now().UTC()})
			result.Pauses = pauses
			return result.Pauses
		})
	})
}

// Resume ends the pauses that lie within the order, and runs what they held back.
func (f *Fleet) Resume(ctx context.Context, o Order) (*Result, error) {
	return f.act(ctx, "resume", o, nil, func(picked map[spec.Target][]Step, result *Result) error {
		var ended messages.Pauses
		err := f.queue.ChangePauses(ctx, func(pauses messages.Pauses) messages.Pauses {
			ended, result.Pauses = nil, messages.Pauses{}
			for _, pause := range pauses {
				if o.Covers(pause.Selector) {
					ended = append(ended, pause)
				} else {
					result.Pauses = append(result.Pauses, pause)
				}
			}
			return result.Pauses
		})
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(result.Pauses, func(p messages.Pause) bool { return p.Covers(o.Selector) }); i >= 0 && len(ended) == 0 {
			return notFound("%s has no pause of its own; resume %s", o.Selector, result.Pauses[i].Selector)
		}
		maps.DeleteFunc(picked, func(target spec.Target, _ []Step) bool {
			return !slices.ContainsFunc(ended, func(p messages.Pause) bool { return p.Match(target, p.Integration) })
		})
		result.Targets = len(picked)
		return f.publish(ctx, picked, messages.Item{Lane: messages.High})
	})
}

// Resync repairs drift. Whole clusters are surveyed; what is named more narrowly is run.
func (f *Fleet) Resync(ctx context.Context, o Order) (*Result, error) {
	if o.AcceptOlder {
		f.log.Info("operator action", "action", "accept-older", "by", o.By)
		if err := f.queue.AcceptOlder(ctx); err != nil {
			return nil, err
		}
	}
	return f.act(ctx, "resync", o, nil, func(picked map[spec.Target][]Step, _ *Result) error {
		item := messages.Item{Lane: messages.Low, Force: true, Integration: o.Integration, Rewrite: o.Rewrite}
		if len(picked) == 1 {
			item.Lane = messages.High // Someone is waiting for this one.
		} else if !o.Full && !o.Rewrite && o.Selector == (spec.Selector{Cluster: o.Cluster}) {
			_, err := f.queue.PublishAll(ctx, messages.ResyncItems(slices.Collect(maps.Keys(picked))), false)
			return err
		}
		return f.publish(ctx, picked, item)
	})
}

func (f *Fleet) publish(ctx context.Context, targets map[spec.Target][]Step, item messages.Item) error {
	var items []messages.Item
	for item.Target = range targets {
		items = append(items, item)
	}
	_, err := f.queue.PublishAll(ctx, items, false)
	return err
}
