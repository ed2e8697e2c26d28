package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"qfleet/internal/core/spec"
	"qfleet/internal/engine/status"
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
	// Full has a resync run every step, in place of a drift check of whole clusters.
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

// selection has the targets that an order picks, each with the steps that it lists.
type selection map[spec.Target][]Step

// act runs an action on the targets that an order picks, and logs it. With a filter, only
// targets that have such a step are picked, and the result lists those steps.
func (f *Fleet) act(ctx context.Context, action string, o Order, filter func(status.View, status.Entry) bool, do func(selection, *Result) error) (*Result, error) {
	picked := selection{}
	result := &Result{Steps: []Step{}, Pauses: messages.Pauses{}}
	err := f.read(ctx, func(v status.View) error {
		if !o.namesSomething(v) {
			return notFound("the bundle has nothing for %s", o.Selector)
		}
		result.Pauses = append(result.Pauses, v.Pauses...)
		for e := range v.Selected(o.Selector) {
			if filter == nil {
				picked[e.Target] = nil
			} else if filter(v, e) {
				picked[e.Target] = append(picked[e.Target], e.Describe())
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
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
	f.logAction(action, o, result, err)
	return result, err
}

// namesSomething counts pauses too, so that one can be ended after its target has left the bundle.
func (o Order) namesSomething(v status.View) bool {
	if o.Selector == (spec.Selector{}) || selectsAny(v, o.Selector) {
		return true
	}
	return slices.ContainsFunc(v.Pauses, func(p messages.Pause) bool { return o.Covers(p.Selector) })
}

func (f *Fleet) logAction(action string, o Order, result *Result, err error) {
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
}

// Resync repairs drift. Whole clusters get a drift check; what is named more narrowly is run.
func (f *Fleet) Resync(ctx context.Context, o Order) (*Result, error) {
	if o.AcceptOlder {
		f.log.Info("operator action", "action", "accept-older", "by", o.By)
		if err := f.queue.AcceptOlder(ctx); err != nil {
			return nil, err
		}
	}
	return f.act(ctx, "resync", o, nil, func(picked selection, _ *Result) error {
		if len(picked) != 1 && o.wantsDriftCheck() {
			targets := slices.Collect(maps.Keys(picked))
			_, err := f.queue.PublishAll(ctx, messages.ResyncItems(targets), false)
			return err
		}
		item := messages.Item{Lane: messages.Low, Force: true, Integration: o.Integration, Rewrite: o.Rewrite}
		if len(picked) == 1 {
			item.Lane = messages.High // Someone is waiting for this one.
		}
		return f.publish(ctx, picked, item)
	})
}

func (o Order) wantsDriftCheck() bool {
	wholeClusters := o.Selector == spec.Selector{Cluster: o.Cluster}
	return wholeClusters && !o.Full && !o.Rewrite
}

// publish queues a copy of the item for each target.
func (f *Fleet) publish(ctx context.Context, targets selection, item messages.Item) error {
	var items []messages.Item
	for target := range targets {
		item.Target = target
		items = append(items, item)
	}
	_, err := f.queue.PublishAll(ctx, items, false)
	return err
}
