// Package integrations is the contract between integrations and the rest of
// qfleet. The list of them is in package all.
package integrations

import (
	"context"
	"errors"
	"strconv"
	"time"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/core/inspection"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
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
	Desired []compile.Reader

	// Stamp is the name that it marks its objects with, if it has Render.
	Stamp string
	// Render returns the objects that a step wants. With an error it may still
	// return those that it could make.
	Render func(context.Context, *Step) (*apply.Set, error)
	// Show is for an integration without Render: it returns what a step wants as
	// objects, for people to read.
	Show func(context.Context, *Step) ([]manifest.Live, error)
	// Inspect, if set, finds what is wrong with a step by the bundle alone, for 'qfleet
	// validate'. It must read no secret, and reach nothing outside. Each line of its error
	// should start with the datafile at fault.
	Inspect func(context.Context, *Step) ([]inspection.Object, error)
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
