package saas

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"qfleet/integrations"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube"
	"qfleet/internal/plan"
)

const mostEvents = 200

// rollout is one run of a saas file's step on a namespace.
type rollout struct {
	*renderer
	progress
	release *release
	view    *kube.View
	objects []wanted
	notes   []string
	// repairing says that a finished release has something to write.
	repairing bool
	// renderedAnew says that a chart no longer renders what was deployed.
	renderedAnew bool
}

func planRollout(ctx context.Context, step *integrations.Step) (plan.Plan, error) {
	r, err := newRenderer(step)
	if err != nil {
		return plan.Plan{}, err
	}
	if step.Previewing() {
		return r.preview(ctx)
	}
	current, err := r.released(ctx)
	if err != nil {
		return plan.Plan{}, err
	}
	n := &rollout{renderer: r, release: current}
	n.progress, _ = integrations.Recall[progress](step)
	isNewWork := n.resume()
	wasFinished := n.Finished
	p, err := n.plan(ctx)
	n.save()
	p.Afresh = isNewWork
	if !wasFinished {
		p.Followers = append(p.Followers, plan.Wake{Target: r.Deploy, Integration: name, Step: name})
	}
	return p, err
}

// preview cannot know of a change that the records do not show, such as to an
// environment's parameters. If there is anything to write, it assumes one.
func (r *renderer) preview(ctx context.Context) (plan.Plan, error) {
	imagined, err := r.imagine(ctx)
	if err != nil {
		return plan.Plan{}, fmt.Errorf("%s: %w", r.file, err)
	}
	for {
		n := &rollout{renderer: r, release: imagined}
		n.resume()
		p, err := n.plan(ctx)
		chartChanged := n.renderedAnew && r.step.Compared()
		changed := len(p.Actions) > 0 || chartChanged
		if !imagined.Adopted || !changed {
			p.Ends = nil
			return p, err
		}
		imagined.Adopted = false
	}
}

func (n *rollout) notef(format string, args ...any) {
	n.notes = append(n.notes, fmt.Sprintf(format, args...))
}

func (n *rollout) save() { n.step.Remember(n.progress) }

// resume brings the progress in line with the release, and reports whether that is new work.
func (n *rollout) resume() (isNewWork bool) {
	replayed := n.step.Replayed() || n.Replays != n.release.Replays
	switch {
	case n.Release != n.release.ID:
		deployed := n.release.Adopted || n.release.Outcome == success
		n.progress = progress{Release: n.release.ID, Since: n.step.Now(), Finished: deployed}
		isNewWork = true
	case replayed && !n.Finished:
		n.replay()
		isNewWork = true
	}
	n.Replays = n.release.Replays
	// From here on they are one map, so the digests that rendering finds are stored.
	maps.Copy(n.digests, n.Digests)
	n.Digests = n.digests
	if n.Jobs == nil {
		n.Jobs = map[string]jobRun{}
	}
	if n.Drawn == nil {
		n.Drawn = map[int][]string{}
	}
	return isNewWork
}

// replay applies everything again, and runs again the Jobs that failed.
func (n *rollout) replay() {
	n.Applied = nil
	n.Since = n.step.Now()
	started := len(n.Jobs)
	maps.DeleteFunc(n.Jobs, func(_ string, run jobRun) bool { return run.Failure != "" })
	if len(n.Jobs) < started {
		n.Cleared = false
		n.Drawn = nil
	}
}

func (n *rollout) plan(ctx context.Context) (p plan.Plan, err error) {
	var renderErr error
	n.objects, n.Unrendered, renderErr = n.render(ctx, n.release.Pins, func(target int, objects []wanted) error {
		return n.checkImagesOnce(ctx, target, objects)
	})
	n.recogniseDrawn()
	if n.view, err = n.step.Kube(ctx, n.set.Admin); err != nil {
		return p, errors.Join(renderErr, err)
	}
	n.set.Guard, n.set.Spare = n.guard, n.spare
	p, err = n.step.ApplySet(ctx, n.set)
	// The trigger records also have deploys that upstream began, and then refused for an
	// image. So a repair is planned again, with its images checked.
	if n.skipsImageChecks() && len(p.Actions) > 0 {
		n.repairing = true
		n.notes = nil
		return n.plan(ctx)
	}
	p.Notes = slices.Concat(p.Notes, n.notes, n.logNotes())
	err = errors.Join(renderErr, err)
	if n.Finished {
		return p, err
	}

	if err == nil && n.Validate && !n.Ready {
		err = n.checkReferences(ctx)
	}
	if n.Disabled {
		p.Notef("nothing is deleted, as one of the saas file's targets here is disabled")
	}
	if err == nil && !n.Cleared {
		ends, err := n.clearJobs(ctx, &p)
		if err != nil || ends {
			return p, err
		}
	}
	then := n.deferRemovals(&p)
	n.track(p.Actions)
	if err == nil {
		p.Then = then
	}
	return p, err
}

