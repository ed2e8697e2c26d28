package apply

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"qfleet/internal/core/budget"
	"qfleet/internal/core/finding"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// removal prunes one object.
type removal struct {
	*planner
	ref  kube.Ref
	live manifest.Live
	// heirs are the Services that want its node ports.
	heirs []*writer
	done  bool
}

func (r *removal) action() plan.Action {
	var charge *budget.Charge
	if !slices.Contains(r.set.Expired, r.ref.Name) {
		charge = &budget.Charge{ID: r.live.UID(), Critical: r.ref.Resource == kube.Namespaces || r.ref.Group == kube.Project.Group}
	}
	return plan.Action{
		Summary: plan.Summary{Verb: plan.Delete, Kind: r.ref.Kind, Name: r.ref.Name},
		Charge:  charge,
		Removes: true,
		Halts:   len(r.heirs) > 0,
		Do:      r.do,
		Preview: r.preview,
	}
}

func (r *removal) do(ctx context.Context) error {
	if err := r.checkHeirs(ctx); err != nil {
		return err
	}
	if err := r.remove(ctx, kube.Real, false); err != nil {
		return err
	}
	r.done = true
	if len(finalizers(r.live)) > 0 {
		r.findings.Put(findingID(r.ref), finding.Record{Faults: []string{lingering(r.ref, r.live)}})
	}
	return nil
}

func (r *removal) preview(ctx context.Context, outlook plan.Outlook) (plan.Preview, error) {
	if r.ref.Group == kube.Project.Group {
		return plan.Preview{Before: r.live, Unchecked: plan.OnProject}, nil
	}
	err := r.remove(ctx, kube.DryRun, outlook.Discreet)
	if noDryRun(err) {
		return plan.Preview{Before: r.live, Unchecked: webhookWithoutDryRun}, nil
	}
	return plan.Preview{Before: r.live}, err
}

func (r *removal) remove(ctx context.Context, mode kube.Mode, sensitive bool) error {
	err := r.view.Change(ctx, r.ref, func(now manifest.Live) error {
		if now == nil || now.UID() != r.live.UID() || !r.prunable(now) {
			return nil
		}
		return r.view.Delete(ctx, r.ref, now, metav1.DeletePropagationBackground, mode)
	})
	// An admission policy may quote what it protects.
	if status := apierrors.APIStatus(nil); (sensitive || r.live.HasSecretFields()) && errors.As(err, &status) && !noDryRun(err) {
		return redacted(status.Status())
	}
	return err
}
