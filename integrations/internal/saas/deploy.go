package saas

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"qfleet/integrations"
	"qfleet/internal/base/words"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// deployer is one run of a deploy's step.
type deployer struct {
	deploy
	checkpoint
	out  *outside
	step *integrations.Step
	now  time.Time
	plan plan.Plan
}

func planDeploy(ctx context.Context, step *integrations.Step) (plan.Plan, error) {
	fragment, err := onlyFragment[deploy](step)
	if err != nil {
		return plan.Plan{}, err
	}
	d := &deployer{
		deploy: fragment.Data,
		out:    newOutside(step, fragment.Data.policy),
		step:   step,
		now:    step.Now(),
		plan:   plan.Plan{InOrder: true, Notes: fragment.Data.Skipped},
	}
	if !step.Previewing() {
		d.checkpoint, _ = integrations.Recall[checkpoint](step)
	}
	if len(d.Members) == 0 {
		if d.Release != nil {
			d.Release.Namespaces = nil // Those that come back get a new release.
			d.save()
		}
		return d.plan, nil
	}

	previous := d.Release
	startErr := d.startIfDue(ctx)
	justStarted := d.Release != previous
	var followErr error
	if d.isReleased() && !justStarted {
		followErr = d.follow(ctx)
	}
	switch {
	case fault.Is(startErr, fault.Waiting):
		d.blockNext(startErr)
		startErr = nil
	case startErr != nil:
		startErr = fmt.Errorf("%s: %w", fragment.File, startErr)
	}
	d.scheduleNextPoll()
	d.save()
	return d.plan, errors.Join(startErr, followErr)
}

func (d *deployer) save() { d.step.Remember(d.checkpoint) }

func (d *deployer) pollInterval() time.Duration { return d.step.Duration(optionPoll, defaultPoll) }

// blockNext reports why the next release must wait. The present release comes first, if it has anything to report.
func (d *deployer) blockNext(why error) {
	d.NextIsBlocked = true
	if d.plan.Ends != nil || d.plan.Then != nil {
		d.plan.Notef("the next deploy waits: %v", why)
		return
	}
	d.plan.Ends = why
}

func (d *deployer) scheduleNextPoll() {
	mayMove := len(d.Branches) > 0 || d.NextIsBlocked
	if mayMove && d.pollInterval() > 0 {
		d.plan.Again = cmp.Or(d.Polled, d.now).Add(d.pollInterval())
	}
}

// isReleased reports whether the last release is of the deploy as it is declared now.
func (d *deployer) isReleased() bool {
	return d.Release != nil && maps.Equal(d.Release.Namespaces, d.Namespaces) && d.Release.isValidUnder(d.Terms)
}

func (d *deployer) members() (all []member) {
	for _, m := range d.Members {
		all = append(all, m.member)
	}
	return all
}

// maySkipPoll is true between the polls of a release that is under way, whose runs come too quickly to ask Git at each.
func (d *deployer) maySkipPoll() bool {
	underWay := d.isReleased() && d.Release.Outcome == ""
	polledLately := d.now.Before(d.Polled.Add(d.pollInterval()))
	return underWay && polledLately && !d.NextIsBlocked
}

// oldestUsableAnswer bounds the age of a cached answer of Jenkins. One from before the last poll could move a branch back.
func (d *deployer) oldestUsableAnswer() time.Time {
	oldest := time.Now().Add(-min(d.pollInterval()/2, 10*time.Second))
	if d.Polled.After(oldest) {
		return d.Polled
	}
	return oldest
}

// startIfDue starts a release if one is due and may start. Its error says why one cannot.
func (d *deployer) startIfDue(ctx context.Context) error {
	if d.maySkipPoll() {
		return nil
	}
	since := d.oldestUsableAnswer()
	d.Polled = d.now
	d.NextIsBlocked = false
	was, err := d.lastDeployed(ctx)
	if err != nil {
		return err
	}
	pinned, reasons, err := d.out.advance(ctx, d.Branches, was.pins, since)
	d.Polled = d.step.Now()
	if err != nil {
		return err
	}
	triggered := len(reasons) > 0
	if d.isReleased() && !triggered {
		d.Release.Pins = pinned
		return nil
	}
	adopted := !triggered && d.mayAdopt(was)
	if !adopted && d.blamesConfiguration(was, triggered) {
		reasons = slices.Insert(reasons, 0, "its configuration has changed")
	}
	if err := d.checkGates(ctx, pinned, was.changed); err != nil {
		return err
	}
	d.start(&release{Reason: strings.Join(reasons, "; "), Pins: pinned, Adopted: adopted})
	return nil
}

