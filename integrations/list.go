package integrations

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"qfleet/internal/bundle/compile"
)

// List is a set of integrations, in the order in which their steps run.
type List []*Integration

// find returns the named integration, or nil.
func (l List) find(name string) *Integration {
	if i := slices.IndexFunc(l, func(i *Integration) bool { return i.Name == name }); i >= 0 {
		return l[i]
	}
	return nil
}

// Names returns the integrations' names.
func (l List) Names() []string {
	names := make([]string, len(l))
	for i, integration := range l {
		names[i] = integration.Name
	}
	return names
}

// Select returns the producer's half of the named integrations, or of all if
// there are no names. Each option is INTEGRATION.NAME=VALUE.
func (l List) Select(names, options []string) ([]compile.Integration, error) {
	for _, name := range names {
		if l.find(name) == nil {
			return nil, fmt.Errorf("--integrations: %w", l.unknown(name))
		}
		names = append(slices.Clip(names), l.find(name).Needs)
	}
	values := map[string]map[string]string{}
	for _, text := range options {
		integration, name, value, err := l.parseOption(text)
		if err != nil {
			return nil, fmt.Errorf("--option %s: %w", text, err)
		}
		if values[integration] == nil {
			values[integration] = map[string]string{}
		}
		values[integration][name] = value
	}
	var selected []compile.Integration
	for _, i := range l {
		if len(names) == 0 || slices.Contains(names, i.Name) {
			selected = append(selected, compile.Integration{Name: i.Name, Options: values[i.Name], Readers: i.Desired})
		}
	}
	return selected, nil
}

func (l List) unknown(name string) error {
	return fmt.Errorf("there is no integration %q; there are %s", name, strings.Join(l.Names(), ", "))
}

func (l List) parseOption(text string) (integration, name, value string, err error) {
	key, value, assigned := strings.Cut(text, "=")
	integration, name, dotted := strings.Cut(key, ".")
	if !dotted {
		return "", "", "", fmt.Errorf("want INTEGRATION.NAME=VALUE")
	}
	owner := l.find(integration)
	if owner == nil {
		return "", "", "", l.unknown(integration)
	}
	known := []string{}
	for _, option := range owner.Options {
		known = append(known, option.Name)
		switch {
		case option.Name != name:
		case option.Switch:
			on, err := strconv.ParseBool(cmp.Or(value, "true"))
			if err != nil {
				return "", "", "", fmt.Errorf("%s is true or false", name)
			}
			if option.negates != "" {
				name, on = option.negates, !on
			}
			return integration, name, strconv.FormatBool(on), nil
		case !assigned:
			return "", "", "", fmt.Errorf("%s needs a value", name)
		case option.Check != nil:
			return integration, name, value, option.Check(value)
		default:
			return integration, name, value, nil
		}
	}
	if len(known) == 0 {
		return "", "", "", fmt.Errorf("%s has no options", integration)
	}
	return "", "", "", fmt.Errorf("%s has no option %q; it has %s", integration, name, strings.Join(known, ", "))
}
