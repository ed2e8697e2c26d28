package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"qfleet/internal/base/words"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
	"qfleet/internal/plan"
)

const webhookWithoutDryRun = "an admission webhook does not support dry runs"

func noDryRun(err error) bool {
	return apierrors.IsBadRequest(err) && strings.Contains(err.Error(), "does not support dry run")
}

// preview is do, as a dry run.
func (w *writer) preview(ctx context.Context, outlook plan.Outlook) (p plan.Preview, err error) {
	if w.ref.Plural == "" {
		p, err = w.previewUnserved(ctx, outlook)
	} else {
		err = w.view.Change(ctx, w.ref, func(live manifest.Live) error {
			w.redact = live != nil && (outlook.Discreet || live.HasSecretFields())
			p, err = w.try(ctx, live, outlook)
			return err
		})
	}
	p.Want = w.want
	if err == nil && (p.Unchecked != "" || p.Recreates) {
		p.Warnings, err = w.foreseeDropped(ctx)
	}
	if p.Before != nil {
		p.Effects = w.effects(p)
	}
	return p, w.explain(err)
}

// previewUnserved is for an object whose kind, or version of it, the cluster lacks.
func (w *writer) previewUnserved(ctx context.Context, outlook plan.Outlook) (plan.Preview, error) {
	var live manifest.Live
	resource, err := w.view.Resolve(ctx, kube.Kind{Name: w.want.Kind(), Group: w.want.Group(), Qualified: true})
	if err == nil {
		live, err = w.view.Get(ctx, kube.Ref{Resource: resource, Namespace: w.ref.Namespace, Name: w.ref.Name})
	} else if errors.Is(err, kube.ErrNotServed) {
		err = nil
	}
	body, bodyErr := w.body(live)
	if bodyErr != nil {
		return plan.Preview{}, bodyErr
	}
	p := estimate(live, body)
	switch {
	case err != nil:
		return p, err
	case !w.definedBy(outlook.Definition(w.want.Group(), w.want.Kind(), false)):
		return p, fmt.Errorf("cluster %s %w %s in %s, and no CRD of the bundle brings it", w.view.Cluster(), kube.ErrNotServed, w.want.Kind(), w.want.APIVersion())
	}
	p.Unchecked = "its CRD is not on the cluster yet"
	return p, nil
}

func (w *writer) definedBy(crd manifest.Live) bool {
	return slices.ContainsFunc(crd.Items("spec", "versions"), func(version manifest.Live) bool {
		return version["served"] == true && w.want.Group()+"/"+version.String("name") == w.want.APIVersion()
	})
}

// try is write, as a dry run.
func (w *writer) try(ctx context.Context, live manifest.Live, outlook plan.Outlook) (plan.Preview, error) {
	body, err := w.body(live)
	if err != nil {
		return plan.Preview{}, err
	}
	p := estimate(live, body)
	crd := outlook.Definition(w.ref.Group, w.ref.Kind, true)
	switch {
	case crd != nil && !w.definedBy(crd):
		return p, fmt.Errorf("its CRD will no longer serve %s", w.want.APIVersion())
	case w.ref.Namespaced && w.view.Assumed(w.ref.Namespace):
		p.Unchecked = plan.NewNamespace
		return p, nil
	case w.ref.Group == kube.Project.Group:
		p.Unchecked = plan.OnProject
		return p, nil
	}
	tried, err := w.send(ctx, request{live: live, body: body, reset: w.resets(live), mode: kube.DryRun})
	switch missing := awaited(body, err, outlook); {
	case crd != nil && (err == nil || apierrors.IsInvalid(err) || isStrictRefusal(err)):
		// The old schema would refuse, or silently drop, what the new one allows.
		p.Unchecked = "its CRD changes too"
	case missing != "":
		p.Unchecked = missing + " does not exist yet"
	case noDryRun(err):
		p.Unchecked = webhookWithoutDryRun
	case live != nil && w.needsRecreating(live, err):
		p.Recreates = true
		return p, w.tryRecreating(ctx, body)
	case err != nil:
		return p, err
	default:
		if live != nil { // A new object reads better without the server's defaults.
			p.Before, p.After = live, tried.object
		}
		p.Warnings, err = w.warningsIn(ctx, body, tried)
		return p, err
	}
	return p, nil
}

func (w *writer) warningsIn(ctx context.Context, body manifest.Live, tried answer) ([]string, error) {
	c, err := w.compare(ctx, tried.object, body)
	faults, others := w.describeAnswer(ctx, c.amiss, tried.warnings)
	return append(faults, others...), err
}

// foreseeDropped names the fields that client-go does not know, for when the server cannot be asked.
func (w *writer) foreseeDropped(ctx context.Context) (warnings []string, _ error) {
	body, err := w.body(nil)
	stored := throughType(merge.ForCreating(body))
	if err != nil || stored == nil {
		return nil, err
	}
	unknown := comparison{amiss: merge.Merge(stored, body, merge.Options{}).Differences.Of(merge.Drift)}.missing()
	switch {
	case len(unknown) == 0:
		return nil, nil
	case w.set.Strict:
		return nil, fmt.Errorf("--field-validation strict refuses it: Kubernetes has no field %s", w.paths(ctx, unknown))
	}
	return []string{w.sayf("the server will drop %s: %s", words.Count(len(unknown), "unknown field"), w.paths(ctx, unknown))}, nil
}

// awaited names the object whose absence caused a refusal, if the change creates it.
func awaited(body manifest.Live, refusal error, outlook plan.Outlook) string {
	kind, name := body.String("roleRef", "kind"), body.String("roleRef", "name")
	missing := apierrors.IsNotFound(refusal)
	if body.Kind() == "Pod" {
		kind, name = "ServiceAccount", body.String("spec", "serviceAccountName")
		missing = apierrors.IsForbidden(refusal) && strings.Contains(refusal.Error(), "error looking up service account")
	}
	if missing && outlook.Creates(kind, name) {
		return kind + "/" + name
	}
	return ""
}

func (w *writer) effects(p plan.Preview) (effects []string) {
	if owner := p.Before.Annotation(manifest.IntegrationKey); owner == "" {
		effects = append(effects, "adopts an unmanaged object")
	} else if owner != w.set.Stamp.Integration {
		effects = append(effects, "takes it over from "+owner)
	}
	gated := p.After.Get("spec", "paused") == true || p.After.String("spec", "updateStrategy", "type") == "OnDelete"
	if manifest.Restartable(w.ref.Kind) && !gated && !reflect.DeepEqual(p.Before.Get("spec", "template"), p.After.Get("spec", "template")) {
		effects = append(effects, "restarts its pods")
	}
	return effects
}
