package saas

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
)

// reference is a Secret or ConfigMap that a pod cannot start without, and perhaps a key of it.
type reference struct{ kind, name, key string }

func referencesOf(pod corev1.PodSpec) (all []reference) {
	need := func(optional *bool, r reference) {
		if !queries.Value(optional) {
			all = appendNew(all, r)
		}
	}
	for _, v := range pod.Volumes {
		if v.Secret != nil {
			need(v.Secret.Optional, reference{kind: "Secret", name: v.Secret.SecretName})
		} else if v.ConfigMap != nil {
			need(v.ConfigMap.Optional, reference{kind: "ConfigMap", name: v.ConfigMap.Name})
		}
	}
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, from := range c.EnvFrom {
			if from.SecretRef != nil {
				need(from.SecretRef.Optional, reference{kind: "Secret", name: from.SecretRef.Name})
			} else if from.ConfigMapRef != nil {
				need(from.ConfigMapRef.Optional, reference{kind: "ConfigMap", name: from.ConfigMapRef.Name})
			}
		}
		for _, env := range c.Env {
			if from := queries.Value(env.ValueFrom); from.SecretKeyRef != nil {
				need(from.SecretKeyRef.Optional, reference{"Secret", from.SecretKeyRef.Name, from.SecretKeyRef.Key})
			} else if from.ConfigMapKeyRef != nil {
				need(from.ConfigMapKeyRef.Optional, reference{"ConfigMap", from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key})
			}
		}
	}
	return all
}

// checkReferences is validatePlannedData. Another step may be about to make what is missing.
func (n *rollout) checkReferences(ctx context.Context) error {
	var errs []error
	for _, o := range n.objects {
		if o.Kind() != "Deployment" && o.Kind() != "DeploymentConfig" {
			continue
		}
		var pod corev1.PodSpec
		manifest.Convert(json.RawMessage(pythonJSON(py.At(o.Body, "spec", "template", "spec"))), &pod)
		for _, r := range referencesOf(pod) {
			problem, err := n.lacks(ctx, r)
			if err != nil {
				return err
			}
			if problem != "" {
				missing := fmt.Errorf("%s: %s/%s uses %s/%s, which %s", o.Source, o.Kind(), o.Name(), r.kind, r.name, problem)
				errs = append(errs, fault.Mark(fault.DependencyNotReady, missing))
			}
		}
	}
	return errors.Join(errs...)
}

func (n *rollout) lacks(ctx context.Context, r reference) (problem string, err error) {
	var found manifest.Live
	for _, o := range n.objects {
		if o.Kind() == r.kind && o.Name() == r.name {
			manifest.Convert(json.RawMessage(pythonJSON(o.Body)), &found)
		}
		if r.kind == "Secret" && ordersCertificate(o.Object, r.name) {
			return "", nil
		}
	}
	if found == nil && r.name != "" && !n.view.Assumed(n.set.Namespace) {
		resource := kube.Resource{Version: "v1", Kind: r.kind, Plural: strings.ToLower(r.kind) + "s", Namespaced: true}
		if found, err = n.view.Get(ctx, kube.Ref{Resource: resource, Namespace: n.set.Namespace, Name: r.name}); err != nil {
			return "", err
		}
	}
	switch {
	case found == nil && n.step.Previewing() && n.step.OthersWant(ctx, r.kind, r.name):
	case found == nil:
		return "does not exist", nil
	case r.key != "" && !hasKey(found, r.key):
		return "has no key " + r.key, nil
	}
	return "", nil
}

// ordersCertificate reports whether an object is a Service for which OpenShift will make the Secret.
func ordersCertificate(o *manifest.Object, secret string) bool {
	if o.Kind() != "Service" {
		return false
	}
	return o.Annotation("service.alpha.openshift.io/serving-cert-secret-name") == secret ||
		o.Annotation("service.beta.openshift.io/serving-cert-secret-name") == secret
}

func hasKey(live manifest.Live, key string) bool {
	return live.Get("data", key) != nil || live.Get("stringData", key) != nil || live.Get("binaryData", key) != nil
}
