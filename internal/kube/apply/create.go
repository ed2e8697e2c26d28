package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
	"qfleet/internal/plan"
)

// Create is the action that makes an object as oc apply would, without stamps.
// If it has come to exist meanwhile, it stays as it is.
func Create(view *kube.View, ref kube.Ref, body manifest.Live) plan.Action {
	create := func(ctx context.Context, mode kube.Mode) error {
		if _, err := view.Create(ctx, ref, merge.ForCreating(withLastApplied(body)), mode); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	}
	action := plan.Action{
		Summary: plan.Summary{Verb: plan.Create, Kind: ref.Kind, Name: ref.Name},
		Do:      func(ctx context.Context) error { return create(ctx, kube.Real) },
		Preview: func(ctx context.Context, _ plan.Outlook) (plan.Preview, error) {
			if ref.Namespaced && view.Assumed(ref.Namespace) {
				return plan.Preview{After: body, Unchecked: plan.NewNamespace}, nil
			}
			return plan.Preview{After: body}, create(ctx, kube.DryRun)
		},
	}
	if ref.Resource == kube.Namespaces {
		action.Assume = func() { view.AssumeNamespace(ref.Name) }
	}
	return action
}
