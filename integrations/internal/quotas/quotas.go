// Package quotas is openshift-resourcequotas.
package quotas

import (
	"context"
	"strconv"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
)

const name = "openshift-resourcequotas"

// Integration is openshift-resourcequotas.
var Integration = &integrations.Integration{
	Name: name,
	// As upstream's, they have no effect: other quotas are never deleted.
	Options: integrations.TakeOverOptions,
	Desired: []compile.Reader{compile.Read(query, desired)},
	Stamp:   name,
	Render:  render,
	Inspect: integrations.InspectRendered("quota"),
}

var query = compile.NewQuery(compile.Namespaces, queries.Quotas, (*queries.QuotasResponse).GetItems)

func desired(f *compile.File, ns *queries.QuotaNamespace) error {
	return integrations.WantFixed(f, &ns.NamespaceHead, integrations.ManagedType("ResourceQuota", ns.ManagedResourceNames), ns.Quota)
}

func render(_ context.Context, step *integrations.Step) (*apply.Set, error) {
	set := &apply.Set{Stamp: manifest.Stamp{Integration: name, Version: "0.1.0"}}
	return integrations.RenderFixed(step, set, func(want queries.Quota) (bodies []map[string]any, _ error) {
		for _, quota := range want.Quotas {
			limits, requests := queries.Value(quota.Resources.Limits), queries.Value(quota.Resources.Requests)
			hard := map[string]any{}
			for key, amount := range map[string]*string{
				"limits.cpu": limits.Cpu, "limits.memory": limits.Memory, "requests.cpu": requests.Cpu, "requests.memory": requests.Memory,
			} {
				if amount != nil {
					hard[key] = *amount
				}
			}
			if pods := quota.Resources.Pods; pods != nil {
				hard["pods"] = strconv.Itoa(*pods)
			}
			spec := map[string]any{"hard": hard}
			if len(quota.Scopes) > 0 {
				spec["scopes"] = quota.Scopes
			}
			bodies = append(bodies, map[string]any{"apiVersion": "v1", "kind": "ResourceQuota", "metadata": map[string]any{"name": quota.Name}, "spec": spec})
		}
		return bodies, nil
	})
}
