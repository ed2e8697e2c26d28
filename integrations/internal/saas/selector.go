package saas

import (
	"errors"
	"fmt"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/spec"
	"qfleet/internal/render/templates"
)

func (c *catalog) namespacesOf(t *queries.SaasTarget) ([]*queries.SaasNamespace, error) {
	switch {
	case t.Selector != nil && t.Namespace != nil:
		return nil, errors.New("it has both namespace and namespaceSelector")
	case t.Selector != nil && t.Provider != "dynamic":
		return nil, errors.New("namespaceSelector needs provider: dynamic")
	case t.Namespace != nil:
		return []*queries.SaasNamespace{t.Namespace}, nil
	case t.Selector == nil:
		return nil, errors.New("it has neither namespace nor namespaceSelector")
	}
	included, err := c.pick(t.Selector.Paths.Include)
	if err != nil {
		return nil, err
	}
	excluded, err := c.pick(t.Selector.Paths.Exclude)
	if err != nil {
		return nil, err
	}
	skip := map[spec.Target]bool{}
	for _, ns := range excluded {
		skip[targetOf(ns)] = true
	}
	var picked []*queries.SaasNamespace
	for _, ns := range included {
		if !skip[targetOf(ns)] {
			picked = append(picked, ns)
		}
		skip[targetOf(ns)] = true // Two selectors may pick one namespace.
	}
	return picked, nil
}

func targetOf(ns *queries.SaasNamespace) spec.Target {
	return spec.NamespaceTarget(ns.Cluster.Name, ns.Name)
}

func (c *catalog) pick(selectors []string) (picked []*queries.SaasNamespace, err error) {
	if c.sparse == nil {
		for _, view := range c.views {
			c.sparse = append(c.sparse, viewOf(view, true))
		}
	}
	for _, selector := range selectors {
		found, known := c.selected[selector]
		if !known {
			if found, err = templates.Select(c.Context(), selector, "namespace", c.sparse); err != nil {
				return nil, fmt.Errorf("namespaceSelector: %s: %w", selector, err)
			}
			c.selected[selector] = found
		}
		for _, i := range found {
			picked = append(picked, &c.views[i].SaasNamespace)
		}
	}
	return picked, nil
}

// viewOf is a namespace with its labels and parameters as mappings.
func viewOf(view *queries.SaasNamespaceView, dropNulls bool) *py.Dict {
	fields, _ := fromGraphQL([]byte(view.JSON)).(*py.Dict)
	eachMapping(fields, func(d *py.Dict) {
		for key, value := range d.Copy().All() {
			text, isText := value.(string)
			holdsJSON := key == "labels" || key == "parameters"
			if isText && holdsJSON {
				parsed, _ := py.ParseJSON([]byte(text)) // The server has written it.
				d.Set(key, parsed)
			} else if value == nil && dropNulls {
				d.Delete(key)
			}
		}
	})
	return fields
}

// fromGraphQL reads a part of an answer, without what genqlient adds to a query.
func fromGraphQL(text []byte) any {
	value, _ := py.ParseJSON(text) // It has been decoded once already.
	eachMapping(value, func(d *py.Dict) { d.Delete("__typename") })
	return value
}

// eachMapping visits the innermost first, so that what a visit adds is not visited.
func eachMapping(value any, visit func(*py.Dict)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachMapping(item, visit)
		}
	case *py.Dict:
		for _, inner := range value.All() {
			eachMapping(inner, visit)
		}
		visit(value)
	}
}
