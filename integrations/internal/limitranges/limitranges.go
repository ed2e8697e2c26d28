// Package limitranges is openshift-limitranges.
package limitranges

import (
	"context"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
)

const name = "openshift-limitranges"

// Integration is openshift-limitranges.
var Integration = &integrations.Integration{
	Name:    name,
	Options: integrations.TakeOverOptions,
	Desired: []compile.Reader{compile.Read(query, desired)},
	Stamp:   name,
	Render:  render,
	Inspect: integrations.InspectRendered("limitRanges"),
}

var query = compile.NewQuery(compile.Namespaces, queries.LimitRanges, (*queries.LimitRangesResponse).GetItems)

func desired(f *compile.File, ns *queries.LimitRangeNamespace) error {
	return integrations.WantFixed(f, &ns.NamespaceHead, integrations.ManagedType("LimitRange", ns.ManagedResourceNames), ns.LimitRanges)
}

func render(_ context.Context, step *integrations.Step) (*apply.Set, error) {
	set := &apply.Set{Stamp: manifest.Stamp{Integration: name, Version: "0.1.0"}, TakeOver: step.Option("take-over") != "false"}
	return integrations.RenderFixed(step, set, func(want queries.LimitRange) ([]map[string]any, error) {
		var items []any
		var limits any // No limits are hashed as null.
		for _, limit := range want.Limits {
			items = append(items, item(limit))
			limits = items
		}
		return []map[string]any{{
			"apiVersion": "v1", "kind": "LimitRange",
			"metadata": map[string]any{"name": want.Name},
			"spec":     map[string]any{"limits": limits},
		}}, nil
	})
}

func item(limit queries.Limit) map[string]any {
	fields := map[string]any{}
	if limit.Type != nil {
		fields["type"] = *limit.Type
	}
	for key, amounts := range map[string]*queries.Amounts{
		"default": limit.Default, "defaultRequest": limit.DefaultRequest,
		"max": limit.Max, "maxLimitRequestRatio": limit.MaxLimitRequestRatio, "min": limit.Min,
	} {
		if amounts != nil { // An unset half is hashed as null, and never sent.
			fields[key] = map[string]any{"cpu": queries.Nullable(amounts.Cpu), "memory": queries.Nullable(amounts.Memory)}
		}
	}
	return fields
}
