package integrations

import (
	"context"

	"qfleet/internal/core/inspection"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/lint"
	"qfleet/internal/kube/manifest"
)

// Inspect returns what the integration finds of a step without leaving the bundle.
func (r *Run) Inspect(ctx context.Context, part *spec.Part) ([]inspection.Object, error) {
	integration := r.env.Integrations.find(part.Integration)
	if integration == nil || integration.Inspect == nil || part.Idle() {
		return nil, nil
	}
	return integration.Inspect(ctx, r.step(part))
}

// InspectShown is the Inspect of an integration whose Show reads only the bundle.
func InspectShown(ctx context.Context, step *Step) ([]inspection.Object, error) {
	_, err := step.run.Show(ctx, step.part)
	return nil, err
}

// InspectRendered is the Inspect of an integration whose Render reads only the bundle, and
// makes its objects from the given field of a datafile.
func InspectRendered(field string) func(context.Context, *Step) ([]inspection.Object, error) {
	return func(ctx context.Context, step *Step) ([]inspection.Object, error) {
		set, err := step.Rendered(ctx)
		if set == nil {
			return nil, err
		}
		objects := make([]inspection.Object, len(set.Objects))
		for i, object := range set.Objects {
			objects[i] = inspectMade(object, field)
		}
		return objects, err
	}
}

func inspectMade(object *manifest.Object, field string) inspection.Object {
	inspected := inspection.Object{Datafile: object.Source, ID: inspection.ID{Group: object.Group(), Kind: object.Kind(), Name: object.Name()}}
	for _, fault := range lint.Body(object.Body) {
		place := inspection.InField(field)
		place.Value = fault.Subject
		fault.Message = inspected.ID.String() + ": " + fault.Message
		inspected.Faults = append(inspected.Faults, inspection.Fault{Diagnostic: fault, InDatafile: place})
	}
	return inspected
}
