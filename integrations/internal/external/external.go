// Package external is external-resources and its secrets sync. It calls no cloud
// API: it runs Terraform modules as Jobs, keeps their state in DynamoDB, and
// passes their outputs through Vault to the namespaces that declare them.
package external

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/util/validation"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

const (
	name     = "external-resources"
	syncName = "external-resources-secrets-sync"

	kind spec.Kind = "external"

	optionCluster   = "workers_cluster"
	optionNamespace = "workers_namespace"
	optionMaxJobs   = "max-jobs"
	optionDryRun    = "dry-run-job-suffix"

	defaultMaxJobs = 20
)

var stamp = manifest.Stamp{Integration: "external_resources", Version: "0.1.0"}

// Resources has a target for each resource, and one that looks for orphans.
var Resources = &integrations.Integration{
	Name:  name,
	Needs: syncName,
	Options: []integrations.Option{
		{Name: optionCluster}, {Name: optionNamespace, Check: isLabel},
		{Name: optionMaxJobs, Check: integrations.IsCount}, {Name: optionDryRun, Check: isLabel},
	},
	Desired: []compile.Reader{compile.Combine(wantResources, roots...)},
	Show:    showInput,
	Inspect: inspectDeclaration,
	Plan: func(ctx context.Context, step *integrations.Step) (plan.Plan, error) {
		if step.Target == inventoryTarget {
			return planInventory(ctx, step)
		}
		return planResource(ctx, step)
	},
}

// SecretsSync is a step of each namespace that declares resources.
var SecretsSync = &integrations.Integration{
	Name:    syncName,
	Stamp:   stamp.Integration,
	Desired: []compile.Reader{compile.Combine(wantSecrets, roots...)},
	Render:  renderSecrets,
	Plan:    planSecrets,
}

func isLabel(value string) error {
	if len(validation.IsDNS1123Label(value)) > 0 {
		return errors.New("want lower-case letters, digits and '-'")
	}
	return nil
}
