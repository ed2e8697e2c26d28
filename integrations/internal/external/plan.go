package external

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"qfleet/integrations"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/inspection"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// visit is one run of a resource's step. It only reads, and item follows the planned writes.
type visit struct {
	resource
	step    *integrations.Step
	file    string
	now     time.Time
	table   *table
	workers workers

	// want is the Apply that is declared, or nil.
	want *run
	item item
	// job is the resource's Job, or nil.
	job  manifest.Live
	plan plan.Plan
	// wait is why no Job can start now, and failure how the last one went wrong.
	wait, failure error
	collected     bool
}

func onlyFragment(step *integrations.Step) (none integrations.Piece[resource], _ error) {
	fragments, err := integrations.Pieces[resource](step)
	if err != nil {
		return none, err
	}
	first := fragments[0]
	switch {
	case len(fragments) > 1:
		return none, fault.Permanentf("%s is %s, and is left alone", step.Target.Name, twice(first.File, fragments[1].File))
	case first.Data.Clash != "":
		return none, fault.Permanentf("%s: %s: %s", first.File, step.Target.Name, first.Data.Clash)
	}
	return first, nil
}

// inspectDeclaration reports what the producer has found wrong with it.
func inspectDeclaration(_ context.Context, step *integrations.Step) ([]inspection.Object, error) {
	if step.Target == inventoryTarget {
		return nil, nil
	}
	fragment, err := onlyFragment(step)
	if r := fragment.Data; err == nil && r.Invalid != "" {
		err = fault.Permanentf("%s: %s: %s", fragment.File, r.Key, r.Invalid)
	}
	return nil, err
}

// apply is the run that the declaration asks for, unless it asks for deletion.
func (r resource) apply(ctx context.Context, step *integrations.Step, file string) (want *run, err error) {
	if r.Invalid != "" {
		err = fault.Permanentf("%s", r.Invalid)
	} else if r.Recipe != nil {
		want, err = r.Recipe.run(ctx, step)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", file, r.Key, err)
	}
	return want, nil
}

func planResource(ctx context.Context, step *integrations.Step) (plan.Plan, error) {
	fragment, err := onlyFragment(step)
	if err != nil {
		return plan.Plan{}, err
	}
	v := &visit{resource: fragment.Data, step: step, file: fragment.File, now: step.Now(), plan: plan.Plan{InOrder: true}}
	// The result of a Job is kept even if the declaration has since gone bad.
	want, invalid := v.apply(ctx, step, v.file)
	v.want = want
	if err := v.catchUp(ctx); err != nil {
		return v.plan, errors.Join(invalid, err)
	}
	if v.Delete && v.item.everRan() {
		want = new(v.item.Run)
		want.Action = actionDestroy
	}
	if err := v.decide(ctx, want); err != nil {
		return v.plan, err
	}
	return v.plan, invalid
}

// catchUp plans the writes that bring the item in line with what has happened.
func (v *visit) catchUp(ctx context.Context) (err error) {
	if v.table, err = openTable(ctx, v.step, v.Site); err != nil {
		return err
	}
	if v.item, err = v.table.get(ctx, v.Key); err != nil {
		return err
	}
	concealUsers(v.step, v.item.Run.Input)
	view, err := v.step.Kube(ctx, false)
	if err != nil {
		return err
	}
	v.workers = workers{Client: view.Client, namespace: v.Site.Namespace}
	if v.job, err = v.findJob(ctx); err != nil {
		return err
	}
	if v.job != nil {
		if err := v.adopt(ctx); err != nil {
			return err
		}
	}
	if v.item.Status.inProgress() {
		v.observe(ctx)
	}
	if v.item.Status == awaitingOutputs {
		return v.collect(ctx)
	}
	return nil
}

// findJob returns nil if there is none. One that the item tells of may have its name of old.
func (v *visit) findJob(ctx context.Context) (manifest.Live, error) {
	job, err := v.workers.job(ctx, v.Key.jobName(""))
	if err != nil || job != nil {
		return job, err
	}
	if !v.item.Status.inProgress() {
		return nil, nil
	}
	return v.workers.job(ctx, v.Key.oldJobName())
}

// record plans a write of the item.
func (v *visit) record(next item, why string) {
	v.plan.Actions = append(v.plan.Actions, v.writeItem(v.item, next, why))
	v.item = next
}

func (v *visit) writeItem(old, next item, why string) plan.Action {
	return plan.Action{
		Summary: plan.Summary{Verb: plan.Update, Kind: "Item", Name: next.Key.String(), Detail: string(next.Status) + ": " + why},
		Routine: true,
		Do:      func(ctx context.Context) error { return v.table.replace(ctx, old, next) },
	}
}

