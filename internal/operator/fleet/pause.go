package fleet

import (
	"context"
	"maps"
	"slices"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Pause keeps steps from starting. Those that are running finish.
func (f *Fleet) Pause(ctx context.Context, o Order) (*Result, error) {
	return f.act(ctx, "pause", o, nil, func(_ selection, result *Result) error {
		return f.queue.ChangePauses(ctx, func(pauses messages.Pauses) messages.Pauses {
			pauses = slices.DeleteFunc(pauses, func(p messages.Pause) bool { return p.Selector == o.Selector })
			pauses = append(pauses, messages.Pause{Selector: o.Selector, Reason: o.Reason, By: o.By, Since: time.Now().UTC()})
			result.Pauses = pauses
			return result.Pauses
		})
	})
}

// Resume ends the pauses that lie within the order, and runs what they kept back.
func (f *Fleet) Resume(ctx context.Context, o Order) (*Result, error) {
	return f.act(ctx, "resume", o, nil, func(picked selection, result *Result) error {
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
		wider := slices.IndexFunc(result.Pauses, func(p messages.Pause) bool { return p.Covers(o.Selector) })
		if wider >= 0 && len(ended) == 0 {
			return notFound("%s has no pause of its own; resume %s", o.Selector, result.Pauses[wider].Selector)
		}
		maps.DeleteFunc(picked, func(target spec.Target, _ []Step) bool {
			return !slices.ContainsFunc(ended, func(p messages.Pause) bool { return p.Match(target, p.Integration) })
		})
		result.Targets = len(picked)
		return f.publish(ctx, picked, messages.Item{Lane: messages.High})
	})
}