// mayAdopt reports whether the trigger records prove the first release to be deployed already. They
// prove nothing once a gate has been closed: upstream records a deploy even if a gate then stops it.
func (d *deployer) mayAdopt(was past) bool {
	return d.Release == nil && was.current() && !d.GateWasClosed
}

// blamesConfiguration reports whether a change of configuration is among the reasons for a new release.
func (d *deployer) blamesConfiguration(was past, triggered bool) bool {
	if d.Release != nil {
		return !d.isReleased()
	}
	return len(was.changed) > 0 || !triggered
}

// lastDeployed goes by the checkpoint if it has a release, and else by the trigger records.
func (d *deployer) lastDeployed(ctx context.Context) (past, error) {
	if d.Release == nil {
		return d.out.readPast(ctx, d.members())
	}
	was := past{pins: d.Release.Pins, changed: map[string]bool{}}
	for _, m := range d.Members {
		if len(m.SLOs) > 0 && !slices.Contains(d.Release.Inputs, m.inputs()) {
			was.changed[m.UID] = true
		}
	}
	return was, nil
}

// checkGates stops all of a deploy for the sake of any one member.
func (d *deployer) checkGates(ctx context.Context, pinned pins, changed map[string]bool) error {
	if d.UnreadableFile != "" {
		return fault.Blockedf("%s cannot be read, and may hold one of its namespaces or publishers", d.UnreadableFile)
	}
	for _, m := range d.Members {
		commit := pinned.commit(m.source)
		err := d.out.checkGate(ctx, m, d.Channels, commit)
		if fault.Is(err, fault.Waiting) {
			d.GateWasClosed = true
		}
		if err != nil {
			return err
		}
		if !changed[m.UID] {
			continue
		}
		if err := d.out.checkSLOs(ctx, m, commit); err != nil {
			return err
		}
	}
	return nil
}

// start completes a release, and makes it the deploy's.
func (d *deployer) start(r *release) {
	r.ID = rand.Text()[:12]
	r.Namespaces = d.Namespaces
	r.Terms = d.Terms
	r.Started = d.now
	commits := manifest.Live{}
	for _, m := range d.Members {
		if len(m.SLOs) > 0 {
			r.Inputs = append(r.Inputs, m.inputs())
		}
		if !m.Delete {
			commits[m.id()] = r.Pins.commit(m.source)
		}
	}
	d.Release = r
	d.plan.Afresh = true
	d.enqueueNamespaces()
	if r.Adopted {
		r.Outcome = success
		return
	}
	d.plan.Actions = append(d.plan.Actions, plan.Action{
		Summary: plan.Summary{Verb: "start", Kind: "Deploy", Name: d.step.Target.Name, Detail: r.Reason},
		// The release starts when the checkpoint is stored. This action is for the log, and for previews.
		Do:      func(context.Context) error { return nil },
		Preview: func(context.Context, plan.Outlook) (plan.Preview, error) { return plan.Preview{After: commits}, nil },
	})
	d.announceStart()
	d.plan.Ends = fault.Progressingf("it is starting in %s", words.Count(len(d.Namespaces), "namespace"))
}

// stepOn names the saas file's step on one of the deploy's namespaces.
func (d *deployer) stepOn(namespace string) plan.Wake {
	target, _ := spec.ParseTarget(namespace) // String has made it.
	return plan.Wake{Target: target, Integration: name, Step: name + "/" + d.Name}
}

// enqueueNamespaces has all namespaces run once they can read the new checkpoint.
func (d *deployer) enqueueNamespaces() {
	for namespace := range d.Namespaces {
		d.plan.Followers = append(d.plan.Followers, d.stepOn(namespace))
	}
}