// adopt records a Job that the item does not tell of: whoever started it died
// before writing, or wrote down an input that the Job never got.
func (v *visit) adopt(ctx context.Context) error {
	secret, err := v.workers.secret(ctx, v.job.Name())
	if err != nil {
		return err
	}
	ran := runOf(v.job, secret)
	ended, _ := kube.JobEnd(v.job)
	if ran == nil {
		// Without any input its pod cannot have started, so it may be replaced.
		if !ended && secret != nil && !v.item.Status.inProgress() {
			v.wait = fault.Progressingf("Job/%s is running with an input that is not its own", v.job.Name())
		}
		return nil
	}
	if v.want != nil && v.want.Input == ran.Input {
		ran.Hash = v.want.Hash // The input does not tell which keys were numbers.
	}
	same := ran.Action == v.item.Run.Action && ran.Input == v.item.Run.Input
	switch {
	case ended && ran.Action == actionDestroy && !v.item.everRan(): // Its item has been removed.
	case same && ended, same && v.item.Status.inProgress(): // The item tells of it.
	case same && v.item.Status == requested: // The request is for a run after this one.
		v.wait = v.running(ran.Action)
	default:
		next := v.item.with(ran.Action.status()).at(v.now)
		next.Run = *ran
		if v.Recipe != nil {
			next.Run.Module.DriftMinutes = v.Recipe.Module.DriftMinutes
		}
		v.record(next, "Job/"+v.job.Name()+" was started, and not recorded")
	}
	return nil
}

func (v *visit) running(a action) error {
	return fault.Progressingf("Job/%s is running its %s, in %s/%s", v.Key.jobName(""), a, v.workers.Cluster(), v.workers.namespace)
}

// observe goes by what the Job was started for, not by what is wanted now.
func (v *visit) observe(ctx context.Context) {
	ended, reason := kube.JobEnd(v.job)
	switch {
	case v.job == nil:
		v.fail(fmt.Sprintf("Job/%s is gone, and its result with it", v.Key.jobName("")))
	case !ended:
		v.wait = v.running(v.item.Run.Action)
	case reason != "":
		v.fail(v.workers.explain(ctx, v.job, reason))
	case v.item.Status == destroying:
		old := v.item
		v.item = item{Key: v.Key, Status: notExists}
		v.plan.Actions = append(v.plan.Actions, plan.Action{
			Summary: plan.Summary{Verb: plan.Delete, Kind: "Item", Name: v.Key.String(), Detail: "the resource is destroyed"},
			Routine: true,
			Do:      func(ctx context.Context) error { return v.table.remove(ctx, old) },
		})
	default:
		v.record(v.item.with(awaitingOutputs).at(v.now), "the Job succeeded")
	}
}

func (v *visit) fail(why string) {
	v.failure = fmt.Errorf("%s: %s", v.item.Run.Action, why)
	v.record(v.item.with(failed).at(v.now), "the "+string(v.item.Run.Action)+" failed")
}

// decide plans the next Job, if there is to be one now. Want may be nil.
func (v *visit) decide(ctx context.Context, want *run) error {
	if v.failure != nil {
		// The retry is left to the queue, which counts it and backs off.
		if !v.replacesLastRun(want) {
			v.plan.Ends = v.failure
			return nil
		}
		v.plan.Notef("%v", v.failure)
	}
	why := v.causeOfJob(want)
	if why == noCause {
		v.plan.Ends = v.wait
		if v.wait == nil && v.item.Status == created && want != nil {
			v.rest(ctx)
		}
		return nil
	}
	if v.wait == nil {
		if err := v.awaitSource(ctx); err != nil {
			return err
		}
	}
	v.plan.Ends = v.wait
	if v.wait == nil || v.step.Previewing() {
		v.start(want, why)
	}
	return nil
}

// replacesLastRun reports whether something else is wanted than what the last Job tried.
func (v *visit) replacesLastRun(want *run) bool {
	if want == nil {
		return v.Delete
	}
	return want.Action != v.item.Run.Action || v.differs(want)
}

// cause is why a Job is needed. Its text goes into the action's detail.
type cause string

const (
	noCause          cause = ""
	causeDeletion    cause = "it is marked for deletion"
	causeNew         cause = "it is new"
	causeInput       cause = "its input differs"
	causeImage       cause = "module_overrides has another image"
	causeFailure     cause = "the last Job failed"
	causeRequest     cause = "a run was requested"
	causeOutputMoved cause = "its outputs go to another Secret"
	causeDrift       cause = "to find drift"
)

// causeOfJob says why a Job is needed, once any that is running has ended.
func (v *visit) causeOfJob(want *run) cause {
	s := v.item.Status
	switch {
	case want == nil:
	case !slices.Contains([]status{notExists, applying, destroying, awaitingOutputs, created, failed, requested}, s):
		v.plan.Notef("the item's status is %s, so the resource is left alone", s)
	case want.Action == actionDestroy:
		if s != destroying && s != notExists {
			return causeDeletion
		}
	case s == notExists || s == destroying || !v.item.everRan():
		return causeNew
	case v.differs(want):
		return causeInput
	case v.overrideMoved(want):
		return causeImage
	case s == failed:
		return causeFailure
	case s == requested:
		return causeRequest
	case s == created && queries.Value(v.Sync) && v.outputMoved():
		return causeOutputMoved
	case s == created && v.now.After(v.driftDue()):
		return causeDrift
	}
	return noCause
}

func (v *visit) differs(want *run) bool { return want.Hash != v.item.Run.Hash }

func (v *visit) overrideMoved(want *run) bool {
	return want.Module.Overridden && want.Module.image() != v.item.Run.Module.image()
}

// outputMoved catches the moves that the hash does not show, as provision is not hashed.
func (v *visit) outputMoved() bool {
	var last struct{ Provision output }
	return json.Unmarshal([]byte(v.item.Run.Input), &last) == nil && last.Provision.Secret != "" && last.Provision != v.Output
}

func (v *visit) driftDue() time.Time {
	return v.item.time().Add(time.Duration(v.Recipe.Module.DriftMinutes) * time.Minute)
}