// skipsImageChecks is true of a finished release that has nothing to write.
func (n *rollout) skipsImageChecks() bool { return n.Finished && !n.repairing }

func (n *rollout) checkImagesOnce(ctx context.Context, target int, objects []wanted) error {
	if n.skipsImageChecks() || slices.Contains(n.Checked, target) {
		return nil
	}
	if err := n.checkImages(ctx, objects); err != nil {
		return err
	}
	n.Checked = append(n.Checked, target)
	return nil
}

// deferRemovals takes the removals out of a plan until every namespace is ready, since the
// old objects may be all that works. It returns what to do once the other actions have succeeded.
func (n *rollout) deferRemovals(p *plan.Plan) (then func(context.Context) error) {
	removes := func(a plan.Action) bool { return a.Removes }
	hasRemovals := slices.ContainsFunc(p.Actions, removes)
	// A Service that takes over a node port is written with the removals.
	writesWithRemovals := slices.ContainsFunc(p.Actions, func(a plan.Action) bool { return a.Removes && a.Verb != plan.Delete })
	isReady := n.Ready || n.step.Previewing()
	n.Pruning = n.release.Prune && isReady
	if !n.Pruning {
		p.Actions = slices.DeleteFunc(p.Actions, removes)
	}
	// While a file cannot be read, the removals are dropped after planning.
	removesNow := n.Pruning && !n.step.InDoubt()
	return func(ctx context.Context) error {
		defer n.save()
		if n.Pruning || !writesWithRemovals {
			n.noteAllApplied()
		}
		return n.finish(ctx, hasRemovals && !removesNow)
	}
}

// finish is called once all is applied.
func (n *rollout) finish(ctx context.Context, removalsRemain bool) error {
	if !n.Ready {
		if err := n.checkReadiness(ctx); err != nil {
			return err
		}
	}
	n.Ready = true
	n.Finished = !removalsRemain
	if n.Finished {
		return nil
	}
	deploy, status, err := integrations.CheckpointOf[checkpoint](ctx, n.step, n.Deploy, name)
	if err != nil {
		return fault.Mark(fault.Waiting, err)
	}
	const message = "it is ready, and deletes what is no longer wanted once all of %s is"
	deployIsStuck := deploy.NextIsBlocked || status.Stopped || status.Held || status.Dead()
	// A step that may prune and still has removals is waiting for a file to be mended.
	if deployIsStuck || n.Pruning {
		return fault.Blockedf(message, n.Deploy)
	}
	return fault.Progressingf(message, n.Deploy)
}

// recogniseDrawn gives the random objects that have been applied the ids that they had then.
func (n *rollout) recogniseDrawn() {
	next := map[int]int{}
	for i, o := range n.objects {
		ids := n.Drawn[o.target]
		if o.random && next[o.target] < len(ids) {
			n.objects[i].id = ids[next[o.target]]
			next[o.target]++
		}
	}
}

// track has each action note what it has done.
func (n *rollout) track(actions []plan.Action) {
	done := map[string]bool{}
	for i, action := range actions {
		actions[i].Do = func(ctx context.Context) error {
			if err := action.Do(ctx); err != nil {
				return err
			}
			if action.Verb == plan.Update {
				n.Updated = n.step.Now()
			}
			n.noteEvent(action.Summary)
			done[idOf(action.Kind, action.Name)] = action.Verb != plan.Delete
			n.noteApplied(done)
			n.save()
			return nil
		}
	}
}

// noteEvent masks for itself: events are stored in the checkpoint and posted to Slack,
// and the worker masks neither.
func (n *rollout) noteEvent(action plan.Summary) {
	if len(n.Events) >= mostEvents {
		return
	}
	verb := "applied"
	if action.Verb == plan.Delete {
		verb = "deleted"
	}
	// Only an object that was made from a secret can be named after one. A pruned one may have been.
	public := slices.ContainsFunc(n.objects, func(o wanted) bool {
		return o.Decoy == nil && o.Kind() == action.Kind && o.Name() == action.Name
	})
	if !public {
		action.Name = n.step.Hide(action.Name)
	}
	n.Events = appendNew(n.Events, fmt.Sprintf("[%s] %s %s %s", n.step.Target.Cluster, action.Kind, action.Name, verb))
}

// noteApplied counts a target's random objects as drawn only when all are applied, as they must agree.
func (n *rollout) noteApplied(done map[string]bool) {
	drawn, partial := map[int][]string{}, map[int]bool{}
	for _, o := range n.objects {
		if !o.random && !isJob(o.Object) {
			continue
		}
		applied := done[idOf(o.Kind(), o.Name())]
		if _, started := n.Jobs[o.id]; started {
			applied = true
		} else if applied && isJob(o.Object) {
			n.Jobs[o.id] = jobRun{}
		}
		if o.random && n.Drawn[o.target] == nil {
			drawn[o.target] = append(drawn[o.target], o.id)
			partial[o.target] = partial[o.target] || !applied
		}
	}
	for target, ids := range drawn {
		if !partial[target] {
			n.Drawn[target] = ids
		}
	}
}
