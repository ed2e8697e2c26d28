package integrations

import (
	"context"
	"crypto/sha256"

	lru "github.com/hashicorp/golang-lru/v2"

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

// InspectRendered is the Inspect of an integration that makes its objects from the given field
// of a datafile. Its Render must go by nothing but the step's fragments and its cluster, as what
// many namespaces have alike is rendered once.
func InspectRendered(field string) func(context.Context, *Step) ([]inspection.Object, error) {
	return func(ctx context.Context, step *Step) ([]inspection.Object, error) {
		sound, input := Shared(step, newSoundInputs), inputOf(step)
		if objects, known := sound.Get(input); known {
			return objects, nil
		}
		set, err := step.Rendered(ctx)
		if set == nil {
			return nil, err
		}
		objects, isSound := make([]inspection.Object, len(set.Objects)), err == nil
		for i, object := range set.Objects {
			objects[i] = inspectMade(object, field)
			isSound = isSound && objects[i].Faults == nil
		}
		if isSound {
			sound.Add(input, objects)
		}
		return objects, err
	}
}

type inputSum [sha256.Size]byte

func newSoundInputs() *lru.Cache[inputSum, []inspection.Object] {
	sound, _ := lru.New[inputSum, []inspection.Object](1 << 12) // The size is valid.
	return sound
}

func inputOf(step *Step) inputSum {
	input := []byte(step.part.Integration + "\x00" + step.Target.Cluster)
	for _, fragment := range step.part.Pieces {
		input = append(append(input, 0), fragment.Data...)
	}
	return sha256.Sum256(input)
}

func inspectMade(object *manifest.Object, field string) inspection.Object {
	inspected := inspection.Object{Field: field, ID: inspection.ID{Group: object.Group(), Kind: object.Kind(), Name: object.Name()}}
	for _, fault := range lint.Body(object.Body) {
		inspected.Datafile = object.Source
		place := inspection.InField(field)
		place.Value = fault.Subject
		fault.Message = inspected.ID.String() + ": " + fault.Message
		inspected.Faults = append(inspected.Faults, inspection.Fault{Diagnostic: fault, InDatafile: place})
	}
	return inspected
}
