package clusterbots

import (
	"context"
	"maps"
	"slices"

	"qfleet/internal/core/fault"
	"qfleet/internal/kube"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

const (
	accountKey   = "kubernetes.io/service-account.name"
	accountLabel = "qontract.integration/serviceaccount"
	vaultPathKey = "qontract.integration/vault-path"
	// replacesKey has the reference that the file had when we gave the token its path.
	replacesKey = "qontract.integration/replaces-reference"
	rbac        = "rbac.authorization.k8s.io"
)

var (
	accounts = kube.Resource{Version: "v1", Kind: "ServiceAccount", Plural: "serviceaccounts", Namespaced: true}
	bindings = kube.Resource{Group: rbac, Version: "v1", Kind: "ClusterRoleBinding", Plural: "clusterrolebindings"}
)

func (t token) ref() kube.Ref {
	return kube.Ref{Resource: kube.Secrets, Namespace: t.namespace, Name: t.secret}
}

func (t token) owns(secret manifest.Live) bool {
	return secret.Label(accountLabel) == t.account || secret.Annotation(accountKey) == t.account
}

// planObjects creates those of a token's objects that are missing.
func (p *planner) planObjects(ctx context.Context, t token) error {
	namespace := kube.Ref{Resource: kube.Namespaces, Name: t.namespace}
	switch live, err := p.view.Get(ctx, namespace); {
	case err != nil:
		return err
	case live == nil && t.Admin:
		p.create(namespace, nil, nil)
	case live == nil && !p.planned[namespace]:
		return kube.AwaitNamespace(t.namespace)
	}

	stamps := map[string]any{manifest.IntegrationKey: name, manifest.VersionKey: version}
	account := kube.Ref{Resource: accounts, Namespace: t.namespace, Name: t.account}
	if live, err := p.view.Get(ctx, account); err != nil {
		return err
	} else if live == nil {
		p.create(account, map[string]any{"annotations": stamps}, nil)
	}

	if live, err := p.view.Get(ctx, t.ref()); err != nil {
		return err
	} else if live == nil {
		annotations := map[string]any{accountKey: t.account}
		maps.Copy(annotations, stamps)
		p.create(t.ref(), map[string]any{"annotations": annotations, "labels": map[string]any{accountLabel: t.account}},
			map[string]any{"type": "kubernetes.io/service-account-token"})
	}
	if t.Admin {
		return p.planBinding(ctx, t)
	}
	return nil
}

func (p *planner) planBinding(ctx context.Context, t token) error {
	ref := kube.Ref{Resource: bindings, Name: t.namespace + "-" + t.account}
	subject := map[string]any{"kind": accounts.Kind, "name": t.account, "namespace": t.namespace}
	live, err := p.view.Get(ctx, ref)
	subjects, _ := live["subjects"].([]any)
	switch {
	case err != nil || p.planned[ref]:
		return err
	case live == nil:
		p.create(ref, nil, map[string]any{
			"roleRef": map[string]any{"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"}, "subjects": []any{subject},
		})
	case live.String("roleRef", "name") != "cluster-admin":
		return fault.Permanentf("ClusterRoleBinding/%s exists, and is for another role than cluster-admin", ref.Name)
	case !slices.ContainsFunc(subjects, func(s any) bool { fields, _ := s.(map[string]any); return maps.Equal(fields, subject) }):
		p.planned[ref] = true
		p.Actions = append(p.Actions, plan.Action{
			Summary: plan.Summary{Verb: plan.Update, Kind: ref.Kind, Name: ref.Name, Detail: "adds " + t.account},
			Do: func(ctx context.Context) error {
				_, err := p.view.Patch(ctx, ref, live, kube.Patch{Body: map[string]any{"subjects": append(subjects, subject)}}, kube.Real)
				return err
			},
		})
	}
	return nil
}

// create plans an object once, though entries share their account and namespace.
func (p *planner) create(ref kube.Ref, metadata, rest map[string]any) {
	if p.planned[ref] {
		return
	}
	p.planned[ref] = true
	identity := map[string]any{"name": ref.Name}
	maps.Copy(identity, metadata)
	body := manifest.Live{"apiVersion": ref.APIVersion(), "kind": ref.Kind, "metadata": identity}
	maps.Copy(body, rest)
	action := apply.Create(p.view, ref, body)
	if ref.Namespaced {
		identity["namespace"], action.Detail = ref.Namespace, "in "+ref.Namespace
	}
	p.Actions = append(p.Actions, action)
}
