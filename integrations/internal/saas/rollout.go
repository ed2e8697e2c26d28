package saas

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"qfleet/integrations"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube"
	"qfleet/internal/plan"
)

// progress is the memo of a saas file's step on a namespace: how far one release has come.
type progress struct {
	Release string    `json:"release"`
	Replays int       `json:"replays,omitempty"`
	Since   time.Time `json:"since"`

	Digests map[string]string `json:"digests,omitempty"`
	// Checked has the targets whose images have been found.
	Checked []int `json:"checked,omitempty"`
	// Drawn has, for a target, the ids of its random objects once they are applied.
	Drawn map[int][]string `json:"drawn,omitempty"`
	// Cleared says that the Jobs which are to run again have been deleted.
	Cleared bool `json:"cleared,omitempty"`
	// Jobs has, by id, those that have been started.
	Jobs map[string]jobRun `json:"jobs,omitempty"`

	// Applied has the ids of the release's objects, once all are applied. From then on it only
	// waits for them. It is empty for a release that was adopted.
	Applied []string `json:"applied,omitempty"`
	// Updated is when an object was last changed.
	Updated time.Time `json:"updated,omitzero"`

	Ready   bool `json:"ready,omitempty"`
	Pruning bool `json:"pruning,omitempty"`
	// Finished leaves only drift to repair.
	Finished bool `json:"finished,omitempty"`

	// Events and Unrendered are for the deploy to tell of.
	Events     []string `json:"events,omitempty"`
	Unrendered []string `json:"unrendered,omitempty"`
}

const mostEvents = 200

// rollout is one look at one saas file in one namespace.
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
	afresh, finished := n.resume(), n.Finished
	p, err := n.plan(ctx)
	n.remember()
	if p.Afresh = afresh; !finished {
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
		changed := len(p.Actions) > 0 || n.renderedAnew && r.step.Compared()
		if !imagined.Adopted || !changed {
			p.Ends = nil
			return p, err
		}
		imagined.Adopted = false
	}
}

func (n *rollout) remember() { n.step.Remember(n.progress) }

// resume brings the progress in line with the release, and reports whether that is new work.
func (n *rollout) resume() (afresh bool) {
	switch afresh = true; {
	case n.Release != n.release.ID:
		n.progress = progress{Release: n.release.ID, Since: n.step.Now(), Finished: n.release.Adopted || n.release.Outcome == success}
	case !n.Finished && (n.step.Replayed() || n.Replays != n.release.Replays):
		n.Applied = nil
		before := len(n.Jobs)
		maps.DeleteFunc(n.Jobs, func(_ string, run jobRun) bool { return run.Failure != "" })
		if n.Since = n.step.Now(); len(n.Jobs) < before {
			n.Cleared, n.Drawn = false, nil
		}
	default:
		afresh = false
	}
	maps.Copy(n.digests, n.Digests)
	n.Replays, n.Digests = n.release.Replays, n.digests
	if n.Jobs == nil {
		n.Jobs = map[string]jobRun{}
	}
	if n.Drawn == nil {
		n.Drawn = map[int][]string{}
	}
	return afresh
}

