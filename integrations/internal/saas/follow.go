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

// phase is how far one namespace has come with a release.
type phase int

const (
	// notStarted has stored no progress of this release, or none since its last replay.
	notStarted phase = iota
	rollingOut
	// ready has yet to delete what is no longer wanted.
	ready
	finished
	failed
)

func phaseOf(r *release, p progress, status integrations.Fate) phase {
	switch {
	case p.Release != r.ID || p.Replays != r.Replays:
		return notStarted
	case p.Finished:
		return finished
	case status.Dead():
		return failed
	case p.Ready:
		return ready
	}
	return rollingOut
}

// movesByItself reports whether a namespace will get further without a person's help.
func movesByItself(r *release, p progress, status integrations.Fate) bool {
	if status.Stopped {
		return false
	}
	switch phaseOf(r, p, status) {
	case notStarted, rollingOut:
		return true
	case ready:
		deletionsAreBlocked := p.Pruning && status.Held
		return r.Prune && !deletionsAreBlocked
	default:
		return false
	}
}

// standing is how a release stands in all its namespaces.
type standing struct {
	// A namespace that is in neither list has finished or failed.
	behind, ready []string
	// moving says that some namespace will get further by itself.
	moving bool
	// problem is that of the first namespace that has failed. Empty means that none has.
	problem    string
	events     []string
	unrendered []string
}

// readStanding also enqueues the namespaces that have not started, in case their first item was lost.
func (d *deployer) readStanding(ctx context.Context) (*standing, error) {
	s := &standing{}
	for _, namespace := range slices.Sorted(maps.Keys(d.Namespaces)) {
		step := d.stepOn(namespace)
		p, status, err := integrations.CheckpointOf[progress](ctx, d.step, step.Target, step.Step)
		if err != nil {
			return nil, fault.Mark(fault.Waiting, err) // It says nothing of the deploy, so it uses no attempt.
		}
		s.moving = s.moving || movesByItself(d.Release, p, status)
		switch phaseOf(d.Release, p, status) {
		case notStarted:
			s.behind = append(s.behind, namespace)
			if !status.Stopped { // A stopped step runs by itself as soon as it can.
				d.plan.Wakes = append(d.plan.Wakes, step)
			}
			continue
		case rollingOut:
			s.behind = append(s.behind, namespace)
		case ready:
			s.ready = append(s.ready, namespace)
		case failed:
			s.problem = cmp.Or(s.problem, namespace+": "+status.Failure)
		case finished:
		}
		s.events = append(s.events, p.Events...)
		s.unrendered = append(s.unrendered, p.Unrendered...)
	}
	return s, nil
}

// waitf is a wait that is progressing if any namespace moves, and blocked if none does.
func (s *standing) waitf(format string, args ...any) error {
	if s.moving {
		return fault.Progressingf(format, args...)
	}
	return fault.Blockedf(format, args...)
}

// follow sees a release through: all become ready, then all prune, and then it is a success.
func (d *deployer) follow(ctx context.Context) error {
	r := d.Release
	if r.Outcome == success {
		return nil
	}
	if d.step.Replayed() {
		d.replay()
		return nil
	}
	s, err := d.readStanding(ctx)
	if err != nil {
		return err
	}
	timedOut := len(s.behind) > 0 && d.now.Sub(r.Started) > d.Timeout
	if timedOut && s.problem == "" {
		s.problem = fmt.Sprintf("not ready after %s: %s", d.Timeout, words.Some(s.behind))
	}
	switch {
	case s.problem != "":
		// A conflict keeps being checked: the namespaces may recover, and the branches move.
		d.plan.Ends = fault.Conflictf("the deploy has failed: %s", s.problem)
		return d.publish(ctx, failure, s)
	case len(s.behind) > 0:
		d.plan.Ends = s.waitf("%d of %d namespaces are not ready: %s", len(s.behind), len(d.Namespaces), words.Some(s.behind))
	case len(s.ready) > 0:
		d.allowPruning(s)
		d.plan.Ends = s.waitf("all are ready, and what is no longer wanted is yet to be deleted in %s", words.Some(s.ready))
	default:
		return d.publish(ctx, success, s)
	}
	return nil
}

func (d *deployer) replay() {
	d.Release.Replays++
	d.Release.Started = d.now
	d.Release.Outcome = ""
	d.plan.Afresh = true
	d.enqueueNamespaces()
	d.plan.Ends = fault.Progressingf("it is being replayed")
}

// allowPruning starts the second phase, unless it has started.
func (d *deployer) allowPruning(s *standing) {
	if d.Release.Prune {
		return
	}
	d.Release.Prune = true
	s.moving = true
	for _, namespace := range s.ready {
		d.plan.Followers = append(d.plan.Followers, d.stepOn(namespace))
	}
}

// publish plans the writes that tell of an outcome, unless they have been made. Each can be repeated to no effect.
func (d *deployer) publish(ctx context.Context, o outcome, s *standing) error {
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
		actions, err := d.out.planResult(ctx, m, r.Pins.commit(m.source), o)
		if err != nil {
			return err
		}
		results = append(results, actions...)
		if o != success || !d.out.hasState() {
			continue
		}
		actions, err = d.out.planRecords(ctx, m.member, r.Pins)
		if err != nil {
			return err
		}
		records = append(records, actions...)
	}
	// The trigger records come last: with them, a fleet that has lost its store takes all to be done.
	d.plan.Actions = slices.Concat(d.plan.Actions, results, records)
	if o == success {
		d.announceSuccess(s.events)
		for _, subscriber := range d.Subscribers {
			d.plan.Wakes = append(d.plan.Wakes, plan.Wake{Target: subscriber, Integration: name})
		}
	} else {
		d.announceFailure(s.problem)
	}
	ends := d.plan.Ends
	d.plan.Then = func(context.Context) error {
		r.Outcome = o
		d.save()
		return ends
	}
	return nil
}
