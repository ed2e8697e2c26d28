package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/permit"
)

// Pretend is Perform without the writes.
func (p *Plan) Pretend(done func(Summary)) {
	for _, action := range p.Actions {
		if action.Assume != nil {
			action.Assume()
		}
		done(action.Summary)
	}
}

// admit returns the removals that may go ahead.
func (p *Plan) admit(ctx context.Context, removals []Action) (admitted []Action, _ error) {
	charged := slices.DeleteFunc(slices.Clone(removals), func(a Action) bool { return a.Charge == nil })
	if p.Reserve == nil || len(charged) == 0 {
		return removals, nil
	}
	held, err := p.Reserve(ctx, charged)
	next := 0
	for _, action := range removals {
		waits := false
		if action.Charge != nil {
			waits, next = held == nil || held[next], next+1
		}
		if !waits {
			admitted = append(admitted, action)
		} else if p.InOrder {
			break
		}
	}
	return admitted, err
}

// Perform does the actions, and calls done after each that wrote. Unless they are
// InOrder, one failure does not hold back the others, but it does hold back every removal.
func (p *Plan) Perform(ctx context.Context, done func(Summary)) error {
	var errs []error
	for _, removals := range []bool{false, true} {
		if len(errs) > 0 {
			p.DropRemovals("the step has an error")
			break
		}
		actions := slices.DeleteFunc(slices.Clone(p.Actions), func(a Action) bool { return a.Removes != removals })
		if removals {
			var held error
			if actions, held = p.admit(ctx, actions); held != nil {
				errs = append(errs, held)
			}
		}
		for _, action := range actions {
			doing, progress := permit.Track(ctx)
			err := permit.MayWrite(ctx)
			if err == nil {
				err = action.Do(doing)
			}
			action.Summary = action.With(progress.Remarks...)
			if err == nil {
				p.recount(action)
				done(action.Summary)
				continue
			}
			errs = append(errs, fmt.Errorf("%s: %w", action.Summary, err))
			if progress.Wrote {
				done(action.With("unfinished"))
			}
			halts := action.Halts && !fault.Is(err, fault.Waiting)
			if p.InOrder || halts || ctx.Err() != nil || fault.Is(err, fault.Unreachable) {
				return errors.Join(errs...)
			}
		}
	}
	if len(errs) == 0 && p.Then != nil {
		return p.Then(ctx)
	}
	return cmp.Or(errors.Join(errs...), p.Ends)
}

// recount keeps Present true after an action has succeeded.
func (p *Plan) recount(action Action) {
	switch _, counted := p.Counts[action.Kind]; {
	case !counted || action.Uncounted:
	case action.Verb == Create:
		p.Tally(action.Kind, Count{Present: 1})
	case action.Verb == Delete:
		p.Tally(action.Kind, Count{Present: -1})
	}
}
