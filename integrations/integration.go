// Package integrations is the contract between integrations and the rest of
// qfleet. The list of them is in package all.
package integrations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"qfleet/internal/apply"
	"qfleet/internal/estate"
	"qfleet/internal/manifest"
	"qfleet/internal/plan"
)

// Integration is one kind of work. It knows nothing of the queue: its errors
// say what should happen next, by way of package fault.
type Integration struct {
	// Name is upstream's.
	Name    string
	Options []Option
	// Needs names an integration that is selected along with this one.
	Needs string

	// Desired runs in the producer, and never contacts a cluster.
	Desired []estate.Reader

	// Stamp is the name that it marks its objects with, if it has Render.
	Stamp string
	// Render returns the objects that a step wants. With an error it may still
	// return those that it could make.
	Render func(context.Context, *Step) (*apply.Set, error)
	// Show is for an integration without Render: it returns what a step wants as
	// objects, for people to read.
	Show func(context.Context, *Step) ([]manifest.Live, error)
	// Plan runs in a worker, and only reads. With an error it may still return
	// actions; those that remove are dropped. Nil means Step.Apply.
	Plan func(context.Context, *Step) (plan.Plan, error)
}

// Option is a setting of one integration, under the name of upstream's flag.
type Option struct {
	Name string
	// Switch says that the value is true or false.
	Switch bool
	// negates names the switch that this one is the opposite of.
	negates string
	// Check, if set, refuses a bad value at the start.
	Check func(value string) error
}

// IsDuration is the Check of an option for Step.Duration.
func IsDuration(value string) error {
	if d, err := time.ParseDuration(value); err != nil || d < 0 {
		return errors.New("want a duration such as 90s or 15m")
	}
	return nil
}

// IsCount is the Check of an option for Step.Count.
func IsCount(value string) error {
	if n, err := strconv.Atoi(value); err != nil || n < 1 {
		return errors.New("want a whole number above 0")
	}
	return nil
}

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
func (l List) Select(names, options []string) ([]estate.Integration, error) {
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
	var selected []estate.Integration
	for _, i := range l {
		if len(names) == 0 || slices.Contains(names, i.Name) {
			selected = append(selected, estate.Integration{Name: i.Name, Options: values[i.Name], Readers: i.Desired})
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
			return integration, cmp.Or(option.negates, name), strconv.FormatBool(on == (option.negates == "")), nil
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
