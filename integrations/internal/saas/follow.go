package saas

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"qfleet/integrations"
	"qfleet/internal/base/words"
	"qfleet/internal/core/fault"
	"qfleet/internal/plan"
)

type outcome string

const (
	success outcome = "success"
	failure outcome = "failure"
)

func outcomeOf(succeeded bool) outcome {
	if succeeded {
		return success
	}
	return failure
}

// standing is how a release stands in its namespaces.
type standing struct {
	// Those that are neither behind nor ready have finished.
	behind, ready []string
	// moving says that some will get on by themselves.
	moving bool
	// problem is that of the first namespace that has failed.
	problem    string
	events     []string
	unrendered []string
}

func (d *deployer) standing(ctx context.Context) (s standing, _ error) {
	r := d.Release
	for _, namespace := range slices.Sorted(maps.Keys(d.Namespaces)) {
		wake := d.stepOn(namespace)
		p, fate, err := integrations.CheckpointOf[progress](ctx, d.step, wake.Target, wake.Step)
		if err != nil {
			return s, err
		}
		if p.Release != r.ID || p.Replays != r.Replays {
			s.behind, s.moving = append(s.behind, namespace), s.moving || !fate.Stopped
			if !fate.Stopped { // One that is runs as soon as it can.
				d.plan.Wakes = append(d.plan.Wakes, wake)
			}
			continue
		}
		s.events, s.unrendered = append(s.events, p.Events...), append(s.unrendered, p.Unrendered...)
		switch {
		case p.Finished:
		case fate.Failure != "":
			s.problem = cmp.Or(s.problem, namespace+": "+fate.Failure)
		case p.Ready:
			s.ready, s.moving = append(s.ready, namespace), s.moving || r.Prune && !fate.Stopped && (!fate.Held || !p.Pruning)
		default:
			s.behind, s.moving = append(s.behind, namespace), s.moving || !fate.Stopped
		}
	}
	return s, nil
}

// follow sees a release through: all become ready, then all prune, and then it is a success.
func (d *deployer) follow(ctx context.Context) error {
	r := d.Release
	if r.Outcome == success {
		return nil
	}
	if d.step.Replayed() {
		r.Replays, r.Started, r.Outcome, d.plan.Afresh = r.Replays+1, d.now, "", true
		d.wakeNamespaces()
		d.plan.Ends = fault.Progressingf("it is being replayed")
		return nil
	}
	s, err := d.standing(ctx)
	if err != nil {
		return err
	}
	wait := fault.Blockedf
	if s.moving {
		wait = fault.Progressingf
	}
	if s.problem == "" && len(s.behind) > 0 && d.now.Sub(r.Started) > d.Timeout {
		s.problem = fmt.Sprintf("not ready after %s: %s", d.Timeout, words.Some(s.behind))
	}
	switch {
	case s.problem != "":
		// It goes on looking: its namespaces may recover, and its branches move.
		d.plan.Ends = fault.Conflictf("the deploy has failed: %s", s.problem)
		return d.conclude(ctx, failure, &s)
	case len(s.behind) > 0:
		d.plan.Ends = wait("%d of %d namespaces are not ready: %s", len(s.behind), len(d.Namespaces), words.Some(s.behind))
	case len(s.ready) > 0:
		if !r.Prune {
			r.Prune, wait = true, fault.Progressingf
			for _, namespace := range s.ready {
				d.plan.Followers = append(d.plan.Followers, d.stepOn(namespace))
			}
		}
		d.plan.Ends = wait("all are ready, and what is no longer wanted is yet to be deleted in %s", words.Some(s.ready))
	default:
		return d.conclude(ctx, success, &s)
	}
	return nil
}

// conclude publishes an outcome, unless it has been. Each write can be repeated to no effect.
func (d *deployer) conclude(ctx context.Context, o outcome, s *standing) error {
	r := d.Release
	if r.Outcome == o {
		return nil
	}
	var results, records []plan.Action
	// Upstream lets two targets of a template have one uid. Where their records have one key, the last wins.
	for _, m := range slices.Backward(d.Members) {
		if slices.Contains(s.unrendered, m.UID) {
			continue
		}
		actions, err := d.out.planResult(ctx, m, r.Pins.commit(m.source), o == success)
		if results = append(results, actions...); err == nil && o == success && d.out.hasState() {
			actions, err = d.out.planRecords(ctx, m.member, r.Pins)
			records = append(records, actions...)
		}
		if err != nil {
			return err
		}
	}
	// The records come last: with them, a fleet that has lost its store takes all to be done.
	d.plan.Actions = slices.Concat(d.plan.Actions, results, records)
	d.announce(o, s)
	if o == success {
		for _, subscriber := range d.Subscribers {
			d.plan.Wakes = append(d.plan.Wakes, plan.Wake{Target: subscriber, Integration: name})
		}
	}
	ends := d.plan.Ends
	d.plan.Then = func(context.Context) error {
		r.Outcome = o
		d.remember()
		return ends
	}
	return nil
}
