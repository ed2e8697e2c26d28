// Package networkpolicies is openshift-network-policies.
package networkpolicies

import (
	"context"
	"errors"
	"fmt"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
)

const name = "openshift-network-policies"

// Integration is openshift-network-policies.
var Integration = &integrations.Integration{
	Name:    name,
	Desired: []compile.Reader{compile.Read(query, desired)},
	Stamp:   name,
	Render:  render,
	Inspect: integrations.InspectRendered("networkPoliciesAllow"),
}

var query = compile.NewQuery(compile.Namespaces, queries.NetworkPolicies, (*queries.NetworkPoliciesResponse).GetItems)

func desired(f *compile.File, ns *queries.PolicyNamespace) error {
	sources := &ns.NetworkPoliciesAllow
	if len(*sources) == 0 {
		sources = nil
	}
	return integrations.WantFixed(f, &ns.NamespaceHead, apply.Type{Kind: "NetworkPolicy"}, sources)
}

func render(_ context.Context, step *integrations.Step) (*apply.Set, error) {
	set := &apply.Set{Stamp: manifest.Stamp{Integration: name, Version: "0.1.0"}}
	seen := map[string]bool{}
	return integrations.RenderFixed(step, set, func(sources []queries.PolicySource) (bodies []map[string]any, err error) {
		for _, source := range sources {
			if source.Cluster.Name != step.Target.Cluster {
				err = errors.Join(err, fmt.Errorf("networkPoliciesAllow: %s is on another cluster, %s", source.Name, source.Cluster.Name))
			} else if !seen[source.Name] {
				seen[source.Name] = true
				bodies = append(bodies, policy(source.Name))
			}
		}
		return bodies, err
	})
}

func policy(source string) map[string]any {
	selector := map[string]any{"matchLabels": map[string]any{"kubernetes.io/metadata.name": source}}
	return map[string]any{
		"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy",
		"metadata": map[string]any{"name": "allow-from-" + source + "-namespace"},
		"spec": map[string]any{
			"podSelector": map[string]any{},
			"policyTypes": []any{"Ingress"},
			"ingress":     []any{map[string]any{"from": []any{map[string]any{"namespaceSelector": selector}}}},
		},
	}
}
