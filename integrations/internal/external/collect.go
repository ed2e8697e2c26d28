package external

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"qfleet/integrations"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// collect plans what follows a successful Apply. The item says CREATED last, so
// whoever finds it otherwise does all this again.
func (v *visit) collect(ctx context.Context) (err error) {
	if v.Sync == nil && !v.Delete {
		return nil // Without the module, it is not known whether there are outputs.
	}
	var left manifest.Live
	if queries.Value(v.Sync) {
		if left, err = v.workers.secret(ctx, v.Key.outputsName()); err != nil {
			return err
		}
		err := v.keepOutputs(ctx, left)
		if errors.Is(err, errUnusable) && v.superseded() {
			v.plan.Notef("%v", err)
			return nil
		}
		if err != nil || v.failure != nil {
			return err
		}
	}
	if err := v.requestLinks(ctx); err != nil || v.wait != nil {
		return err
	}
	if left != nil {
		v.plan.Actions = append(v.plan.Actions, plan.Action{
			Summary: plan.Summary{Verb: plan.Delete, Kind: "Secret", Name: left.Name(), Detail: "its outputs are in Vault"},
			Routine: true,
			Do:      func(ctx context.Context) error { return v.workers.remove(ctx, kube.Secrets, left) },
		})
	}
	v.record(v.item.with(created), "the Apply is complete")
	v.collected = true
	return nil
}

// Its class leaves the choice of retrying to the error that it comes with.
var errUnusable = fault.Permanentf("the last Job's outputs cannot be used")

// superseded reports whether another Job is to follow. Unusable outputs must not
// stop that one, as it may be what mends them.
func (v *visit) superseded() bool {
	if v.Delete {
		return true
	}
	if v.want == nil {
		return false
	}
	return v.differs(v.want) || v.overrideMoved(v.want)
}

// keepOutputs plans the copy to Vault of the Secret that the Job left, which may be nil.
func (v *visit) keepOutputs(ctx context.Context, left manifest.Live) error {
	stored, updated, err := readOutputs(ctx, v.step, v.VaultPath)
	if err != nil {
		return err
	}
	current := updated >= inSeconds(v.item.time())
	if left == nil {
		if !current {
			v.fail(fmt.Sprintf("the Job succeeded, but left no Secret %s with its outputs", v.Key.outputsName()))
		}
		return nil
	}
	outputs, err := outputsOf(ctx, v.step, left)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnusable, err)
	}
	v.enqueueSecret()
	alreadyStored := current && maps.Equal(stored, outputs)
	if len(outputs) == 0 || alreadyStored {
		return nil
	}
	// A Secret never goes back to an earlier time, whatever our clock says.
	outputs[manifest.OutputsUpdatedKey] = max(inSeconds(v.now), inSeconds(v.item.time()), updated)
	v.plan.Actions = append(v.plan.Actions, plan.Action{
		Summary: plan.Summary{Verb: plan.Update, Kind: "VaultSecret", Name: v.VaultPath},
		Routine: true,
		Do:      func(ctx context.Context) error { return v.step.Stores().Write(ctx, v.VaultPath, outputs) },
	})
	return nil
}

func (v *visit) enqueueSecret() { v.enqueue(v.Output.target(), syncName) }

func (v *visit) enqueue(target spec.Target, integration string) {
	step := plan.Wake{Target: target, Integration: integration}
	if !slices.Contains(v.plan.Wakes, step) {
		v.plan.Wakes = append(v.plan.Wakes, step)
	}
}

// requestLinks has the linked resources applied again. An item cannot store a
// request while its Job runs, so this one waits, and keeps it.
func (v *visit) requestLinks(ctx context.Context) error {
	var requests []plan.Action
	for _, link := range v.Links {
		linked, err := v.table.get(ctx, link)
		switch {
		case err != nil:
			return err
		case linked.Status.inProgress() && linked.time().After(v.item.time()): // It started after this one had ended.
		case linked.Status.inProgress():
			v.wait = fault.Progressingf("%s is to be applied again, once its running Job has ended", link)
			return nil
		case linked.everRan() && slices.Contains([]status{created, awaitingOutputs, failed}, linked.Status):
			requests = append(requests, v.writeItem(linked, linked.with(requested), v.Key.String()+" was applied"))
		}
	}
	v.plan.Actions = append(v.plan.Actions, requests...)
	for _, link := range v.Links {
		v.enqueue(link.target(), name)
	}
	return nil
}

// A commit's verdict waits this long for the namespace to get its Secret.
const secretPatience = 30 * time.Second

// checkpoint is stored after the dependent steps have been enqueued, so if a worker
// dies in between, they are enqueued again.
type checkpoint struct {
	// For is the item's time when they were enqueued. Any other time enqueues them again.
	For string `json:"for"`
	// Until is when the step stops waiting for the namespace to get its Secret. Zero is no wait.
	Until time.Time `json:"until,omitzero"`
}

// rest is for a resource that is as declared.
func (v *visit) rest(ctx context.Context) {
	v.plan.Again = v.driftDue().Add(time.Second)
	lastBucket := inputPart(v.item.Run.Input, "provision", "module_provision_data", "tf_state_bucket")
	nextBucket := inputPart(v.Recipe.Provision, "module_provision_data", "tf_state_bucket")
	if lastBucket != nil && lastBucket != nextBucket {
		v.plan.Notef("its Terraform state was last kept in the bucket %s; the next Job will look in tf_state_bucket", py.Str(lastBucket))
	}
	last, _ := integrations.Recall[checkpoint](v.step)
	if last.For != v.item.Time || v.collected {
		last = v.enqueueDependents()
		v.step.Remember(last)
	}
	if v.now.Before(last.Until) && !v.secretIsCurrent(ctx) {
		v.plan.Ends = fault.Progressingf("its outputs are on their way to %s", v.Output.target())
	}
}

func (v *visit) enqueueDependents() checkpoint {
	for _, link := range v.Links {
		v.enqueue(link.target(), name)
	}
	next := checkpoint{For: v.item.Time}
	if !queries.Value(v.Sync) {
		return next
	}
	v.enqueueSecret()
	if v.collected {
		next.Until = v.now.Add(secretPatience)
	}
	return next
}

// secretIsCurrent is false if that cannot be told. The wait for it ends by itself.
func (v *visit) secretIsCurrent(ctx context.Context) bool {
	seen, _, err := integrations.CheckpointOf[seenOutputs](ctx, v.step, v.Output.target(), syncName)
	return err == nil && seen[v.Output.Secret] >= inSeconds(v.item.time())
}