func (n *rollout) plan(ctx context.Context) (p plan.Plan, err error) {
	var renderErr error
	n.objects, n.Unrendered, renderErr = n.render(ctx, n.release.Pins, func(target int, objects []wanted) error {
		if n.Finished && !n.repairing || slices.Contains(n.Checked, target) {
			return nil
		}
		err := n.checkImages(ctx, objects)
		if err == nil {
			n.Checked = append(n.Checked, target)
		}
		return err
	})
	n.recogniseDrawn()
	if n.view, err = n.step.Kube(ctx, n.set.Admin); err != nil {
		return p, errors.Join(renderErr, err)
	}
	n.set.Guard, n.set.Spare = n.guard, n.spare
	p, err = n.step.ApplySet(ctx, n.set)
	// The records also have deploys that upstream began, and then refused for an image.
	if n.Finished && !n.repairing && len(p.Actions) > 0 {
		n.repairing, n.notes = true, nil
		return n.plan(ctx)
	}
	p.Notes = append(append(p.Notes, n.notes...), n.logNotes()...)
	if err = errors.Join(renderErr, err); n.Finished {
		return p, err
	}
	if n.Validate && err == nil && !n.Ready {
		err = n.checkReferences(ctx)
	}
	if n.Disabled {
		p.Notef("nothing is deleted, as one of the saas file's targets here is disabled")
	}
	if err == nil && !n.Cleared {
		if ends, err := n.clearJobs(ctx, &p); ends || err != nil {
			return p, err
		}
	}
	// Until every namespace is ready, the old objects may be all that works.
	unwanted := slices.ContainsFunc(p.Actions, func(a plan.Action) bool { return a.Removes })
	// A Service that takes over a node port is written with the removals.
	writesLater := slices.ContainsFunc(p.Actions, func(a plan.Action) bool { return a.Removes && a.Verb != plan.Delete })
	if n.Pruning = n.release.Prune && (n.Ready || n.step.Previewing()); !n.Pruning {
		p.Actions = slices.DeleteFunc(p.Actions, func(a plan.Action) bool { return a.Removes })
	}
	n.track(p.Actions)
	if err == nil {
		p.Then = func(ctx context.Context) error {
			defer n.remember()
			if !writesLater || n.Pruning {
				n.noteAllApplied()
			}
			return n.finish(ctx, unwanted && (!n.Pruning || n.step.InDoubt()))
		}
	}
	return p, err
}

// finish is called once all is applied.
func (n *rollout) finish(ctx context.Context, stillUnwanted bool) error {
	if !n.Ready {
		if err := n.checkReadiness(ctx); err != nil {
			return err
		}
	}
	if n.Ready, n.Finished = true, !stillUnwanted; n.Finished {
		return nil
	}
	deploy, status, err := integrations.CheckpointOf[memo](ctx, n.step, n.Deploy, name)
	if err != nil {
		return fault.Mark(fault.Waiting, err)
	}
	wait := fault.Progressingf
	if deploy.Held || status != (integrations.Fate{}) || n.Pruning {
		wait = fault.Blockedf
	}
	return wait("it is ready, and deletes what is no longer wanted once all of %s is", n.Deploy)
}

// recogniseDrawn gives the random objects that have been applied the ids that they had then.
func (n *rollout) recogniseDrawn() {
	next := map[int]int{}
	for i, o := range n.objects {
		if ids := n.Drawn[o.target]; o.random && next[o.target] < len(ids) {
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
			verb := "applied"
			switch action.Verb {
			case plan.Delete:
				verb = "deleted"
			case plan.Update:
				n.Updated = n.step.Now()
			}
			if len(n.Events) < mostEvents {
				n.Events = appendNew(n.Events, fmt.Sprintf("[%s] %s %s %s", n.step.Target.Cluster, action.Kind, action.Name, verb))
			}
			done[idOf(action.Kind, action.Name)] = action.Verb != plan.Delete
			n.noteApplied(done)
			n.remember()
			return nil
		}
	}
}

// noteApplied counts a target's random objects as drawn only when all are applied, as they must agree.
func (n *rollout) noteApplied(done map[string]bool) {
	drawn, partial := map[int][]string{}, map[int]bool{}
	for _, o := range n.objects {
		if !o.random && !isJob(o.Object) {
			continue
		}
		applied := done[idOf(o.Kind(), n.step.Hide(o.Name()))] || done[idOf(o.Kind(), o.Name())]
		if _, started := n.Jobs[o.id]; started {
			applied = true
		} else if applied && isJob(o.Object) {
			n.Jobs[o.id] = jobRun{}
		}
		if o.random && n.Drawn[o.target] == nil {
			drawn[o.target], partial[o.target] = append(drawn[o.target], o.id), partial[o.target] || !applied
		}
	}
	for target, ids := range drawn {
		if !partial[target] {
			n.Drawn[target] = ids
		}
	}
}
