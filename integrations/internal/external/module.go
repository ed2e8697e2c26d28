package external

import (
	"cmp"
	"fmt"
	"slices"

	"qfleet/internal/bundle/queries"
)

// module is how a Job is run. What has a dynamodbav name is kept in the item.
type module struct {
	Image          string    `json:"image"     dynamodbav:"image"`
	Version        string    `json:"version"   dynamodbav:"version"`
	DriftMinutes   int       `json:"drift"     dynamodbav:"drift_detection_minutes"`
	TimeoutMinutes int       `json:"timeout"   dynamodbav:"timeout_minutes"`
	Resources      resources `json:"resources" dynamodbav:"resources"`

	OutputsImage string `json:"outputsImage"         dynamodbav:"-"`
	Overridden   bool   `json:"overridden,omitempty" dynamodbav:"-"`
}

func (m module) image() string { return m.Image + ":" + m.Version }

type resources struct {
	Requests amounts `json:"requests" dynamodbav:"requests"`
	Limits   amounts `json:"limits"   dynamodbav:"limits"`
}

type amounts struct {
	CPU    string `json:"cpu,omitempty"    dynamodbav:"cpu"`
	Memory string `json:"memory,omitempty" dynamodbav:"memory"`
}

// replace respells the amounts, as the item has a word for an unset one.
func (r *resources) replace(old, replacement string) {
	for _, amount := range []*string{&r.Requests.CPU, &r.Requests.Memory, &r.Limits.CPU, &r.Limits.Memory} {
		if *amount == old {
			*amount = replacement
		}
	}
}

type moduleOverride struct {
	Channel        string                   `json:"channel"`
	Image          string                   `json:"image"`
	Version        string                   `json:"version"`
	TimeoutMinutes int                      `json:"reconcile_timeout_minutes"`
	OutputsImage   string                   `json:"outputs_secret_image"`
	OutputsVersion string                   `json:"outputs_secret_version"`
	Resources      *queries.DeployResources `json:"resources"`
}

func (c *catalog) moduleFile(k key) (found *queries.ExternalModule, _ error) {
	for _, file := range c.modules {
		if file.ProvisionProvider != k.Cloud || file.Provider != k.Type {
			continue
		}
		if found != nil {
			return nil, fmt.Errorf("both %s and %s are the module for %s/%s", found.Path, file.Path, k.Cloud, k.Type)
		}
		found = file
	}
	if found == nil {
		return nil, fmt.Errorf("there is no module for %s/%s%s", k.Cloud, k.Type, c.unless(modulesRoot))
	}
	return found, nil
}

// configure takes each setting from the first place that has it.
func (c *catalog) configure(d *declaration, file *queries.ExternalModule) (module, error) {
	if file.ModuleType != "terraform" {
		return module{}, fmt.Errorf("%s: module_type is %q, and only terraform is known", file.Path, file.ModuleType)
	}
	own := queries.Value(d.ModuleOverrides)
	channel := cmp.Or(own.Channel, d.account.Settings.Channel, file.DefaultChannel)
	i := slices.IndexFunc(file.Channels, func(c queries.ModuleChannel) bool { return c.Name == channel })
	if i < 0 {
		return module{}, fmt.Errorf("the module %s has no channel %q", file.Path, channel)
	}
	size := cmp.Or(own.Resources, file.Resources, &c.settings.ModuleDefaultResources)
	return module{
		Image: cmp.Or(own.Image, file.Channels[i].Image), Version: cmp.Or(own.Version, file.Channels[i].Version),
		DriftMinutes: file.ReconcileDriftIntervalMinutes, TimeoutMinutes: cmp.Or(own.TimeoutMinutes, file.ReconcileTimeoutMinutes),
		Resources: resources{
			Requests: amounts{CPU: size.Requests.Cpu, Memory: size.Requests.Memory},
			Limits:   amounts{CPU: queries.Value(size.Limits.Cpu), Memory: size.Limits.Memory},
		},
		OutputsImage: cmp.Or(own.OutputsImage, queries.Value(file.OutputsSecretImage), c.settings.OutputsSecretImage) + ":" +
			cmp.Or(own.OutputsVersion, queries.Value(file.OutputsSecretVersion), c.settings.OutputsSecretVersion),
		Overridden: d.ModuleOverrides != nil,
	}, nil
}
