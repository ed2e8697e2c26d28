package apply

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"qfleet/internal/budget"
	"qfleet/internal/kube"
	"qfleet/internal/manifest"
	"qfleet/internal/plan"
)

func (p *planner) planPruning(ctx context.Context, t *Type) error {
	known := p.read[t]
	if known == nil {
		return nil
	}
	for _, live := range known.objects {
		ref := p.ref(known.resource, live.Name())
		if p.pruning[ref] || !p.prunable(live) || p.wanted(t, ref) {
			continue
		}
		if other := p.claimant(ref); other != "" {
			p.plan.Notef("%s/%s is not pruned, as the namespace %s lists it too", ref.Kind, ref.Name, other)
			continue
		}
		if inherited, err := p.inherited(ctx, live); err != nil {
			return err
		} else if inherited {
			continue
		}
		// A rival takes the object over in its own step, and its uid stays.
		if rival, err := p.rivals(ctx, "", ref.Group, ref.Kind, ref.Name); err != nil {
			return err
		} else if rival != "" {
			continue
		}
		p.pruning[ref] = true
		p.plan.Tally(ref.Kind, plan.Count{Present: 1})
		p.plan.Actions = append(p.plan.Actions, p.removal(ref, live))
	}
	return nil
}

func (p *planner) removal(ref kube.Ref, live manifest.Live) plan.Action {
	remove := func(ctx context.Context, mode kube.Mode, sensitive bool) error {
		err := p.view.Change(ctx, ref, func(now manifest.Live) error {
			if now == nil || now.UID() != live.UID() || !p.prunable(now) {
				return nil
			}
			return p.view.Delete(ctx, ref, now, metav1.DeletePropagationBackground, mode)
		})
		// An admission policy may quote what it protects.
		if status := apierrors.APIStatus(nil); (sensitive || live.HasSecretFields()) && errors.As(err, &status) && !noDryRun(err) {
			return discreet(status.Status())
		}
		return err
	}
	var charge *budget.Charge
	if !slices.Contains(p.set.Expired, ref.Name) {
		charge = &budget.Charge{ID: live.UID(), Critical: ref.Resource == kube.Namespaces || ref.Group == kube.Project.Group}
	}
	return plan.Action{
		Summary: plan.Summary{Verb: plan.Delete, Kind: ref.Kind, Name: ref.Name},
		Charge:  charge,
		Removes: true,
		Do:      func(ctx context.Context) error { return remove(ctx, kube.Real, false) },
		Preview: func(ctx context.Context, outlook plan.Outlook) (plan.Preview, error) {
			if ref.Group == kube.Project.Group {
				return plan.Preview{Before: live, Unchecked: plan.OnProject}, nil
			}
			err := remove(ctx, kube.DryRun, outlook.Discreet)
			if noDryRun(err) {
				return plan.Preview{Before: live, Unchecked: webhookWithoutDryRun}, nil
			}
			return plan.Preview{Before: live}, err
		},
	}
}

// claimant is another namespace that manages the same cluster-scoped object.
func (p *planner) claimant(ref kube.Ref) string {
	if ref.Namespaced {
		return ""
	}
	return p.set.Claims[ref.Kind+"/"+ref.Name]
}

// wanted also goes by type and name, as two groups can serve the same objects.
func (p *planner) wanted(t *Type, ref kube.Ref) bool {
	return p.set.Wants(ref.Group, ref.Kind, ref.Name) || slices.ContainsFunc(p.set.named(ref.Name), func(o *manifest.Object) bool {
		return o.Kind() == ref.Kind && p.set.typeOf(o) == t
	})
}

func (p *planner) prunable(live manifest.Live) bool {
	if live.Terminating() || p.set.Spare != nil && p.set.Spare(live) || p.set.Declared && live.Label("app.kubernetes.io/part-of") == "argocd" {
		return false
	}
	return p.set.Stamp.Owns(live) || p.set.TakeOver && len(live.Owners()) == 0
}

// inherited reports whether a controller made the object and copied the stamps
// from its parent, as happens to the ReplicaSets of a Deployment.
func (p *planner) inherited(ctx context.Context, live manifest.Live) (bool, error) {
	// A Deployment that is being recreated has let go of its ReplicaSets.
	if len(live.Owners()) == 0 && (live.Kind() != "ReplicaSet" || live.Label("pod-template-hash") == "") {
		return false, nil
	}
	var applied manifest.Live
	if json.Unmarshal([]byte(live.Annotation(manifest.LastAppliedKey)), &applied) == nil && applied.Kind() != "" {
		return applied.Kind() != live.Kind() || applied.Name() != live.Name(), nil
	}
	if live.Kind() == "ReplicaSet" {
		return true, nil
	}
	if !slices.ContainsFunc(live.Owners(), func(o manifest.Owner) bool { return o.Controller }) {
		return false, nil
	}
	// The children of a parent that is gone are the garbage collector's.
	_, parent, err := controllerOf(ctx, p.view, p.set.Namespace, live)
	return parent == nil || parent.Annotation(manifest.IntegrationKey) != "", err
}
