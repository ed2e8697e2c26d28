package plan

import (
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

// Perform does the actions, and calls done after each that wrote. Unless they are
// InOrder, one failure does not stop the others, but it does stop every removal.
func (p *Plan) Perform(ctx context.Context, done func(Summary)) error {
	var writes, removals []Action
	for _, action := range p.Actions {
		if action.Removes {
			removals = append(removals, action)
		} else {
			writes = append(writes, action)
		}
	}
	errs, halted := p.performEach(ctx, writes, done)
	if len(errs) > 0 {
		if !halted {
			p.DropRemovals("the step has an error")
		}
		return errors.Join(errs...)
	}
	admitted, held := p.admit(ctx, removals)
	errs, _ = p.performEach(ctx, admitted, done)
	if err := errors.Join(slices.Insert(errs, 0, held)...); err != nil {
		return err
	}
	if p.Then != nil {
		return p.Then(ctx)
	}
	return p.Ends
}

// performEach goes on after a failure, unless that makes the rest pointless or unsafe.
func (p *Plan) performEach(ctx context.Context, actions []Action, done func(Summary)) (errs []error, halted bool) {
	for _, action := range actions {
		err := p.perform(ctx, action, done)
		if err == nil {
			continue
		}
		errs = append(errs, err)
		halts := action.Halts && !fault.Is(err, fault.Waiting)
		if p.InOrder || halts || ctx.Err() != nil || fault.Is(err, fault.Unreachable) {
			return errs, true
		}
	}
	return errs, false
}

func (p *Plan) perform(ctx context.Context, action Action, done func(Summary)) error {
	doing, progress := permit.Track(ctx)
	err := permit.MayWrite(ctx)
	if err == nil {
		err = action.Do(doing)
	}
	action.Summary = action.With(progress.Remarks...)
	if err == nil {
		p.recount(action)
		done(action.Summary)
		return nil
	}
	if progress.Wrote {
		done(action.With("unfinished"))
	}
	return fmt.Errorf("%s: %w", action.Summary, err)
}

// admit returns the removals that may go ahead, and why the others are held.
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
			waits = held == nil || held[next]
			next++
		}
		if !waits {
			admitted = append(admitted, action)
		} else if p.InOrder {
			break
		}
	}
	return admitted, err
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
