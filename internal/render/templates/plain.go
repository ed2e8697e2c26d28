package templates

import (
	"context"
	"errors"
	"slices"

	"qfleet/internal/compat/jinja"
	"qfleet/internal/compat/jsonpath"
	"qfleet/internal/compat/py"
)

// ExtraCurly renders a text between triple braces. It has the filters of a template, and none of its functions.
func ExtraCurly(ctx context.Context, text string, variables *py.Dict) (string, error) {
	return renderPlain(ctx, extraCurlyDialect, text, variables)
}

// Stock renders a text as Jinja2 does when it is not configured.
func Stock(ctx context.Context, text string, variables *py.Dict) (string, error) {
	return renderPlain(ctx, stockDialect, text, variables)
}

func renderPlain(ctx context.Context, dialect *jinja.Env, text string, variables *py.Dict) (string, error) {
	t, err := parsed.get(dialect, text)
	if err != nil {
		return "", err
	}
	return t.Render(ctx, func(r *jinja.Run, name string) (any, bool) {
		value, ok := variables.Get(name)
		return r.Import(value), ok
	}, &rendering{})
}

// Select returns the indexes of the items that a JSONPath finds in {key: items}.
// It sees the items in batches, as one render may do only so much, so the path
// cannot go by their position.
func Select(ctx context.Context, path, key string, items []*py.Dict) (found []int, _ error) {
	const batch = 100
	for first := 0; first == 0 || first < len(items); first += batch {
		some := items[first:min(first+batch, len(items))]
		find := jinja.Define("find()", func(r *jinja.Run, _ jinja.Args) any {
			matches, ok := jsonpath.Find(r, path, r.Import(py.DictOf(key, py.FromPlain(some))))
			if !ok {
				jinja.Fail("it is malformed, or uses what is not implemented")
			}
			for _, match := range matches {
				i := slices.IndexFunc(some, func(item *py.Dict) bool { return r.Import(item) == match.Value })
				if i < 0 {
					jinja.Fail("it must lead to whole items of %s", key)
				}
				found = append(found, first+i)
			}
			return ""
		})
		if _, err := Stock(ctx, "{{ find() }}", py.DictOf("find", find)); err != nil {
			return nil, errors.New(engineError(err).Message)
		}
	}
	return found, nil
}
